//! The rosters that came with the routes that a member holds. They lie beside the table, so that a route without one
//! costs nothing, and each is checked once however many routes carry it.

use std::collections::{BTreeMap, HashMap, HashSet, btree_map, hash_map};

use bytes::Bytes;
use ipnet::IpNet;
use ixward_directory::{Directory, Position, PublicKey};
use ixward_steering::{Ignored, MAX_ROSTERS, Roster, SignedRoster};
use smallvec::SmallVec;

use super::announcer;
use crate::seal::Handle;

/// A roster that a member follows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Steered {
    /// The port that signed it.
    pub announcer: Position,
    /// Its newest for that prefix.
    pub roster: Roster,
}

struct Known {
    signed: SignedRoster,
    /// The key that its signature was last checked against, and whether it held.
    checked: Option<(PublicKey, bool)>,
    verdict: Result<(), Ignored>,
    /// The routes that carry it.
    copies: usize,
}

impl Known {
    fn judge(&mut self, position: Position, directory: &Directory, now: u64) -> Result<(), Ignored> {
        let member = announcer(directory, position).ok_or(Ignored::Signature)?;
        self.checked.take_if(|(key, _)| *key != member.key);
        match self.checked.get_or_insert_with(|| (member.key, self.signed.is_signed_by(&member.key))) {
            (_, true) => self.signed.roster().check(directory, member.asn, now),
            (_, false) => Err(Ignored::Signature),
        }
    }
}

/// One copy of a route, and the encoding by which its roster is known.
struct Carrier {
    handle: Handle,
    roster: Result<Bytes, Ignored>,
}

#[derive(Default)]
pub(super) struct Rosters {
    known: HashMap<Position, HashMap<Bytes, Known>>,
    carriers: BTreeMap<(IpNet, Position), SmallVec<[Carrier; 1]>>,
    /// Seconds since the Unix epoch.
    now: u64,
    /// No verdict changes with time before this.
    next_change: Option<u64>,
    has_changed: bool,
}

impl Rosters {
    pub fn add(&mut self, prefix: IpNet, announcer: Position, handle: Handle, encoded: &[u8], directory: &Directory) {
        let roster = self.admit(&prefix, announcer, encoded, directory);
        self.carriers.entry((prefix, announcer)).or_default().push(Carrier { handle, roster });
    }

    fn admit(
        &mut self,
        prefix: &IpNet,
        announcer: Position,
        encoded: &[u8],
        directory: &Directory,
    ) -> Result<Bytes, Ignored> {
        let signed = SignedRoster::decode(encoded)?;
        if !signed.roster().prefix.contains(prefix) {
            return Err(Ignored::OtherPrefix);
        }
        let all = self.known.entry(announcer).or_default();
        let is_full = all.len() >= MAX_ROSTERS;
        let known = match all.entry(signed.encode()) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(_) if is_full => return Err(Ignored::TooMany),
            hash_map::Entry::Vacant(place) => {
                self.next_change = self.next_change.into_iter().chain(signed.roster().next_change(self.now)).min();
                self.has_changed = true;
                let mut known = Known { signed, checked: None, verdict: Ok(()), copies: 0 };
                known.verdict = known.judge(announcer, directory, self.now);
                place.insert(known)
            }
        };
        known.copies += 1;
        Ok(known.signed.encode())
    }

    pub fn remove(&mut self, prefix: IpNet, announcer: Position, handle: Handle) -> Option<()> {
        let btree_map::Entry::Occupied(mut carriers) = self.carriers.entry((prefix, announcer)) else { return None };
        let index = carriers.get().iter().position(|carrier| carrier.handle == handle)?;
        let Carrier { roster, .. } = carriers.get_mut().remove(index);
        if carriers.get().is_empty() {
            carriers.remove();
        }
        let (all, encoded) = (self.known.get_mut(&announcer)?, roster.ok()?);
        let known = all.get_mut(&encoded)?;
        known.copies -= 1;
        if known.copies == 0 {
            all.remove(&encoded);
            self.has_changed = true;
        }
        Some(())
    }

    /// Among an announcer's copies of a prefix that `count`, the good roster with the highest serial. It goes for all
    /// of that announcer's paths, since a port's second agent may know nothing of it.
    pub fn best(
        &self,
        prefix: IpNet,
        announcer: Position,
        count: impl Fn(Handle) -> bool,
    ) -> Option<Result<&Roster, Ignored>> {
        let carriers = self.carriers.get(&(prefix, announcer))?.iter().filter(|carrier| count(carrier.handle));
        let judged = carriers.map(|carrier| {
            let encoded = carrier.roster.as_ref().map_err(|reason| *reason)?;
            let known = &self.known[&announcer][encoded];
            known.verdict.map(|()| known.signed.roster())
        });
        judged.max_by_key(|roster| roster.ok().map(recency))
    }

    /// Gives the prefixes whose steering changes.
    pub fn tell_time(&mut self, now: u64, directory: &Directory) -> Vec<IpNet> {
        let went_back = now < std::mem::replace(&mut self.now, now);
        if went_back || self.next_change.is_some_and(|due| due <= now) { self.judge(directory) } else { Vec::new() }
    }

    /// Judges every roster again, and gives the prefixes whose steering changes.
    pub fn judge(&mut self, directory: &Directory) -> Vec<IpNet> {
        let mut changed = HashSet::new();
        for (&announcer, all) in &mut self.known {
            for known in all.values_mut() {
                let verdict = known.judge(announcer, directory, self.now);
                if std::mem::replace(&mut known.verdict, verdict) != verdict {
                    changed.insert((announcer, known.signed.roster().prefix));
                }
            }
        }
        let all = self.known.values().flat_map(HashMap::values);
        self.next_change = all.filter_map(|known| known.signed.roster().next_change(self.now)).min();
        self.has_changed |= !changed.is_empty();
        let carried_in = |(announcer, protected): (Position, IpNet)| {
            let keys = self.carriers.range((protected, 0)..).map(|(key, _)| *key);
            keys.take_while(move |(prefix, _)| protected.contains(prefix)).filter(move |(_, by)| *by == announcer)
        };
        changed.into_iter().flat_map(carried_in).map(|(prefix, _)| prefix).collect()
    }

    pub fn next_change(&self) -> Option<u64> {
        self.next_change
    }

    /// The good rosters, by announcer and prefix, if they may have changed since the last call.
    pub fn take_steered(&mut self) -> Option<Vec<Steered>> {
        std::mem::take(&mut self.has_changed).then(|| {
            let all = self.known.iter().flat_map(|(announcer, all)| all.values().map(|known| (*announcer, known)));
            let good = all.filter(|(_, known)| known.verdict.is_ok());
            let mut good: Vec<_> = good.map(|(announcer, known)| (announcer, known.signed.roster())).collect();
            good.sort_by_key(|(announcer, roster)| (*announcer, roster.prefix, std::cmp::Reverse(recency(roster))));
            good.dedup_by_key(|(announcer, roster)| (*announcer, roster.prefix));
            good.into_iter().map(|(announcer, roster)| Steered { announcer, roster: roster.clone() }).collect()
        })
    }
}

fn recency(roster: &Roster) -> (u64, u64) {
    (roster.serial, roster.expires)
}
