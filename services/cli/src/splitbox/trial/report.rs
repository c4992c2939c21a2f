//! What each function did with a capture's packets.

use ixward_firewall::{Cost, RuleId, Verdict};
use ixward_functions::{Cause, Counts, Fate, Outcome};
use ixward_rules::{Chain, Effect, Function};
use serde::Serialize;

use crate::{
    output::{Report, table},
    splitbox::actions,
    trial::{RuleCounts, Tally},
};

#[derive(Serialize)]
pub struct Trial<'a> {
    #[serde(skip)]
    chain: &'a Chain,
    functions: Vec<FunctionCounts>,
    outbound: u64,
    untranslatable: u64,
    #[serde(flatten)]
    tally: Tally,
    cost: Cost,
}

#[derive(Serialize)]
struct FunctionCounts {
    name: Option<String>,
    /// The last is the default.
    rules: Vec<RuleCounts>,
}

impl<'a> Trial<'a> {
    pub fn new(chain: &'a Chain, cost: Cost) -> Self {
        let functions = chain.functions.iter().map(FunctionCounts::new).collect();
        Self { chain, functions, outbound: 0, untranslatable: 0, tally: Tally::default(), cost }
    }

    /// Counts an inbound packet for the rule that took it in each function.
    pub fn add(&mut self, verdict: &Verdict, Outcome { fate, established }: Outcome, bytes: usize) {
        let path = if established { &verdict.established.rules } else { &verdict.new.rules };
        for id @ &RuleId { function, rule } in path {
            let steps = &self.chain.functions[function].steps;
            let drops = match fate {
                Fate::Drop(Cause::Rule) => path.last() == Some(id),
                Fate::Drop(Cause::OverLimit) => rule.is_some_and(|rule| matches!(steps[rule].effect, Effect::Limit(_))),
                _ => false,
            };
            self.functions[function].rules[rule.unwrap_or(steps.len())].add(bytes, drops);
        }
    }

    pub fn finish(self, tally: Tally, counts: Counts) -> Self {
        Self { tally, outbound: counts.outbound, untranslatable: counts.dropped_untranslatable, ..self }
    }
}

impl FunctionCounts {
    fn new(function: &Function) -> Self {
        let rules = actions(function).map(|(label, action)| RuleCounts::new(label, action));
        Self { name: function.name.clone(), rules: rules.collect() }
    }
}

impl Report for Trial<'_> {
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (number, FunctionCounts { name, rules }) in (1..).zip(&self.functions) {
            let name = name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
            lines.extend((self.functions.len() > 1).then(|| format!("Function {number}{name}")));
            lines.extend(table(rules).into_iter().chain([String::new()]));
        }
        let others = [("Outbound, passed", self.outbound), ("Untranslatable, dropped", self.untranslatable)];
        lines.extend(others.iter().filter(|(_, count)| *count > 0).map(|(what, count)| format!("{what}: {count}")));
        [lines, self.tally.lines(), vec![String::new()], self.cost.lines()].concat()
    }
}

impl Report for Cost {
    fn lines(&self) -> Vec<String> {
        self.to_string().lines().map(Into::into).collect()
    }
}
