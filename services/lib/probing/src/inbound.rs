//! The receiver's side of an SA: its exact counts, and the probes that it has yet to acknowledge.

use std::time::Duration;

use crate::{
    PathId, Run,
    class::{Counts, add},
    message::{Acknowledgement, MAX_ACKNOWLEDGEMENTS, Message, Tally},
    sampler::{ProbeKey, Sampler},
};

/// For each tick, which allows 400,000 probes a second.
const MAX_UNACKNOWLEDGED: usize = 32 * MAX_ACKNOWLEDGEMENTS;

#[derive(Default)]
pub struct Inbound {
    pub path: PathId,
    pub ended: Option<Duration>,
    sampler: Option<Sampler>,
    unacknowledged: Vec<(u32, Duration)>,
    highest: u64,
    /// What `highest` was a while before the next report, so that packets which were overtaken have had time to come.
    mark: u64,
    up_to_mark: Counts,
    above_mark: Counts,
    /// The mark and the packets up to it, as last given to the path.
    credited: (u64, u64),
}

impl Inbound {
    pub fn new(path: PathId) -> Self {
        Self { path, ..Self::default() }
    }

    pub fn set_key(&mut self, key: ProbeKey) {
        self.sampler.get_or_insert_with(|| Sampler::new(key));
    }

    pub fn received(&mut self, run: Run, now: Duration) {
        let overtaken = run.count_up_to(self.mark);
        self.up_to_mark[run.class.index()] += u64::from(overtaken);
        self.above_mark[run.class.index()] += u64::from(run.count - overtaken);
        self.highest = self.highest.max(run.end().saturating_sub(1));
        let Some(sampler) = &mut self.sampler else { return };
        sampler.probes(run, |sequence| {
            if self.unacknowledged.len() < MAX_UNACKNOWLEDGED {
                self.unacknowledged.push((sequence as u32, now));
            }
        });
    }

    pub fn move_mark(&mut self) {
        self.mark = self.highest;
        add(&mut self.up_to_mark, std::mem::take(&mut self.above_mark));
    }

    pub fn tally(&self, spi: u32) -> Tally {
        Tally { spi, has_key: self.sampler.is_some(), mark: self.mark, counts: self.up_to_mark.map(|it| it as u32) }
    }

    /// The packets that are newly due and arrived. Sequence numbers start at 1.
    pub fn credit(&mut self) -> (u64, u64) {
        let (due, arrived) = std::mem::replace(&mut self.credited, (self.mark, self.up_to_mark.iter().sum()));
        (self.credited.0 - due, self.credited.1 - arrived)
    }

    /// They wait for a tick, so that their timing does not point at one packet.
    pub fn acknowledgements(&mut self, spi: u32, now: Duration) -> Vec<Message> {
        let one = |&(sequence, came): &(u32, Duration)| Acknowledgement { sequence, held: now.saturating_sub(came) };
        let message = |part: &[_]| Message::Acknowledgements { spi, made: now, probes: part.iter().map(one).collect() };
        let messages = self.unacknowledged.chunks(MAX_ACKNOWLEDGEMENTS).map(message).collect();
        self.unacknowledged.clear();
        messages
    }
}
