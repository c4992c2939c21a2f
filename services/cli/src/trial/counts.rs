//! What became of a capture's packets.

use std::collections::BTreeMap;

use ixward_packet::{Unparsed, capture::Unreadable};
use ixward_rules::Label;
use serde::Serialize;

use crate::output::{Row, or_dash};

#[derive(Default, Serialize)]
pub struct Tally {
    packets: u64,
    passed: u64,
    dropped: u64,
    not_ip: u64,
    malformed: u64,
    malformed_by_cause: BTreeMap<String, u64>,
    /// Neither passed nor dropped.
    snapped: u64,
    pub(super) cut_short: bool,
}

impl Tally {
    /// Counts a frame, given whether the rules pass it, and says whether it passes.
    pub(super) fn add(&mut self, judged: Result<bool, Unreadable>) -> bool {
        self.packets += 1;
        let passes = match judged {
            Ok(passes) => passes,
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

    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let Self { packets, snapped, .. } = self;
        let warnings = [
            (self.cut_short, format!("it is cut short within packet {}, which is left out", packets + 1)),
            (*snapped > 0, format!("its snap length cut off the headers of {snapped} packets, which are left out")),
        ];
        warnings.into_iter().filter_map(|(applies, warning)| applies.then_some(warning))
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::from_iter((self.not_ip > 0).then(|| format!("Not IP, passed: {}", self.not_ip)));
        lines.push(format!("Malformed, dropped: {}", self.malformed));
        lines.extend(self.malformed_by_cause.iter().map(|(cause, count)| format!("  {cause}: {count}")));
        lines.extend((self.snapped > 0).then(|| format!("Headers not captured, left out: {}", self.snapped)));
        lines.push(format!("Packets: {}. Passed: {}. Dropped: {}.", self.packets, self.passed, self.dropped));
        lines
    }
}

#[derive(Default, Serialize)]
pub struct RuleCounts {
    /// A default has no number.
    rule: Option<usize>,
    name: Option<String>,
    line: Option<usize>,
    action: String,
    hits: u64,
    /// Of IP packets, as they were on the wire.
    bytes: u64,
    dropped: u64,
}

impl RuleCounts {
    /// For a rule, or without a label for a default.
    pub fn new(label: Option<Label>, action: String) -> Self {
        let (rule, name, line) = label.map_or((None, None, None), |it| (Some(it.number), it.name, it.line));
        Self { rule, name, line, action, ..Self::default() }
    }

    pub fn add(&mut self, bytes: usize, drops: bool) {
        self.hits += 1;
        self.bytes += bytes as u64;
        self.dropped += u64::from(drops);
    }
}

impl Row for RuleCounts {
    const HEADINGS: &[&str] = &["RULE", "NAME", "LINE", "ACTION", "HITS", "BYTES", "DROPPED"];

    fn cells(&self) -> Vec<String> {
        let rule = self.rule.map_or("default".into(), |number| number.to_string());
        let name = or_dash(self.name.as_deref().unwrap_or_default());
        let line = or_dash(&self.line.map(|line| line.to_string()).unwrap_or_default());
        let counts = [self.hits, self.bytes, self.dropped].map(|count| count.to_string());
        [rule, name, line, self.action.clone()].into_iter().chain(counts).collect()
    }
}
