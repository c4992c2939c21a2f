//! What became of a capture's packets.

use std::collections::BTreeMap;

use ixward_classifier::Verdict;
use ixward_packet::{Unparsed, capture::Unreadable};
use ixward_rules::{Label, RuleSet};
use serde::Serialize;

use crate::output::{Report, Row, or_dash, table};

#[derive(Default, Serialize)]
pub struct Counts {
    packets: u64,
    passed: u64,
    dropped: u64,
    rules: Vec<RuleCounts>,
    unmatched: u64,
    not_ip: u64,
    malformed: u64,
    malformed_by_cause: BTreeMap<String, u64>,
    /// Neither passed nor dropped.
    snapped: u64,
    pub cut_short: bool,
}

#[derive(Serialize)]
struct RuleCounts {
    rule: usize,
    name: Option<String>,
    line: Option<usize>,
    action: String,
    hits: u64,
    /// Of IP packets, as they were on the wire.
    bytes: u64,
    dropped: u64,
}

impl Counts {
    pub fn new(rules: &RuleSet) -> Self {
        let rules = rules.rules().iter().enumerate().map(|(index, rule)| {
            let Label { number, name, line } = rules.label(index);
            RuleCounts { rule: number, name, line, action: rule.action.to_string(), hits: 0, bytes: 0, dropped: 0 }
        });
        Self { rules: rules.collect(), ..Self::default() }
    }

    /// Counts a frame by its IP length and verdict, and says whether it passes.
    pub fn add(&mut self, judged: Result<(usize, Verdict), Unreadable>) -> bool {
        self.packets += 1;
        let passes = match judged {
            Ok((bytes, Verdict { rule: Some(index), passes })) => {
                let rule = &mut self.rules[index as usize];
                rule.hits += 1;
                rule.bytes += bytes as u64;
                rule.dropped += u64::from(!passes);
                passes
            }
            Ok((_, Verdict { rule: None, passes })) => {
                self.unmatched += 1;
                passes
            }
            Err(Unreadable::Unparsed(Unparsed::NotIp)) => {
                self.not_ip += 1;
                true
            }
            Err(Unreadable::Unparsed(Unparsed::Malformed(cause))) => {
                self.malformed += 1;
                *self.malformed_by_cause.entry(cause.to_string()).or_default() += 1;
                false
            }
            Err(Unreadable::Snapped) => {
                self.snapped += 1;
                return false;
            }
        };
        *if passes { &mut self.passed } else { &mut self.dropped } += 1;
        passes
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let Self { packets, snapped, .. } = self;
        let warnings = [
            (self.cut_short, format!("it is cut short within packet {}, which is left out", packets + 1)),
            (*snapped > 0, format!("its snap length cut off the headers of {snapped} packets, which are left out")),
        ];
        warnings.into_iter().filter_map(|(applies, warning)| applies.then_some(warning))
    }
}

impl Report for Counts {
    fn lines(&self) -> Vec<String> {
        let mut lines = table(&self.rules);
        lines.push(String::new());
        lines.push(format!("Unmatched, passed: {}", self.unmatched));
        lines.extend((self.not_ip > 0).then(|| format!("Not IP, passed: {}", self.not_ip)));
        lines.push(format!("Malformed, dropped: {}", self.malformed));
        lines.extend(self.malformed_by_cause.iter().map(|(cause, count)| format!("  {cause}: {count}")));
        lines.extend((self.snapped > 0).then(|| format!("Headers not captured, left out: {}", self.snapped)));
        lines.push(format!("Packets: {}. Passed: {}. Dropped: {}.", self.packets, self.passed, self.dropped));
        lines
    }
}

impl Row for RuleCounts {
    const HEADINGS: &[&str] = &["RULE", "NAME", "LINE", "ACTION", "HITS", "BYTES", "DROPPED"];

    fn cells(&self) -> Vec<String> {
        let name = or_dash(self.name.as_deref().unwrap_or_default());
        let line = or_dash(&self.line.map(|line| line.to_string()).unwrap_or_default());
        let counts = [self.hits, self.bytes, self.dropped].map(|count| count.to_string());
        [self.rule.to_string(), name, line, self.action.clone()].into_iter().chain(counts).collect()
    }
}
