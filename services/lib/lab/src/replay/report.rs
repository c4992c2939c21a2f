//! What a replay tells its user afterwards.

use std::collections::BTreeMap;
use std::fmt::Display;

use ixward_member::Reason;

const MAX_EXAMPLES: usize = 20;

/// What a replay found in its file.
#[derive(Debug, Default)]
pub struct Summary {
    /// Routes announced, replacements included.
    pub announcements: u64,
    /// Routes withdrawn one by one.
    pub withdrawals: u64,
    /// Sessions that ended while they had routes.
    pub session_losses: u64,
    /// Records left out because they are about something other than IPv4 or IPv6 unicast.
    pub unrelated_records: u64,
    /// Faulty routes, which were handled as a route server handles them.
    pub faults: Findings,
    /// How many routes the import filters refuse at the end, by reason.
    pub filtered: BTreeMap<Reason, u64>,
    /// Parts of the file that could not be read. If there are any, members may lack routes or hold withdrawn ones.
    pub unreadable: Findings,
}

/// A count, with messages for the first few.
#[derive(Debug, Default)]
pub struct Findings {
    /// How many there were.
    pub count: u64,
    /// The first twenty.
    pub examples: Vec<String>,
}

impl Findings {
    pub(super) fn add(&mut self, finding: impl Display) {
        self.count += 1;
        if self.examples.len() < MAX_EXAMPLES {
            self.examples.push(finding.to_string());
        }
    }
}
