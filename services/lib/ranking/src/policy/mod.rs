//! The member's import policy: ordered rules, of which the first that matches decides.

mod file;
mod prefix_list;
mod values;

use std::{cell::LazyCell, collections::HashMap, sync::Arc};

use ipnet::IpNet;
use serde::Deserialize;

use self::prefix_list::PrefixList;
use crate::{CommunityPattern, Neighbour, PathExpression, Route};

/// The local preference of a route for which no rule sets one.
pub(crate) const DEFAULT_PREFERENCE: u32 = 100;

/// Which routes a member rejects and which it prefers. The default accepts all, and prefers none.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "file::PolicyFile")]
pub struct ImportPolicy {
    load_first: bool,
    rules: Vec<Rule>,
    /// The indexes of the rules that name each neighbour, so that a rule for every peer costs a route little.
    by_neighbour: HashMap<Neighbour, Vec<usize>>,
    /// The indexes of the rules that name none.
    for_anyone: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// With this local preference.
    Accept(u32),
    Reject,
}

/// A route must meet one entry of each list that is not empty.
#[derive(Debug)]
pub(crate) struct Rule {
    pub label: Arc<str>,
    pub action: Action,
    prefixes: PrefixList,
    communities: Vec<CommunityPattern>,
    paths: Vec<PathExpression>,
}

impl ImportPolicy {
    /// Whether SELECT-BEST's choice comes before the length of the path.
    pub fn load_first(&self) -> bool {
        self.load_first
    }

    /// How many rules there are.
    pub fn rule_count(&self) -> usize {
        self.rules.len()
    }

    /// Whether the first rule that matches a route rejects it.
    pub fn rejects(&self, prefix: &IpNet, route: &Route) -> bool {
        self.rule_for(prefix, route).is_some_and(|rule| rule.action == Action::Reject)
    }

    fn push(&mut self, neighbours: Vec<Neighbour>, rule: Rule) {
        let index = self.rules.len();
        if neighbours.is_empty() {
            self.for_anyone.push(index);
        }
        for neighbour in neighbours {
            self.by_neighbour.entry(neighbour).or_default().push(index);
        }
        self.rules.push(rule);
    }

    pub(crate) fn rule_for(&self, prefix: &IpNet, route: &Route) -> Option<&Rule> {
        if self.rules.is_empty() {
            return None;
        }
        let path = LazyCell::new(|| route.attributes.as_path().to_string());
        let matches = |index: &usize| {
            let Rule { prefixes, communities, paths, .. } = &self.rules[*index];
            (prefixes.is_empty() || prefixes.contains(prefix))
                && (communities.is_empty() || communities.iter().any(|pattern| pattern.matches(&route.attributes)))
                && (paths.is_empty() || paths.iter().any(|expression| expression.matches(&path)))
        };
        let named = Neighbour::all_of(route).into_iter().filter_map(|neighbour| self.by_neighbour.get(&neighbour));
        let first = named.chain([&self.for_anyone]).filter_map(|indexes| indexes.iter().copied().find(matches)).min();
        first.map(|index| &self.rules[index])
    }
}
