//! The directory itself.

use std::{
    collections::{BTreeSet, HashMap},
    net::IpAddr,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use ipnet::IpNet;

use crate::{
    Authorisation, ClassicPort, Error, FilterFleet, FilterHost, MAX_WIDTH, Member, PairId, Position, PublicKey,
    RootKeys, Roster, ServerPair, Side, SplitboxHost, SplitboxRole, splitbox,
};

/// The last second of the year 9999, beyond which RFC 3339 has no spelling.
const LAST_EXPIRY: u64 = 253_402_300_799;

/// One version of the list of members and servers. A value of this type is always valid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directory {
    version: u64,
    expires: u64,
    route_server_asn: u32,
    pairs: Vec<ServerPair>,
    members: Vec<Member>,
    /// For each position ever given out, its holder's index in `members`.
    holders: Vec<Option<usize>>,
    by_key: HashMap<PublicKey, usize>,
    members_by_address: HashMap<IpAddr, usize>,
    has_gateway: bool,
    classic_ports: Vec<ClassicPort>,
    classic_by_address: HashMap<IpAddr, usize>,
    classic_asns: Vec<u32>,
    authorisations: Arc<[Authorisation]>,
    peering_lans: Vec<IpNet>,
    blackhole_next_hops: Vec<IpAddr>,
    filter_fleet: Option<FilterFleet>,
    filter_hosts_by_address: HashMap<IpAddr, usize>,
    splitbox_entries: Vec<SplitboxHost>,
    splitbox_entries_by_address: HashMap<IpAddr, usize>,
    splitbox_processors: Vec<SplitboxHost>,
    revoked: BTreeSet<PublicKey>,
    provenance: Provenance,
}

/// It depends on the reader's configuration, and so makes no difference between two directories.
#[derive(Clone, Debug, Default)]
struct Provenance(RootKeys);

impl Eq for Provenance {}

impl PartialEq for Provenance {
    fn eq(&self, _: &Self) -> bool {
        true
    }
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

        let Roster { mut pairs, members, classic_ports, mut authorisations, .. } = roster;
        pairs.sort_by_key(|pair| pair.id);
        authorisations.iter_mut().for_each(Authorisation::sort);
        let mut members: Vec<_> = members.into_iter().zip(positions).map(|(member, at)| member.at(at)).collect();
        members.sort_by_key(|member| member.position);
        let mut holders = vec![None; width as usize];
        for (index, Member { position, .. }) in members.iter().enumerate() {
            match holders.get_mut(*position as usize) {
                Some(holder @ None) => *holder = Some(index),
                _ => return Err(Error::Malformed(format!("position {position} is held twice or out of range"))),
            }
        }
        let filter_fleet = roster.filter_fleet.map(FilterFleet::sorted);
        let filter_hosts = filter_fleet.iter().flat_map(|fleet| &fleet.hosts);
        let splitbox_entries = splitbox::sorted(roster.splitbox_entries);
        Ok(Self {
            version,
            expires,
            route_server_asn: roster.route_server_asn,
            pairs,
            holders,
            by_key: members.iter().enumerate().map(|(index, member)| (member.key, index)).collect(),
            members_by_address: by_address(members.iter().map(|member| &member.addresses)),
            has_gateway: members.iter().any(|member| member.gateway),
            members,
            classic_by_address: by_address(classic_ports.iter().map(|port| &port.addresses)),
            classic_asns: BTreeSet::from_iter(classic_ports.iter().map(|port| port.asn)).into_iter().collect(),
            classic_ports,
            authorisations: authorisations.into(),
            peering_lans: roster.peering_lans,
            blackhole_next_hops: roster.blackhole_next_hops,
            filter_hosts_by_address: by_address(filter_hosts.map(|host| &host.addresses)),
            filter_fleet,
            splitbox_entries_by_address: by_address(splitbox_entries.iter().map(|host| &host.addresses)),
            splitbox_entries,
            splitbox_processors: splitbox::sorted(roster.splitbox_processors),
            revoked: BTreeSet::new(),
            provenance: Provenance::default(),
        })
    }

    /// The same, but these keys find no member. Their records stay until a later version drops them.
    pub fn revoking(mut self, keys: impl Iterator<Item = PublicKey>) -> Self {
        self.revoked.extend(keys);
        self.by_key.retain(|key, _| !self.revoked.contains(key));
        self
    }

    pub(crate) fn verified_with(self, root_keys: RootKeys) -> Self {
        Self { provenance: Provenance(root_keys), ..self }
    }

    /// The root keys of the [`Verifier`](crate::Verifier) that gave it. A draft has none.
    pub fn root_keys(&self) -> &RootKeys {
        &self.provenance.0
    }

    /// The member keys that either operator has revoked, listed or not.
    pub fn revoked(&self) -> &BTreeSet<PublicKey> {
        &self.revoked
    }

    /// What each AS may announce, by AS number.
    pub fn authorisations(&self) -> &[Authorisation] {
        &self.authorisations
    }

    /// What one AS may announce, if the operators say.
    pub fn authorisation(&self, asn: u32) -> Option<&Authorisation> {
        self.authorisations.binary_search_by_key(&asn, |entry| entry.asn).ok().map(|index| &self.authorisations[index])
    }

    /// The exchange's own prefixes, which no member may announce.
    pub fn peering_lans(&self) -> &[IpNet] {
        &self.peering_lans
    }

    /// Where routers send blackholed traffic for the family of this prefix.
    pub fn blackhole_next_hop(&self, for_prefix: &IpNet) -> Option<IpAddr> {
        self.blackhole_next_hops.iter().copied().find(|hop| hop.is_ipv4() == for_prefix.addr().is_ipv4())
    }

    pub(crate) fn blackhole_next_hops(&self) -> &[IpAddr] {
        &self.blackhole_next_hops
    }

    /// The DDoS filters, if the exchange offers them.
    pub fn filter_fleet(&self) -> Option<&FilterFleet> {
        self.filter_fleet.as_ref()
    }

    /// The filter host with this address on the peering LAN. An IPv4-mapped address leads nowhere there, and finds none.
    pub fn filter_host_at(&self, address: IpAddr) -> Option<&FilterHost> {
        Some(&self.filter_fleet.as_ref()?.hosts[*self.filter_hosts_by_address.get(&address)?])
    }

    /// The exchange's part of SplitBox, by endpoint.
    pub fn splitbox_entries(&self) -> &[SplitboxHost] {
        &self.splitbox_entries
    }

    /// The partner's part of SplitBox, by endpoint.
    pub fn splitbox_processors(&self) -> &[SplitboxHost] {
        &self.splitbox_processors
    }

    /// The entries, or the processors.
    pub fn splitbox_hosts(&self, role: SplitboxRole) -> &[SplitboxHost] {
        match role {
            SplitboxRole::Entry => &self.splitbox_entries,
            SplitboxRole::Processor => &self.splitbox_processors,
        }
    }

    /// As [`Self::filter_host_at`], for an entry.
    pub fn splitbox_entry_at(&self, address: IpAddr) -> Option<&SplitboxHost> {
        Some(&self.splitbox_entries[*self.splitbox_entries_by_address.get(&address)?])
    }

    /// The role of the SplitBox hosts with this key.
    pub fn splitbox_role_of(&self, key: &PublicKey) -> Option<SplitboxRole> {
        SplitboxRole::BOTH
            .into_iter()
            .find(|&role| self.splitbox_hosts(role).iter().any(|host| host.server.key == *key))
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

    /// The member with this address on the peering LAN.
    pub fn member_at(&self, address: IpAddr) -> Option<&Member> {
        self.members_by_address.get(&address.to_canonical()).map(|&index| &self.members[index])
    }

    /// Whether any member is a gateway.
    pub fn has_gateway(&self) -> bool {
        self.has_gateway
    }

    /// The ports that take routes from the classic route server.
    pub fn classic_ports(&self) -> &[ClassicPort] {
        &self.classic_ports
    }

    /// The AS numbers that have a classic port, each once and in ascending order.
    pub fn classic_asns(&self) -> &[u32] {
        &self.classic_asns
    }

    /// Whether an AS has a classic port.
    pub fn is_classic(&self, asn: u32) -> bool {
        self.classic_asns().binary_search(&asn).is_ok()
    }

    /// The classic port with this address on the peering LAN.
    pub fn classic_port_at(&self, address: IpAddr) -> Option<&ClassicPort> {
        self.classic_by_address.get(&address.to_canonical()).map(|&index| &self.classic_ports[index])
    }

    /// The pairs of route servers, by number. There is at least one.
    pub fn pairs(&self) -> &[ServerPair] {
        &self.pairs
    }

    /// The pair with this number.
    pub fn pair(&self, id: PairId) -> Option<&ServerPair> {
        self.pairs.iter().find(|pair| pair.id == id)
    }

    /// The pair and side of the route server with this key.
    pub fn place_of(&self, key: &PublicKey) -> Option<(PairId, Side)> {
        let side_in = |pair: &ServerPair| Side::BOTH.into_iter().find(|&side| pair.server(side).key == *key);
        self.pairs.iter().find_map(|pair| Some((pair.id, side_in(pair)?)))
    }

    /// Whether a member, a route server, placement, a filter host or a SplitBox host has this key.
    pub fn lists(&self, key: &PublicKey) -> bool {
        self.by_key.contains_key(key)
            || self.place_of(key).is_some()
            || self.filter_fleet.as_ref().is_some_and(|fleet| fleet.has_key(key))
            || self.splitbox_role_of(key).is_some()
    }

    /// What the directory lists, with the members by position.
    pub fn roster(&self) -> Roster {
        Roster {
            route_server_asn: self.route_server_asn,
            pairs: self.pairs.clone(),
            members: self.members.iter().map(Member::enrolment).collect(),
            classic_ports: self.classic_ports.clone(),
            authorisations: self.authorisations.to_vec(),
            peering_lans: self.peering_lans.clone(),
            blackhole_next_hops: self.blackhole_next_hops.clone(),
            filter_fleet: self.filter_fleet.clone(),
            splitbox_entries: self.splitbox_entries.clone(),
            splitbox_processors: self.splitbox_processors.clone(),
        }
    }
}

fn by_address<'a>(ports: impl Iterator<Item = &'a Vec<IpAddr>>) -> HashMap<IpAddr, usize> {
    ports
        .enumerate()
        .flat_map(|(index, addresses)| addresses.iter().map(move |at| (at.to_canonical(), index)))
        .collect()
}
