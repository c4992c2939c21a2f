//! Who holds what, within the memory's budget and quotas.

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

/// Each method that changes something returns once every core has the change.
pub struct Slices {
    setup: Setup,
    shared: Arc<Shared>,
    by_prefix: BTreeMap<IpNet, Arc<Slice>>,
    /// The rules that each grant allows. Absent if the instance has no placement.
    grants: Option<HashMap<(Position, IpNet), usize>>,
}

impl Slices {
    pub fn new(setup: Setup, shared: Arc<Shared>) -> Self {
        Self { setup, shared, by_prefix: BTreeMap::new(), grants: None }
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
        let mut rules = Rules::compile(application, self.setup.cores, room, no_room)?;
        if rules.count > granted {
            return Err(Refusal::NotGranted(prefix));
        }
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
        self.put(slice);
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
        let mut tally = match scope.neighbour {
            None if slice.owner == member => slice.passed.clone(),
            None => return Err(Refusal::NotOwner(scope.prefix)),
            Some(mac) if has_mac(directory, member, mac) => self.neighbours_tally(&slice, member, mac)?,
            Some(mac) => return Err(Refusal::ForeignMac(mac)),
        };
        if !tally.has_keys(&request.keys) {
            tally = tally.with_keys(&request.keys);
            let mut changed = Slice::clone(&slice);
            match scope.neighbour {
                None => changed.passed = tally.clone(),
                Some(mac) => {
                    changed.neighbours.insert(mac_bits(&mac), Neighbour { member, mac, sent: tally.clone() });
                }
            }
            self.put(changed);
        }
        let (rules, rule_changes) = (slice.rules.hash, slice.rule_changes);
        let totals = scope.neighbour.is_none().then(|| self.totals(&slice.rules));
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
        Load { memory: self.charges().map(|(_, bytes)| bytes).sum(), slices: slices.collect() }
    }

    /// The slice for `prefix`, unless it is another member's.
    fn owned(&self, member: Position, prefix: IpNet) -> Result<Option<&Slice>, Refusal> {
        match self.by_prefix.get(&prefix) {
            Some(slice) if slice.owner != member => Err(Refusal::NotOwner(prefix)),
            slice => Ok(slice.map(Arc::as_ref)),
        }
    }

    fn neighbours_tally(&self, slice: &Slice, member: Position, mac: Mac) -> Result<Tally, Refusal> {
        match slice.neighbours.get(&mac_bits(&mac)) {
            Some(neighbour) if neighbour.member == member => Ok(neighbour.sent.clone()),
            Some(_) => Err(Refusal::ForeignMac(mac)),
            None => match self.room(member) {
                (room, no_room) if room < audit_memory(Role::Neighbour, self.setup.cores) => Err(no_room),
                _ => Ok(Tally::new(Role::Neighbour, self.setup.cores)),
            },
        }
    }

    fn totals(&self, rules: &Rules) -> Totals {
        let Counts { matched, unmatched, .. } = rules.counts();
        Totals {
            hits: matched.iter().map(|volume| volume.packets).collect(),
            unmatched: unmatched.packets,
            misrouted: self.shared.misrouted.load(Relaxed),
            malformed: self.shared.malformed.load(Relaxed),
        }
    }

    /// A neighbour pays for its own audits, or it could use up the victim's quota.
    fn charges(&self) -> impl Iterator<Item = (Position, usize)> {
        let audit = audit_memory(Role::Neighbour, self.setup.cores);
        self.by_prefix.values().flat_map(move |slice| {
            let audits = slice.neighbours.values().map(move |neighbour| (neighbour.member, audit));
            audits.chain([(slice.owner, slice.memory())])
        })
    }

    /// The bytes that a member may still take, and why it may take no more.
    fn room(&self, member: Position) -> (usize, Refusal) {
        let (mut free, mut quota) = (self.setup.memory, self.setup.member_memory);
        for (payer, bytes) in self.charges() {
            free = free.saturating_sub(bytes);
            quota = quota.saturating_sub(if payer == member { bytes } else { 0 });
        }
        if quota <= free { (quota, Refusal::Quota(self.setup.member_memory)) } else { (free, Refusal::Full) }
    }

    fn put(&mut self, slice: Slice) {
        self.by_prefix.insert(slice.prefix, Arc::new(slice));
        self.publish();
    }

    fn publish(&self) {
        self.shared.publish(Table::new(self.by_prefix.values().cloned().collect()));
    }
}
