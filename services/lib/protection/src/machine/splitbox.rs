//! Keeping the contracts off the prefixes that are steered to SplitBox. A standby steers nothing, so it may overlap them.

use std::collections::BTreeSet;

use ipnet::IpNet;

use super::{Book, Effect, Event, Machine, Port, Refused, Time, overlapping};

/// The prefix of the contract that `prefix` belongs to, beside those that are `asked` for.
fn widest(prefix: IpNet, asked: &BTreeSet<IpNet>) -> IpNet {
    std::iter::successors(Some(prefix), IpNet::supernet).filter(|wider| asked.contains(wider)).last().unwrap_or(prefix)
}

impl Machine {
    /// Takes the prefixes that are steered to SplitBox.
    pub fn set_splitbox(&mut self, prefixes: &[IpNet]) {
        if self.splitbox != prefixes {
            (self.splitbox, self.is_stale) = (prefixes.into(), true);
        }
    }

    /// The prefixes that it steers, or is about to.
    pub fn filtered(&self) -> Vec<IpNet> {
        let steering =
            self.contracts.values().filter(|it| it.wish.filter_until.is_some() || it.steering.is_filtering());
        steering.map(|contract| contract.prefix).collect()
    }

    /// Refuses a book that would have one of SplitBox's prefixes filtered for the sake of those `changed`.
    pub fn check_book(&self, book: &Book, changed: &[IpNet]) -> Result<(), Refused> {
        let (booked, asked) = (book.prefixes(), self.asked(book));
        for contract in changed.iter().filter(|it| booked.contains(it)).map(|&prefix| widest(prefix, &asked)) {
            let filters = book.applied_to(contract).next().is_some() || self.flows.protect(contract);
            if let Some(taken) = overlapping(&self.splitbox, &contract).filter(|_| filters) {
                return Err(Refused::SplitBox(contract, taken));
            }
        }
        Ok(())
    }

    fn asked(&self, book: &Book) -> BTreeSet<IpNet> {
        let live = self.contracts.values().filter(|contract| contract.is_live()).map(|contract| contract.prefix);
        book.prefixes().into_iter().chain(self.flows.homes()).chain(live).collect()
    }

    pub(super) fn review_flows(&mut self, port: Port, now: Time) -> bool {
        let asked = if self.splitbox.is_empty() { BTreeSet::new() } else { self.asked(&self.book) };
        let clash = |home| {
            let contract = widest(home, &asked);
            overlapping(&self.splitbox, &contract).map(|taken| Refused::SplitBox(contract, taken).to_string())
        };
        self.flows.review(port, &self.book.prefixes(), clash, now)
    }

    /// A restarted agent repeats old withdrawals, which would undo the steering that SplitBox has had since.
    pub(super) fn spare_splitbox(&mut self, effects: &mut Vec<Effect>, now: Time) {
        effects.retain(|effect| match *effect {
            Effect::Steer(prefix, None, serial) if overlapping(&self.splitbox, &prefix).is_some() => {
                self.hear(Event::Announced(prefix, serial), now);
                false
            }
            _ => true,
        });
    }
}
