//! The routes that a server holds. Both servers make the same changes in the same order, so a serial number names
//! the same route in each.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::RangeBounds,
};

use bytes::Bytes;
use ipnet::IpNet;
use ixward_directory::Side;
use ixward_proto::routes::{PrefixLimits, Verdict};
use ixward_vetting::Reason;

use super::{Seat, quota::Quota, request::SharedRoute};
use crate::{prefix, seal::Handle};

/// A stored route, and whether it goes out.
pub struct Entry {
    /// The route.
    pub route: SharedRoute,
    pub(super) seat: Seat,
    /// Its first serial number. It gets a new one when it stops being withheld, which puts it in the next batch.
    born: u64,
    refusals: [Option<Reason>; 2],
    over_limit: bool,
}

impl Entry {
    pub(super) fn refusal(&self, side: Side) -> Option<Reason> {
        self.refusals[side.index()]
    }

    /// Why the route does not go out, by this server's filters before the other's.
    pub fn withheld(&self, side: Side) -> Option<Reason> {
        self.verdict(side).or(self.refusal(side.other()))
    }

    fn verdict(&self, side: Side) -> Option<Reason> {
        self.refusal(side).or(self.over_limit.then_some(Reason::PrefixLimit))
    }

    fn is_out(&self) -> bool {
        self.withheld(Side::A).is_none()
    }
}

#[derive(Default)]
struct Holdings {
    serials: HashMap<Handle, u64>,
    sealed_bytes: usize,
    withheld: usize,
    /// IPv4, then IPv6.
    quotas: [Quota; 2],
}

impl Holdings {
    fn quota(&mut self, prefix: &IpNet) -> &mut Quota {
        &mut self.quotas[usize::from(prefix.addr().is_ipv6())]
    }
}

/// What has followed from the filters since [`Table::take_changes`].
#[derive(Default)]
pub(super) struct Changes {
    /// Routes that were out and no longer are.
    pub withheld: Vec<Handle>,
    pub verdicts: BTreeMap<Seat, Vec<Verdict>>,
}

/// Every member's routes, in the order in which they were dispatched.
pub struct Table {
    side: Side,
    routes: BTreeMap<u64, Entry>,
    members: HashMap<Seat, Holdings>,
    /// Members with routes that wait for the prefix limit.
    at_limit: BTreeSet<Seat>,
    next_serial: u64,
    changes: Changes,
}

impl Table {
    pub(super) fn new(side: Side) -> Self {
        let (routes, members, at_limit, changes) = Default::default();
        Self { side, routes, members, at_limit, next_serial: 0, changes }
    }

    /// The routes with serial numbers in a range, withheld or not.
    pub fn range(&self, serials: impl RangeBounds<u64>) -> impl Iterator<Item = (u64, &Entry)> {
        self.routes.range(serials).map(|(serial, entry)| (*serial, entry))
    }

    /// Those of them that members are sent.
    pub(super) fn out(&self, serials: impl RangeBounds<u64>) -> impl Iterator<Item = (u64, &SharedRoute)> {
        self.range(serials).filter(|(_, entry)| entry.is_out()).map(|(serial, entry)| (serial, &entry.route))
    }

    pub(super) fn get(&self, serial: u64) -> Option<&Entry> {
        self.routes.get(&serial)
    }

    /// The number of all members' routes.
    pub fn total_routes(&self) -> usize {
        self.routes.len()
    }

    /// The number of them that an import filter keeps from going out.
    pub fn total_withheld(&self) -> usize {
        self.members.values().map(|holdings| holdings.withheld).sum()
    }

    /// The number of one agent's routes.
    pub fn routes_of(&self, member: Seat) -> usize {
        self.members.get(&member).map_or(0, |holdings| holdings.serials.len())
    }

    /// The number of them that an import filter keeps from going out.
    pub fn withheld_of(&self, member: Seat) -> usize {
        self.members.get(&member).map_or(0, |holdings| holdings.withheld)
    }

    pub(super) fn sealed_bytes_of(&self, member: Seat) -> usize {
        self.members.get(&member).map_or(0, |holdings| holdings.sealed_bytes)
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.next_serial
    }

    /// The waiting routes for which there is room, oldest first for each member.
    pub(super) fn promotable(&self) -> impl Iterator<Item = u64> {
        let quotas = self.at_limit.iter().flat_map(|member| &self.members[member].quotas);
        quotas.flat_map(|quota| quota.waiting.iter().take(quota.room())).copied()
    }

    pub(super) fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    pub(super) fn set_limits(&mut self, member: Seat, side: Side, limits: &PrefixLimits) {
        let quotas = &mut self.members.entry(member).or_default().quotas;
        quotas.iter_mut().zip([limits.ipv4, limits.ipv6]).for_each(|(quota, limit)| quota.limits[side.index()] = limit);
    }

    pub(super) fn insert(&mut self, seat: Seat, route: SharedRoute, refusals: [Option<Reason>; 2]) {
        // A salt that is used again must not leave the earlier route out under a handle that is now withheld.
        if self.serial_of(seat, route.handle).is_some() {
            self.remove(seat, route.handle);
            self.changes.withheld.push(route.handle);
        }
        let born = self.new_serial();
        self.attach(born, Entry { route, seat, born, refusals, over_limit: false }, None);
    }

    /// Records one server's changed verdict.
    pub(super) fn judge(&mut self, serial: u64, side: Side, refusal: Option<Reason>) {
        self.reconsider(serial, |entry| entry.refusals[side.index()] = refusal);
    }

    /// Lets a waiting route out if there is room.
    pub(super) fn promote(&mut self, serial: u64) {
        self.reconsider(serial, |_| {});
    }

    fn reconsider(&mut self, mut serial: u64, change: impl FnOnce(&mut Entry)) {
        let Some(mut entry) = self.detach(serial) else { return };
        let (was_out, told) = (entry.is_out(), entry.verdict(self.side));
        change(&mut entry);
        let (accepted, prefix) = (entry.refusals == [None; 2], entry.route.declaration.prefix);
        let goes_out = accepted && self.members.entry(entry.seat).or_default().quota(&prefix).admits(&prefix);
        match (was_out, goes_out) {
            (true, false) => self.changes.withheld.push(entry.route.handle),
            (false, true) => serial = self.new_serial(),
            _ => {}
        }
        self.attach(serial, entry, told);
    }

    fn new_serial(&mut self) -> u64 {
        self.next_serial += 1;
        self.next_serial - 1
    }

    /// Stores an entry under the prefix limit, and tells its announcer unless it was `told` the same.
    fn attach(&mut self, serial: u64, mut entry: Entry, told: Option<Reason>) {
        let (prefix, handle) = (entry.route.declaration.prefix, entry.route.handle);
        let holdings = self.members.entry(entry.seat).or_default();
        entry.over_limit = entry.refusals == [None; 2] && !holdings.quota(&prefix).admits(&prefix);
        holdings.serials.insert(handle, serial);
        holdings.sealed_bytes += entry.route.batch_bytes();
        holdings.withheld += usize::from(!entry.is_out());
        if entry.is_out() {
            holdings.quota(&prefix).take(prefix);
        } else if entry.over_limit {
            holdings.quota(&prefix).waiting.insert(serial);
            self.at_limit.insert(entry.seat);
        }
        if entry.verdict(self.side) != told {
            self.changes.verdicts.entry(entry.seat).or_default().push(Verdict {
                prefix: Bytes::copy_from_slice(&prefix::encode(&prefix)),
                handle: Handle::join(&[handle]),
                reason: entry.verdict(self.side).unwrap_or_default().into(),
            });
        }
        self.routes.insert(serial, entry);
    }

    fn detach(&mut self, serial: u64) -> Option<Entry> {
        let entry = self.routes.remove(&serial)?;
        let (prefix, holdings) = (entry.route.declaration.prefix, self.members.get_mut(&entry.seat)?);
        holdings.serials.remove(&entry.route.handle);
        holdings.sealed_bytes -= entry.route.batch_bytes();
        holdings.withheld -= usize::from(!entry.is_out());
        if entry.is_out() {
            holdings.quota(&prefix).give_back(prefix);
        } else if holdings.quota(&prefix).waiting.remove(&serial)
            && holdings.quotas.iter().all(|quota| quota.waiting.is_empty())
        {
            self.at_limit.remove(&entry.seat);
        }
        Some(entry)
    }

    fn serial_of(&self, member: Seat, handle: Handle) -> Option<u64> {
        self.members.get(&member)?.serials.get(&handle).copied()
    }

    pub(super) fn remove(&mut self, member: Seat, handle: Handle) {
        self.serial_of(member, handle).and_then(|serial| self.detach(serial));
    }

    /// Removes the routes that a member sent before a serial number, and gives their handles.
    pub(super) fn remove_before(&mut self, member: Seat, serial: u64) -> Vec<Handle> {
        let held = self.members.get(&member).into_iter().flat_map(|holdings| holdings.serials.values());
        let old: Vec<_> = held.copied().filter(|own| self.routes[own].born < serial).collect();
        let handles = old.into_iter().filter_map(|own| Some(self.detach(own)?.route.handle)).collect();
        self.members.entry(member).and_modify(|holdings| holdings.serials.shrink_to_fit());
        handles
    }

    /// Forgets every share, and leaves what is needed to withdraw the routes.
    pub(super) fn into_handles(self) -> impl Iterator<Item = (Seat, impl Iterator<Item = Handle>)> {
        self.members.into_iter().map(|(member, holdings)| (member, holdings.serials.into_keys()))
    }
}
