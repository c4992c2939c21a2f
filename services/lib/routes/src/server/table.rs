//! The routes that a server holds. Both servers make the same changes in the same order, so a serial number names
//! the same route in each.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::RangeBounds,
};

use bytes::Bytes;
use ipnet::IpNet;
use ixward_bgp::Family;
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

    fn is_refused(&self) -> bool {
        self.refusals != [None; 2]
    }

    fn is_out(&self) -> bool {
        self.withheld(Side::A).is_none()
    }
}

#[derive(Default)]
struct Holdings {
    serials: HashMap<Handle, u64>,
    sealed_bytes: usize,
    /// Serial numbers.
    withheld: BTreeSet<u64>,
    /// IPv4, then IPv6.
    quotas: [Quota; 2],
}

impl Holdings {
    fn quota(&mut self, prefix: &IpNet) -> &mut Quota {
        &mut self.quotas[Family::of(prefix) as usize]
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
        self.members.values().map(|holdings| holdings.withheld.len()).sum()
    }

    /// The number of one agent's routes.
    pub fn routes_of(&self, member: Seat) -> usize {
        self.members.get(&member).map_or(0, |holdings| holdings.serials.len())
    }

    /// The number of them that an import filter keeps from going out.
    pub fn withheld_of(&self, member: Seat) -> usize {
        self.members.get(&member).map_or(0, |holdings| holdings.withheld.len())
    }

    /// Those routes, oldest first.
    pub fn withheld_routes(&self, member: Seat) -> impl Iterator<Item = &Entry> {
        let serials = self.members.get(&member).into_iter().flat_map(|holdings| &holdings.withheld);
        serials.filter_map(|serial| self.routes.get(serial))
    }

    pub(super) fn sealed_bytes_of(&self, member: Seat) -> usize {
        self.members.get(&member).map_or(0, |holdings| holdings.sealed_bytes)
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.next_serial
    }

    /// The members with routes that wait for a prefix limit, or exceed one.
    pub(super) fn at_limit(&self) -> impl Iterator<Item = Seat> {
        self.at_limit.iter().copied()
    }

    fn quotas(&self, member: Seat) -> impl Iterator<Item = &Quota> {
        self.members.get(&member).into_iter().flat_map(|holdings| &holdings.quotas)
    }

    /// Whether a member has routes to let out or to take back.
    pub(super) fn is_due(&self, member: Seat) -> bool {
        self.quotas(member).any(|quota| quota.excess() > 0 || quota.promotable().next().is_some())
    }

    pub(super) fn promotable(&self, member: Seat) -> impl Iterator<Item = u64> {
        self.quotas(member).flat_map(Quota::promotable)
    }

    /// The routes to take back after a limit was lowered: those of the newest prefixes, which is where a leak is.
    pub(super) fn excess(&self, member: Seat) -> Vec<u64> {
        let mut excess = Vec::new();
        for (family, quota) in self.quotas(member).enumerate().filter(|(_, quota)| quota.excess() > 0) {
            let mut prefixes: HashMap<IpNet, Vec<u64>> = HashMap::new();
            for serial in self.members[&member].serials.values() {
                let entry = &self.routes[serial];
                if entry.is_out() && Family::of(&entry.route.declaration.prefix) as usize == family {
                    prefixes.entry(entry.route.declaration.prefix).or_default().push(*serial);
                }
            }
            let mut prefixes: Vec<_> = prefixes.into_values().collect();
            prefixes.sort_by_cached_key(|serials| Reverse(serials.iter().min().copied()));
            excess.extend(prefixes.into_iter().take(quota.excess()).flatten());
        }
        excess
    }

    pub(super) fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    pub(super) fn set_limits(&mut self, member: Seat, side: Side, limits: &PrefixLimits) {
        let quotas = &mut self.members.entry(member).or_default().quotas;
        quotas.iter_mut().zip([limits.ipv4, limits.ipv6]).for_each(|(quota, limit)| quota.limits[side.index()] = limit);
        self.note_quotas(member);
    }

    fn note_quotas(&mut self, member: Seat) {
        if self.quotas(member).all(Quota::is_settled) {
            self.at_limit.remove(&member);
        } else {
            self.at_limit.insert(member);
        }
    }

    pub(super) fn insert(&mut self, seat: Seat, route: SharedRoute, refusals: [Option<Reason>; 2]) {
        // A salt that is used again must not leave the earlier route out under a handle that is now withheld.
        if self.serial_of(seat, route.handle).is_some() {
            self.remove(seat, route.handle);
            self.changes.withheld.push(route.handle);
        }
        let born = self.new_serial();
        let mut entry = Entry { route, seat, born, refusals, over_limit: false };
        entry.over_limit = !self.has_room(&entry);
        self.attach(born, entry, None);
    }

    /// Records one server's changed verdict.
    pub(super) fn judge(&mut self, serial: u64, side: Side, refusal: Option<Reason>) {
        self.reconsider(serial, |table, entry| {
            entry.refusals[side.index()] = refusal;
            table.has_room(entry)
        });
    }

    /// Lets a waiting route out if there is room.
    pub(super) fn promote(&mut self, serial: u64) {
        self.reconsider(serial, |table, entry| table.has_room(entry));
    }

    /// Makes a route wait.
    pub(super) fn demote(&mut self, serial: u64) {
        self.reconsider(serial, |_, entry| entry.is_refused());
    }

    /// A refused route needs no room.
    fn has_room(&mut self, entry: &Entry) -> bool {
        let prefix = entry.route.declaration.prefix;
        entry.is_refused() || self.members.entry(entry.seat).or_default().quota(&prefix).admits(&prefix)
    }

    /// `change` says whether the prefix limit has room for the route.
    fn reconsider(&mut self, mut serial: u64, change: impl FnOnce(&mut Self, &mut Entry) -> bool) {
        let Some(mut entry) = self.detach(serial) else { return };
        let (was_out, told) = (entry.is_out(), entry.verdict(self.side));
        entry.over_limit = !change(self, &mut entry);
        match (was_out, entry.is_out()) {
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

    /// Stores an entry, and tells its announcer unless it was `told` the same.
    fn attach(&mut self, serial: u64, entry: Entry, told: Option<Reason>) {
        let (prefix, handle) = (entry.route.declaration.prefix, entry.route.handle);
        let holdings = self.members.entry(entry.seat).or_default();
        holdings.serials.insert(handle, serial);
        holdings.sealed_bytes += entry.route.batch_bytes();
        holdings.withheld.extend((!entry.is_out()).then_some(serial));
        if entry.is_out() {
            holdings.quota(&prefix).take(prefix);
        } else if entry.over_limit {
            holdings.quota(&prefix).wait(prefix, serial);
        }
        self.note_quotas(entry.seat);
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
        holdings.withheld.remove(&serial);
        if entry.is_out() {
            holdings.quota(&prefix).give_back(prefix);
        } else {
            holdings.quota(&prefix).stop_waiting(prefix, serial);
        }
        self.note_quotas(entry.seat);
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
