//! The rules and flows of each benchmark.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::Result;
use ixward_classifier::{Classifier, NO_MATCH};
use ixward_packet::{Family, Header};
use ixward_rules::RuleSet;
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};

use crate::workload;

const FLOWS: usize = 1 << 20;

/// Rules, and the flows to run past them.
pub struct Traffic {
    pub family: Family,
    pub rules: RuleSet,
    pub flows: Vec<Header>,
}

impl Traffic {
    /// DDoS rules, and distinct flows to the victim in random order, of which exactly half match.
    pub fn ddos(family: Family, rules: usize) -> Result<Self> {
        let rng = &mut StdRng::seed_from_u64(1);
        let rules = workload::ddos_rules(family, rules, rng);
        let classifier = Classifier::compile(&rules, usize::MAX)?;
        let (mut flows, mut seen) = (Vec::with_capacity(FLOWS), HashSet::with_capacity(FLOWS));
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        while flows.len() < FLOWS {
            let should_match = flows.len() < FLOWS / 2;
            let flow =
                if should_match { workload::matching(family, &rules, rng) } else { workload::to_victim(family, rng) };
            let mut rule = [NO_MATCH];
            classifier.classify(&[flow], &mut rule);
            if should_match == (rule != [NO_MATCH]) && seen.insert(hasher.hash_one(flow)) {
                flows.push(flow);
            }
        }
        flows.shuffle(rng);
        Ok(Self { family, rules, flows })
    }

    /// A ClassBench filter set, and flows that are each drawn from a random rule.
    pub fn classbench(text: &str) -> Result<Self> {
        let rng = &mut StdRng::seed_from_u64(1);
        let rules = workload::classbench(text).map_err(anyhow::Error::from_boxed)?;
        anyhow::ensure!(!rules.rules().is_empty(), "there are no filters");
        let family = Family::V4;
        Ok(Self { family, flows: (0..FLOWS).map(|_| workload::matching(family, &rules, rng)).collect(), rules })
    }
}
