//! What a contract tells placement, and how it takes placement's orders.

use std::collections::BTreeSet;
use std::time::Duration;

use ixward_proto::placement::{self as wire, Assignment, Problem, Share};
use ixward_steering::MAX_INSTANCES;

use super::replica::Replica;
use super::{Contract, Id, Time};

/// Orders do not say which report they answer. Within this time of a change, their problem may be an old one.
const ANSWER_TIME: Duration = Duration::from_secs(2);
/// Placement is not trusted, so what is kept of its orders is bounded.
const MAX_TEXT: usize = 1000;
const MAX_AVOIDED: usize = 1024;

fn bounded(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT)].to_owned()
}

impl Contract {
    pub(super) fn ask_again(&mut self, now: Time) {
        self.trouble.asked = now;
        self.trouble.placement.take_if(|(problem, _)| *problem != Problem::Stopped);
    }

    pub(super) fn obey(&mut self, order: &Assignment, now: Time) {
        if self.wish.until().is_none() {
            return;
        }
        self.room = order.rules as usize;
        let is_answer = now >= self.trouble.asked + ANSWER_TIME;
        if is_answer && matches!(order.problem(), Problem::Unspecified | Problem::Stuck) {
            self.reserved = self.wish.reserve;
        }
        self.trouble.placement = match order.problem() {
            Problem::Unspecified => None,
            problem if problem != Problem::Stopped && !is_answer => None,
            problem => Some((problem, bounded(&order.detail))),
        };
        self.replicas.values_mut().for_each(Replica::release);
        // During a move it names the instances of two rosters.
        for filter in order.install.iter().take(2 * MAX_INSTANCES) {
            let Ok(id) = Id::try_from(&filter.id[..]) else { continue };
            let new = || Replica { endpoint: bounded(&filter.endpoint), heard: now, ..Replica::default() };
            let replica = self.replicas.entry(id).or_insert_with(new);
            // A removal may be on its way, so the next orders start afresh with this instance.
            if replica.removing_since.is_none() {
                let share = order.steer.iter().find(|share| share.instance == filter.id && share.weight > 0.0);
                (replica.assigned, replica.weight) = (true, share.map_or(0.0, |share| share.weight.min(1.0)));
            }
        }
    }

    /// Absent once it has ended and no roster names its instances. Placement then keeps them while routers converge.
    pub(super) fn report(&self, now: Time) -> Option<wire::Contract> {
        // Placement keeps what is reported as steered, so an instance is listed until its withdrawal is confirmed.
        let steered = || self.replicas.iter().filter(|(_, replica)| replica.is_ready() || replica.used_until() > now);
        let expires = steered().map(|(_, replica)| replica.used_until()).chain(self.wish.until()).max()?;
        let weight = |replica: &Replica| if replica.is_ready() { replica.weight } else { 1.0 };
        let total: f64 = steered().map(|(_, replica)| weight(replica)).sum();
        let steering = steered().map(|(id, it)| Share { instance: id.to_vec().into(), weight: weight(it) / total });

        // With no instance at all, one that failed an audit is better than none.
        let suspects = self.audits.suspects().filter(|_| self.replicas.values().any(Replica::is_ready));
        let avoid: BTreeSet<_> = self.trouble.unfit.keys().chain(suspects).take(MAX_AVOIDED).collect();
        Some(wire::Contract {
            prefix: self.prefix.to_string(),
            rules: self.needed_room() as u32,
            reserve: self.wish.reserve,
            expires: expires.as_secs(),
            avoid: avoid.into_iter().map(|id| id.to_vec().into()).collect(),
            steering: steering.collect(),
            id: self.id.to_vec().into(),
            standby: self.wish.filter_until.is_none() && self.wish.standby_until.is_some(),
            audits: Some(self.audits.report()),
        })
    }
}
