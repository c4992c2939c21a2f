//! How one version of the directory leads to the next.
//!
//! Export vectors outlive a version. If a position changed hands, its new holder would get routes that were meant for
//! the old one.

use std::{
    cmp::Ordering,
    collections::{HashMap, HashSet},
    time::{SystemTime, UNIX_EPOCH},
};

use crate::{Directory, Enrolment, Error, Position, Roster};

impl Directory {
    /// Makes the version after `previous`, or the first. Members keep their positions, and new ones get new positions
    /// in the roster's order.
    pub fn draft(roster: Roster, previous: Option<&Directory>, expires: SystemTime) -> Result<Directory, Error> {
        let expires = expires.duration_since(UNIX_EPOCH).map_err(|_| Error::Expiry)?.as_secs();
        let (version, mut width, kept) = match previous {
            Some(previous) => (previous.version(), previous.width(), previous.positions_of(&roster.members)),
            None => (0, 0, vec![None; roster.members.len()]),
        };
        let mut give_out = || {
            width += 1;
            width - 1
        };
        let positions = kept.into_iter().map(|position| position.unwrap_or_else(&mut give_out)).collect();
        let version = version.checked_add(1).ok_or_else(|| Error::Malformed("no version can follow it".into()))?;
        Directory::new(version, expires, width, roster, positions)
    }

    /// For each enrolment, the position of the member that it continues: the one with its AS number and its key, or
    /// else with its AS number and one of its addresses. No position is returned twice.
    pub fn positions_of(&self, enrolments: &[Enrolment]) -> Vec<Option<Position>> {
        let by_address: HashMap<_, _> = self
            .members()
            .iter()
            .flat_map(|member| member.addresses.iter().map(|&address| ((member.asn, address), member.position)))
            .collect();
        let mut taken = HashSet::new();
        let by_key: Vec<_> = enrolments
            .iter()
            .map(|new| self.member_by_key(&new.key).filter(|old| old.asn == new.asn && taken.insert(old.position)))
            .collect();
        std::iter::zip(enrolments, by_key)
            .map(|(new, same_key)| {
                let mut same_address = new.addresses.iter().filter_map(|&address| by_address.get(&(new.asn, address)));
                same_key.map(|old| old.position).or_else(|| same_address.find(|&&old| taken.insert(old)).copied())
            })
            .collect()
    }

    /// Checks that this directory may replace `previous`. Versions may have been skipped, and a directory follows
    /// itself.
    pub fn follows(&self, previous: &Directory) -> Result<(), Error> {
        match self.version().cmp(&previous.version()) {
            Ordering::Less => return Err(Error::Older { version: self.version(), previous: previous.version() }),
            Ordering::Equal if self != previous => return Err(Error::Forked(self.version())),
            _ => {}
        }
        if self.width() < previous.width() {
            return Err(Error::Narrower(previous.version()));
        }
        // Only the AS number must stay: over skipped versions, a member can have changed its key and every address.
        let usurper = self.members().iter().find(|member| {
            member.position < previous.width()
                && previous.member(member.position).is_none_or(|old| old.asn != member.asn)
        });
        usurper.map_or(Ok(()), |member| {
            let (position, member) = (member.position, member.enrolment().to_string());
            Err(Error::PositionReused { position, member, previous: previous.version() })
        })
    }
}
