//! One contract's rules, put together from applied files and FlowSpec routes.

use std::ops::Range;
use std::sync::Arc;

use ipnet::IpNet;
use ixward_audit::{Mac, commitment};
use ixward_rules::{Invalid, Rule, RuleSet};

/// Where some rules come from.
#[derive(Clone, PartialEq)]
pub(super) enum Source {
    /// A file that was applied to this prefix.
    Applied(IpNet),
    /// The flow of this name.
    Flow(String),
}

#[derive(Clone)]
pub(super) struct Part {
    pub source: Source,
    pub rules: Arc<RuleSet>,
}

type Placed = Vec<(Part, Range<usize>)>;

/// The rules of a slice.
#[derive(Default)]
pub struct Rules {
    /// What an instance is sent.
    pub set: RuleSet,
    /// What its counts and a roster call them: their [`commitment`].
    pub hash: [u8; 32],
    pub(super) deliver_to: Mac,
    /// Each part, with its place in the set.
    pub(super) parts: Placed,
}

impl PartialEq for Rules {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

impl Rules {
    pub(super) fn compose(
        prefix: IpNet,
        parts: Vec<Part>,
        sampling_key: [u8; 16],
        deliver_to: Mac,
    ) -> Result<Self, Invalid> {
        let (set, placed) = join(prefix, parts)?;
        Ok(Self { hash: commitment(sampling_key, deliver_to, &set.encode()), deliver_to, set, parts: placed })
    }

    pub(super) fn is_made_of(&self, parts: &[Part]) -> bool {
        self.parts.len() == parts.len()
            && self.parts.iter().zip(parts).all(|((own, _), other)| Arc::ptr_eq(&own.rules, &other.rules))
    }

    pub(super) fn count(&self) -> usize {
        self.set.rules().len()
    }

    pub(super) fn flows(&self) -> impl Iterator<Item = (&String, Range<usize>)> {
        self.parts.iter().filter_map(|(part, place)| match &part.source {
            Source::Flow(name) => Some((name, place.clone())),
            Source::Applied(_) => None,
        })
    }
}

/// The parts' rules for `prefix` as one set, and each part's place in it.
pub(super) fn join(prefix: IpNet, parts: Vec<Part>) -> Result<(RuleSet, Placed), Invalid> {
    let (mut rules, mut placed) = (Vec::new(), Vec::new());
    for part in parts {
        let start = rules.len();
        rules.extend(part.rules.rules().iter().filter(|rule| rule.touches(&prefix)).cloned());
        // What was applied to a part of the prefix must not reach the rest of it.
        if let Source::Applied(scope) = part.source
            && !scope.contains(&prefix)
        {
            let is_wider = |rule: &&mut Rule| rule.destination.is_none_or(|it| !scope.contains(&it));
            rules[start..].iter_mut().filter(is_wider).for_each(|rule| rule.destination = Some(scope));
        }
        placed.push((part, start..rules.len()));
    }
    Ok((RuleSet::new(rules)?, placed))
}

/// Stores a rule set in its canonical encoding.
pub(super) mod encoded {
    use std::sync::Arc;

    use ixward_rules::RuleSet;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(rules: &Arc<RuleSet>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&rules.encode())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<RuleSet>, D::Error> {
        RuleSet::decode(<&[u8]>::deserialize(deserializer)?).map(Arc::new).map_err(D::Error::custom)
    }
}
