//! Who holds what, within the memory's budget and quotas.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, atomic::Ordering::Relaxed};

use ipnet::IpNet;
use ixward_audit::{Instance, Mac, Report, Request, Role, Tally, Totals};
use ixward_directory::{Directory, Position};

use crate::{
    Grant, Load, Setup, SliceLoad,
    protocol::{Application, Counts, Refusal},
    slice::{Neighbour, Rules, Slice, audit_memory, authorise, has_mac, mac_bits},
    table::{Shared, Table},
};

/// Neighbours' audits may take this share of the memory, while no slice needs it.
const NEIGHBOURS_PERCENT: usize = 50;

/// Each method that changes something returns once every core has the change.
pub struct Slices {
    setup: Setup,
    shared: Arc<Shared>,
    by_prefix: BTreeMap<IpNet, Arc<Slice>>,
    /// The rules that each grant allows. Absent if the instance has no placement.
    grants: Option<HashMap<(Position, IpNet), usize>>,
    /// How many requests neighbours have made.
    requests: u64,
}

impl Slices {
    pub fn new(setup: Setup, shared: Arc<Shared>) -> Self {
        Self { setup, shared, by_prefix: BTreeMap::new(), grants: None, requests: 0 }
    }

    pub fn apply(&mut self, directory: &Directory, owner: Position, application: &Application) -> Result<(), Refusal> {
        let &Application { prefix, deliver_to, .. } = application;
        authorise(directory, owner, prefix, deliver_to)?;
        let old = self.owned(owner, prefix)?;
        let overlaps = |held: &&Arc<Slice>| held.prefix.contains(&prefix) || prefix.contains(&held.prefix);
        let replaced = || self.by_prefix.values().filter(overlaps);
        if let Some(held) = replaced().find(|held| held.owner != owner || !prefix.contains(&held.prefix)) {
            return Err(Refusal::Overlap(held.prefix));
        }
        let granted = self.grants.as_ref().map_or(Some(&usize::MAX), |grants| grants.get(&(owner, prefix)));
        let granted = *granted.ok_or(Refusal::NotGranted(prefix))?;
        let (room, no_room) = self.room(owner);
        let room = room.saturating_add(replaced().map(|held| held.memory()).sum());
        let mut rules = Rules::compile(application, self.setup.cores, granted, room, no_room)?;
        if let Some(old) = old.filter(|old| old.rules.hash == rules.hash) {
            rules.meters = old.rules.meters.clone();
        }
        let rules = Arc::new(rules);
        let slice = match old {
            Some(old) => {
                let rule_changes = old.rule_changes + u64::from(old.rules.hash != rules.hash);
                Slice { deliver_to, rules, rule_changes, ..old.clone() }
            }
            None => {
                let passed = Tally::new(Role::Victim, self.setup.cores);
                let (bytes, neighbours) = Default::default();
                Slice { prefix, owner, deliver_to, rules, rule_changes: 0, bytes, passed, neighbours }
            }
        };
        self.by_prefix.retain(|held, _| !prefix.contains(held));
        self.put(slice, owner);
        Ok(())
    }

    pub fn stop(&mut self, owner: Position, prefix: IpNet) -> Result<(), Refusal> {
        if prefix != prefix.trunc() {
            return Err(Refusal::HostBits(prefix));
        }
        self.owned(owner, prefix)?;
        self.by_prefix.remove(&prefix);
        self.publish();
        Ok(())
    }

    pub fn grant(&mut self, grants: &[Grant]) {
        let grants = self.grants.insert(grants.iter().map(|it| ((it.member, it.prefix), it.rules)).collect());
        let before = self.by_prefix.len();
        self.by_prefix.retain(|&prefix, slice| grants.contains_key(&(slice.owner, prefix)));
        if self.by_prefix.len() < before {
            self.publish();
        }
    }

    /// Ends the slices and audits that a new directory no longer allows.
    pub fn review(&mut self, directory: &Directory) {
        self.by_prefix.retain(|_, slice| authorise(directory, slice.owner, slice.prefix, slice.deliver_to).is_ok());
        for slice in self.by_prefix.values_mut() {
            Arc::make_mut(slice).neighbours.retain(|_, neighbour| has_mac(directory, neighbour.member, neighbour.mac));
        }
        self.publish();
    }

    pub fn audit(
        &mut self,
        directory: &Directory,
        member: Position,
        request: &Request,
        instance: Instance,
    ) -> Result<Report, Refusal> {
        let &Request { nonce, scope, .. } = request;
        let slice = self.by_prefix.get(&scope.prefix).ok_or(Refusal::NoSlice(scope.prefix))?.clone();
        let neighbour = match scope.neighbour {
            None if slice.owner == member => None,
            None => return Err(Refusal::NotOwner(scope.prefix)),
            Some(mac) if has_mac(directory, member, mac) => Some(self.neighbour(&slice, member, mac)?),
            Some(mac) => return Err(Refusal::ForeignMac(mac)),
        };
        let mut tally = neighbour.as_ref().map_or(&slice.passed, |neighbour| &neighbour.sent).clone();
        if !tally.has_keys(&request.keys) {
            tally = tally.with_keys(&request.keys);
            let mut changed = Slice::clone(&slice);
            match neighbour {
                None => changed.passed = tally.clone(),
                Some(neighbour) => {
                    changed.neighbours.insert(mac_bits(&neighbour.mac), Neighbour { sent: tally.clone(), ..neighbour });
                }
            }
            self.put(changed, member);
        }
        let (rules, rule_changes) = (slice.rules.hash, slice.rule_changes);
        let totals = scope.neighbour.is_none().then(|| self.totals());
        Ok(Report { instance, nonce, scope, rules, rule_changes, counters: tally.snapshot(), totals })
    }

    pub fn counts(&self, owner: Position, prefix: IpNet) -> Result<Counts, Refusal> {
        Ok(self.owned(owner, prefix)?.ok_or(Refusal::NoSlice(prefix))?.rules.counts())
    }

    pub fn load(&self) -> Load {
        let slices = self.by_prefix.values().map(|slice| SliceLoad {
            member: slice.owner,
            prefix: slice.prefix,
            rules: slice.rules.count,
            bytes: slice.bytes.load(Relaxed),
        });
        let audit = audit_memory(Role::Neighbour, self.setup.cores);
        let memory = self.by_prefix.values().map(|slice| slice.memory() + slice.neighbours.len() * audit).sum();
        Load { memory, slices: slices.collect() }
    }

    /// The slice for `prefix`, unless it is another member's.
    fn owned(&self, member: Position, prefix: IpNet) -> Result<Option<&Slice>, Refusal> {
        match self.by_prefix.get(&prefix) {
            Some(slice) if slice.owner != member => Err(Refusal::NotOwner(prefix)),
            slice => Ok(slice.map(Arc::as_ref)),
        }
    }

    /// The member's audit of a slice, which may be a new one, marked as the last to be asked for.
    fn neighbour(&mut self, slice: &Slice, member: Position, mac: Mac) -> Result<Neighbour, Refusal> {
        let neighbour = match slice.neighbours.get(&mac_bits(&mac)) {
            Some(neighbour) if neighbour.member == member => neighbour.clone(),
            Some(_) => return Err(Refusal::ForeignMac(mac)),
            None => match self.audit_places(member) {
                (0, _) => return Err(Refusal::Full),
                (_, 0) => return Err(Refusal::Quota(self.setup.member_memory)),
                _ => {
                    let sent = Tally::new(Role::Neighbour, self.setup.cores);
                    Neighbour { member, mac, sent, asked: Arc::default() }
                }
            },
        };
        self.requests += 1;
        neighbour.asked.store(self.requests, Relaxed);
        Ok(neighbour)
    }

    fn totals(&self) -> Totals {
        Totals { misrouted: self.shared.misrouted.load(Relaxed), malformed: self.shared.malformed.load(Relaxed) }
    }

    /// What slices leave of the memory, and of a member's quota. Neighbours' audits make way, so they do not count.
    fn unused(&self, member: Position) -> (usize, usize) {
        let (mut free, mut quota) = (self.setup.memory, self.setup.member_memory);
        for slice in self.by_prefix.values() {
            free = free.saturating_sub(slice.memory());
            quota = quota.saturating_sub(if slice.owner == member { slice.memory() } else { 0 });
        }
        (free, quota)
    }

    /// The bytes that a member's slices may still take, and why they may take no more.
    fn room(&self, member: Position) -> (usize, Refusal) {
        let (free, quota) = self.unused(member);
        if quota <= free { (quota, Refusal::Quota(self.setup.member_memory)) } else { (free, Refusal::Full) }
    }

    /// How many audits all neighbours may have, and this one. Each pays for its own, or it could use up a victim's quota.
    fn audit_places(&self, member: Position) -> (usize, usize) {
        let ((free, quota), audit) = (self.unused(member), audit_memory(Role::Neighbour, self.setup.cores));
        (free.min(self.setup.memory / 100 * NEIGHBOURS_PERCENT) / audit, quota / audit)
    }

    /// Ends the neighbours' audits that no longer fit once `payer` has taken more, the least recently asked first.
    fn evict(&mut self, payer: Position) {
        let (mut places, mut payers_places) = self.audit_places(payer);
        let audits = self.by_prefix.values().flat_map(|slice| {
            slice.neighbours.iter().map(|(mac, it)| (Reverse(it.asked.load(Relaxed)), slice.prefix, *mac, it.member))
        });
        let mut audits: Vec<_> = audits.collect();
        audits.sort_unstable();
        for (_, prefix, mac, member) in audits {
            if places > 0 && (member != payer || payers_places > 0) {
                places -= 1;
                payers_places -= usize::from(member == payer);
            } else {
                self.by_prefix.entry(prefix).and_modify(|slice| _ = Arc::make_mut(slice).neighbours.remove(&mac));
            }
        }
    }

    fn put(&mut self, slice: Slice, payer: Position) {
        self.by_prefix.insert(slice.prefix, Arc::new(slice));
        self.evict(payer);
        self.publish();
    }

    fn publish(&self) {
        self.shared.publish(Table::new(self.by_prefix.values().cloned().collect()));
    }
}
