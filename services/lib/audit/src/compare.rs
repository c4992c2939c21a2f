//! The arithmetic of a window.
//!
//! Were nothing lost or injected, each of the enclaves' counters would have grown by at least as much as the tap's did
//! between the two brackets (inner), and by at most as much as the tap's did over both brackets too (outer).

use crate::tally::STRATA;
use crate::{Cause, Counters, Findings, KeyId, Role};

/// The chance that a forgery of [`Findings::smallest_forgery`] packets goes unseen.
const MISS_CHANCE: f64 = 0.01;

/// How counters grew. Only differences between changes are read, so wrapping around does no harm.
pub(crate) struct Change {
    pub packets: u64,
    cells: Vec<u32>,
}

impl Change {
    pub fn none(role: Role) -> Self {
        Self { packets: 0, cells: vec![0; role.cells()] }
    }

    /// Adds the growth of the counters under `key`.
    pub fn plus(mut self, key: KeyId, first: &[Counters], last: &[Counters]) -> Result<Self, Cause> {
        let usable = |counters: &&Counters| counters.key == key && counters.cells.len() == self.cells.len();
        let pair = first.iter().find(usable).zip(last.iter().find(usable));
        let (first, last) = pair.filter(|(first, last)| first.serial == last.serial).ok_or(Cause::CountersReset)?;
        self.packets = self.packets.wrapping_add(last.packets.wrapping_sub(first.packets));
        for (sum, (first, last)) in self.cells.iter_mut().zip(first.cells.iter().zip(&last.cells)) {
            *sum = sum.wrapping_add(last.0.wrapping_sub(first.0));
        }
        Ok(self)
    }

    /// For each counter, by how much this one is ahead, or zero.
    fn leads<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u64> + 'a {
        let lead = |(ours, theirs): (&u32, &u32)| ours.wrapping_sub(*theirs).cast_signed().max(0) as u64;
        self.cells.iter().zip(&other.cells).map(lead)
    }

    fn total_lead(&self, other: &Self) -> u64 {
        self.packets.wrapping_sub(other.packets).cast_signed().max(0) as u64
    }

    /// A lower bound on the packets counted here and not there. The totals see what wraps a counter.
    fn surplus(&self, other: &Self) -> u64 {
        self.leads(other).sum::<u64>().max(self.total_lead(other))
    }
}

pub(crate) fn compare(role: Role, filtered: &Change, inner: &Change, outer: &Change, loss_budget: f64) -> Findings {
    let ((least_sent, most_sent), (least_received, most_received)) = match role {
        Role::Victim => ((filtered, filtered), (inner, outer)),
        Role::Neighbour => ((inner, outer), (filtered, filtered)),
    };
    Findings {
        packets: filtered.packets,
        lost: least_sent.surplus(most_received),
        injected: least_received.surplus(most_sent),
        tolerated: (most_sent.packets as f64 * loss_budget) as u64,
        in_doubt: outer.total_lead(inner),
        smallest_forgery: smallest_forgery(role, &most_sent.leads(least_received).collect::<Vec<_>>()),
    }
}

/// `room` is how many forged packets each counter would have hidden, in place of lost ones and those in doubt.
fn smallest_forgery(role: Role, room: &[u64]) -> u64 {
    let exposed = |(stratum, room): (usize, &[u64])| {
        let share = 0.5f64.powi((stratum + 1).min(STRATA - 1) as i32);
        share * room.iter().filter(|room| **room == 0).count() as f64 / room.len() as f64
    };
    let chance: f64 = room.chunks(role.width()).enumerate().map(exposed).sum();
    // Different packets each try their luck, while copies of one packet all fall into the same counter.
    let different = (MISS_CHANCE.ln() / (-chance).ln_1p()).ceil() as u64;
    let copies = room.iter().max().map_or(1, |most| most + 1);
    different.max(copies).min(room.iter().sum::<u64>() + 1)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;
    use crate::{AuditKey, Tally};

    /// The rule of thumb in `docs/audit.md`.
    #[test]
    fn the_smallest_forgery_grows_with_the_packets_lost_or_in_doubt() {
        let key = AuditKey::random(&mut StdRng::seed_from_u64(1));
        for (role, unaccounted) in [(Role::Neighbour, 10_000), (Role::Neighbour, 500_000), (Role::Victim, 500_000)] {
            let tally = Tally::new(role, 1).with_keys(std::slice::from_ref(&key));
            (0..unaccounted).for_each(|number| tally.add(0, &[&u128::to_be_bytes(number)]));
            let room: Vec<_> = tally.snapshot()[0].cells().map(u64::from).collect();
            let ratio = smallest_forgery(role, &room) as f64 * role.width() as f64 / unaccounted as f64;
            assert!((2.7..3.7).contains(&ratio), "{ratio}");
        }
    }

    #[test]
    fn copies_that_wrap_a_counter_around_still_show() {
        let arrived = Change { packets: 1 << 32, ..Change::none(Role::Victim) };
        assert_eq!(compare(Role::Victim, &Change::none(Role::Victim), &arrived, &arrived, 0.0).injected, 1 << 32);
    }
}
