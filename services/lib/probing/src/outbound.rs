//! The sender's side of an SA: its ledger, and the probes that await their acknowledgements.

use std::{collections::HashMap, time::Duration};

use crate::{
    CLASSES, Class, Delay, PathId, Probe, Run,
    class::{Counts, add},
    ledger::Ledger,
    message::{Acknowledgement, Tally},
    sampler::{ProbeKey, Sampler},
};

const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_OPEN_PROBES: usize = 1 << 16;
/// A packet that no later one has overtaken counts as lost when it is this late.
const LATE: Duration = Duration::from_millis(500);
/// A report's mark is older than this.
const RECENT: Duration = Duration::from_millis(40);
const DETAIL_KEPT: Duration = Duration::from_secs(3);

/// When a probe came by the peer's clock, and when its acknowledgement would have come by ours, had it not been held.
type Answer = (Duration, Duration);

/// Either can be first, since a probe is logged after it is sent.
enum Open {
    Sent(Class),
    Answered(Answer),
}

pub struct Outbound {
    pub path: PathId,
    pub ended: Option<Duration>,
    key: ProbeKey,
    /// Absent until the peer has the key.
    sampler: Option<Sampler>,
    open: HashMap<u32, (Open, Duration)>,
    ledger: Ledger,
    mark: u64,
    due: Counts,
    reported: Counts,
    arrived: Counts,
}

impl Outbound {
    pub fn new(path: PathId, key: ProbeKey) -> Self {
        let [due, reported, arrived] = [Counts::default(); 3];
        let (open, ledger) = Default::default();
        Self { path, ended: None, key, sampler: None, open, ledger, mark: 0, due, reported, arrived }
    }

    /// The key, while the peer has not confirmed it.
    pub fn key_to_send(&self) -> Option<ProbeKey> {
        (self.sampler.is_none() && self.ended.is_none()).then_some(self.key)
    }

    pub fn sent(&mut self, run: Run, now: Duration, mut settled: impl FnMut(Probe)) {
        self.ledger.record(run, now);
        let Some(sampler) = &mut self.sampler else { return };
        sampler.probes(run, |sequence| match self.open.remove(&(sequence as u32)) {
            Some((Open::Answered(answer), _)) => settled(timed(run.class, now, answer)),
            _ if self.open.len() < MAX_OPEN_PROBES => {
                _ = self.open.insert(sequence as u32, (Open::Sent(run.class), now))
            }
            _ => {}
        });
    }

    pub fn acknowledged(&mut self, probe: Acknowledgement, made: Duration, now: Duration) -> Option<Probe> {
        let answer = (made.saturating_sub(probe.held), now.saturating_sub(probe.held));
        if let Some((Open::Sent(class), sent)) = self.open.remove(&probe.sequence) {
            return Some(timed(class, sent, answer));
        }
        if self.open.len() < MAX_OPEN_PROBES {
            self.open.insert(probe.sequence, (Open::Answered(answer), now));
        }
        None
    }

    /// Takes a report that was made no earlier than `made`, and gives the packets that are newly due and arrived.
    pub fn reported(&mut self, tally: Option<&Tally>, made: Option<Duration>, now: Duration) -> (Counts, Counts) {
        if let Some(tally) = tally.filter(|tally| tally.mark >= self.mark) {
            self.mark = tally.mark;
            let more = |class: usize| (tally.counts[class].wrapping_sub(self.reported[class] as u32) as i32).max(0);
            let more = std::array::from_fn(|class| more(class) as u64);
            add(&mut self.reported, more);
            if tally.has_key && self.sampler.is_none() {
                self.sampler = Some(Sampler::new(self.key));
            }
        }
        let due = self.ledger.settle(self.mark, now.saturating_sub(RECENT), made.and_then(|it| it.checked_sub(LATE)));
        add(&mut self.due, due);
        let arrived: [u64; CLASSES] = std::array::from_fn(|it| self.reported[it].min(self.due[it]) - self.arrived[it]);
        add(&mut self.arrived, arrived);
        (due, arrived)
    }

    pub fn expire(&mut self, now: Duration, mut settled: impl FnMut(Probe)) {
        if let Some(before) = now.checked_sub(DETAIL_KEPT) {
            self.ledger.condense(before);
        }
        for (_, (open, _)) in self.open.extract_if(|_, (_, since)| *since + PROBE_TIMEOUT <= now) {
            if let Open::Sent(class) = open {
                settled(Probe { class, delay: None });
            }
        }
    }
}

fn timed(class: Class, sent: Duration, (came, returned): Answer) -> Probe {
    let forward_nanos = (came.as_nanos() as i64).wrapping_sub(sent.as_nanos() as i64);
    Probe { class, delay: Some(Delay { round_trip: returned.saturating_sub(sent), forward_nanos }) }
}
