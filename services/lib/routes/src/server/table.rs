//! The routes that a server holds. Both servers make the same changes in the same order, so a serial number names
//! the same route in each.

use std::{
    collections::{BTreeMap, HashMap},
    ops::RangeBounds,
};

use ixward_directory::Position;

use super::request::SharedRoute;
use crate::seal::Handle;

#[derive(Default)]
struct Holdings {
    serials: HashMap<Handle, u64>,
    sealed_bytes: usize,
}

/// Every member's routes, in the order in which they were dispatched.
#[derive(Default)]
pub struct Table {
    routes: BTreeMap<u64, SharedRoute>,
    members: HashMap<Position, Holdings>,
    next_serial: u64,
}

impl Table {
    /// The routes with serial numbers in a range.
    pub fn range(&self, serials: impl RangeBounds<u64>) -> impl Iterator<Item = (u64, &SharedRoute)> {
        self.routes.range(serials).map(|(serial, route)| (*serial, route))
    }

    /// The number of all members' routes.
    pub fn total_routes(&self) -> usize {
        self.routes.len()
    }

    /// The number of one member's routes.
    pub fn routes_of(&self, member: Position) -> usize {
        self.members.get(&member).map_or(0, |holdings| holdings.serials.len())
    }

    pub(super) fn sealed_bytes_of(&self, member: Position) -> usize {
        self.members.get(&member).map_or(0, |holdings| holdings.sealed_bytes)
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.next_serial
    }

    pub(super) fn insert(&mut self, route: SharedRoute) {
        let announcer = route.declaration.announcer;
        self.remove(announcer, route.handle);
        let holdings = self.members.entry(announcer).or_default();
        holdings.serials.insert(route.handle, self.next_serial);
        holdings.sealed_bytes += route.sealed().len();
        self.routes.insert(self.next_serial, route);
        self.next_serial += 1;
    }

    pub(super) fn remove(&mut self, member: Position, handle: Handle) {
        if let Some(holdings) = self.members.get_mut(&member)
            && let Some(serial) = holdings.serials.remove(&handle)
            && let Some(route) = self.routes.remove(&serial)
        {
            holdings.sealed_bytes -= route.sealed().len();
        }
    }

    /// Removes a member's routes from before a serial number, and gives their handles.
    pub(super) fn remove_before(&mut self, member: Position, serial: u64) -> Vec<Handle> {
        let held = self.members.get(&member).into_iter().flat_map(|holdings| &holdings.serials);
        let handles: Vec<_> = held.filter(|(_, own)| **own < serial).map(|(handle, _)| *handle).collect();
        handles.iter().for_each(|handle| self.remove(member, *handle));
        if self.routes_of(member) == 0 {
            self.members.remove(&member);
        }
        handles
    }

    /// Forgets every share, and leaves what is needed to withdraw the routes.
    pub(super) fn into_handles(self) -> impl Iterator<Item = (Position, impl Iterator<Item = Handle>)> {
        self.members.into_iter().map(|(member, holdings)| (member, holdings.serials.into_keys()))
    }
}
