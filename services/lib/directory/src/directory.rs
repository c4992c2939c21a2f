//! The directory itself.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    net::IpAddr,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use crate::{Authorisation, Enrolment, Error, MAX_WIDTH, Mac, PublicKey, Roster, Server};

/// The last second of the year 9999, beyond which RFC 3339 has no spelling.
const LAST_EXPIRY: u64 = 253_402_300_799;

/// A member's place in every export vector. It is never given to another member.
pub type Position = u32;

/// One of the two route servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The exchange's.
    A,
    /// The partner's.
    B,
}

impl Side {
    /// A, then B.
    pub const BOTH: [Side; 2] = [Side::A, Side::B];

    /// The other server.
    pub fn other(self) -> Side {
        Self::BOTH[1 - self.index()]
    }

    /// 0 for A and 1 for B.
    pub fn index(self) -> usize {
        self as usize
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["A", "B"][self.index()])
    }
}

/// One port at the exchange. An AS with two ports is two members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its place in every export vector.
    pub position: Position,
    /// Its AS number, never 0.
    pub asn: u32,
    /// A name for people, safe to print. It may be empty.
    pub name: String,
    /// The key that its agent proves in TLS.
    pub key: PublicKey,
    /// Its addresses on the peering LAN, at least one.
    pub addresses: Vec<IpAddr>,
    /// Its Ethernet addresses there, if the operators know them.
    pub macs: Vec<Mac>,
}

impl Member {
    /// The first address, by which the member is shown.
    pub fn address(&self) -> IpAddr {
        self.addresses[0]
    }

    /// The record without its position.
    pub fn enrolment(&self) -> Enrolment {
        let Self { asn, name, key, addresses, macs, .. } = self.clone();
        Enrolment { asn, name, key, addresses, macs }
    }
}

/// One version of the list of members and servers. A value of this type is always valid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directory {
    version: u64,
    expires: u64,
    route_server_asn: u32,
    servers: [Server; 2],
    members: Vec<Member>,
    /// For each position ever given out, its holder's index in `members`.
    holders: Vec<Option<usize>>,
    by_key: HashMap<PublicKey, usize>,
    authorisations: Arc<[Authorisation]>,
    revoked: BTreeSet<PublicKey>,
}

impl Directory {
    /// Validates the parts and indexes them. `positions` has one entry for each member of `roster`.
    pub(crate) fn new(
        version: u64,
        expires: u64,
        width: u32,
        roster: Roster,
        positions: Vec<Position>,
    ) -> Result<Self, Error> {
        if width > MAX_WIDTH {
            return Err(Error::TooWide(width as usize));
        }
        if expires > LAST_EXPIRY {
            return Err(Error::Expiry);
        }
        if version == 0 {
            return Err(Error::Malformed("it has no version".into()));
        }
        roster.validate()?;

        let mut members: Vec<_> = std::iter::zip(positions, roster.members)
            .map(|(position, Enrolment { asn, name, key, addresses, macs })| Member {
                position,
                asn,
                name,
                key,
                addresses,
                macs,
            })
            .collect();
        members.sort_by_key(|member| member.position);
        let mut holders = vec![None; width as usize];
        for (index, Member { position, .. }) in members.iter().enumerate() {
            match holders.get_mut(*position as usize) {
                Some(holder @ None) => *holder = Some(index),
                _ => return Err(Error::Malformed(format!("position {position} is held twice or out of range"))),
            }
        }
        let by_key = members.iter().enumerate().map(|(index, member)| (member.key, index)).collect();
        let Roster { route_server_asn, servers, authorisations, .. } = roster;
        let (authorisations, revoked) = (authorisations.into(), BTreeSet::new());
        Ok(Self { version, expires, route_server_asn, servers, members, holders, by_key, authorisations, revoked })
    }

    /// The same, but these keys find no member. Their records stay until a later version drops them.
    pub fn revoking(mut self, keys: impl Iterator<Item = PublicKey>) -> Self {
        self.revoked.extend(keys);
        self.by_key.retain(|key, _| !self.revoked.contains(key));
        self
    }

    /// The member keys that either operator has revoked, listed or not.
    pub fn revoked(&self) -> &BTreeSet<PublicKey> {
        &self.revoked
    }

    /// What each AS may announce, by AS number.
    pub fn authorisations(&self) -> &[Authorisation] {
        &self.authorisations
    }

    /// Starts at 1 and never goes back.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The first moment at which the directory no longer counts.
    pub fn expires(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(self.expires)
    }

    pub(crate) fn expiry_seconds(&self) -> u64 {
        self.expires
    }

    /// Whether the directory no longer counts at `now`.
    pub fn is_expired(&self, now: SystemTime) -> bool {
        now >= self.expires()
    }

    /// [`Self::is_expired`] as an error.
    pub fn check_expiry(&self, now: SystemTime) -> Result<(), Error> {
        if self.is_expired(now) { Err(Error::Expired { version: self.version, at: self.expires() }) } else { Ok(()) }
    }

    /// The AS number that agents speak as, and that control communities name.
    pub fn route_server_asn(&self) -> u32 {
        self.route_server_asn
    }

    /// The number of positions ever given out, retired ones included.
    pub fn width(&self) -> u32 {
        self.holders.len() as u32
    }

    /// The members, by position.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The holder of a position, unless it is retired or not yet given out.
    pub fn member(&self, position: Position) -> Option<&Member> {
        self.holders.get(position as usize)?.map(|index| &self.members[index])
    }

    /// The member with this key, unless the key is revoked.
    pub fn member_by_key(&self, key: &PublicKey) -> Option<&Member> {
        self.by_key.get(key).map(|&index| &self.members[index])
    }

    /// One of the two route servers.
    pub fn server(&self, side: Side) -> &Server {
        &self.servers[side.index()]
    }

    /// The route server with this key.
    pub fn side_of(&self, key: &PublicKey) -> Option<Side> {
        Side::BOTH.into_iter().find(|&side| self.server(side).key == *key)
    }

    /// Whether a member or a server has this key.
    pub fn lists(&self, key: &PublicKey) -> bool {
        self.by_key.contains_key(key) || self.side_of(key).is_some()
    }

    /// What the directory lists, with the members by position.
    pub fn roster(&self) -> Roster {
        let members = self.members.iter().map(Member::enrolment).collect();
        let (servers, authorisations) = (self.servers.clone(), self.authorisations.to_vec());
        Roster { route_server_asn: self.route_server_asn, servers, members, authorisations }
    }
}
