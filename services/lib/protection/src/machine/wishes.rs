//! From the book and the flows to a contract for each protected prefix.

use std::collections::BTreeSet;

use ipnet::IpNet;

use super::contract::Wish;
use super::port::{outermost, overlapping};
use super::replica::Replica;
use super::rules::{Part, Source};
use super::{Contract, Id, Machine, Time};

impl Machine {
    /// Gives every contract its wish and its rules, and makes those that are missing.
    pub(super) fn compose(&mut self, now: Time) {
        let asked: BTreeSet<_> = self.book.prefixes().into_iter().chain(self.flows.homes()).collect();
        // A contract keeps its prefix while anything in it is asked for, since a narrower slice could be installed
        // only after the wider one had gone.
        let has_use = |prefix: &IpNet| asked.range(prefix..).next().is_some_and(|inner| prefix.contains(inner));
        let kept = self.contracts.values().filter(|it| it.is_live()).map(|contract| contract.prefix).filter(has_use);
        let mut wanted: BTreeSet<_> = outermost(asked.iter().copied().chain(kept)).into_iter().collect();
        for &prefix in &wanted {
            self.contracts.entry(prefix).or_insert_with(|| Contract::new(prefix, &mut self.rng));
        }

        // One that merges into a wider contract goes on filtering until that one does.
        let is_taken_over = |narrow: &IpNet| {
            let wider = wanted.range(..narrow).next_back().filter(|wide| wide.contains(narrow));
            wider.map(|wide| &self.contracts[wide].steering).map(|it| it.is_filtering() && it.is_confirmed())
        };
        let filtering = self.contracts.values().filter(|contract| contract.steering.is_filtering());
        let merging: Vec<_> = filtering.map(|it| it.prefix).filter(|it| is_taken_over(it) == Some(false)).collect();
        let merged: BTreeSet<_> = self.contracts.keys().copied().filter(|it| is_taken_over(it) == Some(true)).collect();
        self.is_stale = !merging.is_empty();
        wanted.extend(merging);

        for prefix in self.contracts.keys().copied().collect::<Vec<_>>() {
            if merged.contains(&prefix) {
                self.change(prefix, Contract::merge);
                continue;
            }
            let (wish, parts) = if wanted.contains(&prefix) { self.wish(prefix) } else { Default::default() };
            let deliver_to = self.fleet.deliver_to.as_ref().ok().copied();
            self.change(prefix, |contract| contract.want(wish, parts, deliver_to, now));
        }
    }

    /// A wider slice replaces the narrower ones on its instance, and so must stay for as long as they would have.
    pub(super) fn hand_over(&mut self, now: Time) {
        for wide in self.contracts.keys().copied().collect::<Vec<_>>() {
            let mut nested = self.contracts.range_mut(wide..).take_while(|(prefix, _)| wide.contains(*prefix));
            let (Some((_, contract)), narrower) = (nested.next(), nested.collect::<Vec<_>>()) else { continue };
            for (id, replica) in &mut contract.replicas {
                let replaced = narrower.iter().filter_map(|(_, narrow)| narrow.replicas.get(id));
                replica.inherited_until =
                    replaced.map(Replica::used_until).fold(replica.inherited_until.min(now), Time::max);
            }
        }
    }

    /// Whether a wider slice has taken this one's place on an instance. Its roster then stays until the wider one's is out.
    pub(super) fn is_replaced(&self, prefix: IpNet, id: &Id) -> bool {
        let wider = std::iter::successors(prefix.supernet(), IpNet::supernet).filter_map(|it| self.contracts.get(&it));
        let is_steered = self.contracts.get(&prefix).is_some_and(|narrow| narrow.steering.hop(id).is_some());
        is_steered && wider.filter_map(|wide| wide.replicas.get(id)).any(|replica| replica.installed.is_some())
    }

    fn wish(&self, prefix: IpNet) -> (Wish, Vec<Part>) {
        let (mut wish, mut parts) = (Wish::default(), Vec::new());
        for (&scope, order) in self.book.applied_to(prefix) {
            wish.filter_until = wish.filter_until.max(Some(order.expires));
            wish.reserve = wish.reserve.max(order.reserve);
            parts.push(Part { source: Source::Applied(scope), rules: order.what.0.clone() });
        }
        for order in self.book.standing_by_in(prefix) {
            wish.standby_until = wish.standby_until.max(Some(order.expires));
            (wish.room, wish.reserve) = (wish.room.max(order.what), wish.reserve.max(order.reserve));
        }
        if self.flows.protect(prefix) {
            wish.filter_until = wish.filter_until.max(Some(self.flows.lease));
        }
        // A wide flow that protects another prefix would otherwise start a standby here.
        if overlapping(&self.splitbox, &prefix).is_some() {
            (wish.filter_until, parts) = (None, Vec::new());
        }
        if wish.filter_until.is_some() {
            parts.extend(self.flows.touching(prefix));
        }
        (wish, parts)
    }
}
