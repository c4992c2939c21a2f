//! The handles of routes from before the pair was lost. Members still hold those routes as stale, and with the
//! handles one server alone can withdraw them when their announcer goes away.

use std::{collections::HashMap, time::Instant};

use super::Seat;
use crate::{limits::MAX_ROUTES, seal::Handle};

#[derive(Default)]
pub(super) struct Orphans {
    handles: HashMap<Seat, Vec<Handle>>,
    departures: HashMap<Seat, Instant>,
}

impl Orphans {
    pub fn adopt(&mut self, member: Seat, handles: impl Iterator<Item = Handle>) {
        let kept = self.handles.entry(member).or_default();
        kept.extend(handles);
        kept.drain(..kept.len().saturating_sub(2 * MAX_ROUTES));
    }

    /// A server cannot ask its lost partner whether a member is still there. The wait tells a member that has gone
    /// from a proxy that has crashed, and that a load balancer takes a while to leave.
    pub fn await_return(&mut self, member: Seat, deadline: Instant) {
        self.departures.insert(member, deadline);
    }

    pub fn returned(&mut self, member: Seat) {
        self.departures.remove(&member);
    }

    /// Once the servers are paired again, they decide together who is gone.
    pub fn forget_departures(&mut self) {
        self.departures.clear();
    }

    pub fn take(&mut self, member: Seat) -> Vec<Handle> {
        self.handles.remove(&member).unwrap_or_default()
    }

    /// The handles of members that departed and did not return in time.
    pub fn take_abandoned(&mut self, now: Instant) -> Vec<Handle> {
        let gone: Vec<_> = self.departures.extract_if(|_, deadline| *deadline <= now).collect();
        gone.into_iter().flat_map(|(member, _)| self.take(member)).collect()
    }
}
