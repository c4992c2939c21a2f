//! What was enrolled with an operator, and the rules that it must meet.

use std::{
    collections::{BTreeMap, HashMap},
    net::IpAddr,
};

use ipnet::IpNet;

use crate::{
    Authorisation, ClassicPort, Enrolment, Error, FilterFleet, MAX_PEERING_LANS, MAX_WIDTH, ServerPair, Side,
    SplitboxHost, SplitboxRole, authorisation, lan::Holders, pair, splitbox, surelink,
};

/// Everything in a directory but its version, expiry and positions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roster {
    /// The AS number that agents speak as, and that control communities name.
    pub route_server_asn: u32,
    /// At least one.
    pub pairs: Vec<ServerPair>,
    /// New members get positions in this order.
    pub members: Vec<Enrolment>,
    /// None unless a member is a gateway.
    pub classic_ports: Vec<ClassicPort>,
    /// By AS number.
    pub authorisations: Vec<Authorisation>,
    /// The exchange's own prefixes, which no member may announce.
    pub peering_lans: Vec<IpNet>,
    /// Where routers send blackholed traffic. At most one of each family.
    pub blackhole_next_hops: Vec<IpAddr>,
    /// The DDoS filters, if the exchange offers them.
    pub filter_fleet: Option<FilterFleet>,
    /// The exchange's part of SplitBox.
    pub splitbox_entries: Vec<SplitboxHost>,
    /// The partner's part of SplitBox.
    pub splitbox_processors: Vec<SplitboxHost>,
}

impl Roster {
    /// The entries, or the processors.
    pub fn splitbox_hosts(&self, role: SplitboxRole) -> &[SplitboxHost] {
        match role {
            SplitboxRole::Entry => &self.splitbox_entries,
            SplitboxRole::Processor => &self.splitbox_processors,
        }
    }

    /// Checks every rule that does not depend on positions.
    pub fn validate(&self) -> Result<(), Error> {
        if self.route_server_asn == 0 {
            return Err(Error::AsnZero { holder: "the route server".into() });
        }
        pair::validate(&self.pairs)?;
        self.validate_ports()?;
        self.validate_services()?;
        self.validate_keys()?;
        self.validate_gateways()?;
        self.validate_lan()?;
        authorisation::validate(&self.authorisations)
    }

    fn validate_ports(&self) -> Result<(), Error> {
        let shared = |address, first: &dyn ToString, second: &dyn ToString| {
            Err(Error::SharedAddress { address, first: first.to_string(), second: second.to_string() })
        };
        let mut members = HashMap::new();
        for member in &self.members {
            member.validate()?;
            for &address in &member.addresses {
                if let Some(first) = members.insert(address.to_canonical(), member) {
                    return shared(address, first, member);
                }
            }
        }
        if self.classic_ports.len() > MAX_WIDTH as usize {
            return Err(Error::ClassicCount(self.classic_ports.len()));
        }
        let mut classic = HashMap::new();
        for port in &self.classic_ports {
            port.validate()?;
            for &address in &port.addresses {
                if let Some(first) = classic.insert(address.to_canonical(), port) {
                    return shared(address, first, port);
                }
                if let Some(member) = members.get(&address.to_canonical()).filter(|member| member.asn != port.asn) {
                    return shared(address, member, port);
                }
            }
        }
        Ok(())
    }

    /// The filter fleet, SplitBox and the surelink endpoints take nothing of another's.
    fn validate_services(&self) -> Result<(), Error> {
        let mut holders = Holders::new(self);
        self.filter_fleet.iter().try_for_each(|fleet| fleet.validate(&mut holders))?;
        for role in SplitboxRole::BOTH {
            splitbox::validate(role, self.splitbox_hosts(role), &mut holders)?;
        }
        self.members.iter().try_for_each(|member| surelink::validate(member, &holders, &self.peering_lans))
    }

    fn validate_keys(&self) -> Result<(), Error> {
        let servers = self.pairs.iter().flat_map(|pair| {
            Side::BOTH.map(|side| (pair.server(side).key, format!("server {side} of pair {}", pair.id)))
        });
        let members = self.members.iter().map(|member| (member.key, member.to_string()));
        let placement = self.filter_fleet.iter().map(|fleet| (fleet.placement.key, "placement".to_owned()));
        let hosts = self.filter_fleet.iter().flat_map(|fleet| &fleet.hosts);
        // Filter hosts may share a key with each other, and so may entries, so each of their keys counts once.
        let hosts: BTreeMap<_, _> = hosts.map(|host| (host.server.key, host.to_string())).collect();
        let keys_of = |role| self.splitbox_hosts(role).iter().map(move |host| (host.server.key, host.name(role)));
        let splitbox =
            BTreeMap::from_iter(keys_of(SplitboxRole::Entry)).into_iter().chain(keys_of(SplitboxRole::Processor));
        let mut holders = HashMap::new();
        for (key, second) in servers.chain(members).chain(placement).chain(hosts).chain(splitbox) {
            if let Some(first) = holders.insert(key, second.clone()) {
                return Err(Error::SharedKey { first, second });
            }
        }
        Ok(())
    }

    /// Communities name a gateway by its AS number, so only other gateways may have the same.
    fn validate_gateways(&self) -> Result<(), Error> {
        let gateways: HashMap<_, _> = self.members.iter().filter(|m| m.gateway).map(|m| (m.asn, m)).collect();
        if gateways.is_empty() && !self.classic_ports.is_empty() {
            return Err(Error::NoGateway);
        }
        let distinct = |asn, other: &dyn ToString| match gateways.get(&asn) {
            Some(gateway) => Err(Error::GatewayAsn { gateway: gateway.to_string(), other: other.to_string() }),
            None => Ok(()),
        };
        distinct(self.route_server_asn, &"the route server")?;
        self.members.iter().filter(|member| !member.gateway).try_for_each(|member| distinct(member.asn, member))?;
        self.classic_ports.iter().try_for_each(|port| distinct(port.asn, port))
    }

    fn validate_lan(&self) -> Result<(), Error> {
        if self.peering_lans.len() > MAX_PEERING_LANS {
            return Err(Error::PeeringLanCount(self.peering_lans.len()));
        }
        if let Some(&lan) = self.peering_lans.iter().find(|lan| **lan != lan.trunc()) {
            return Err(Error::PeeringLan(lan));
        }
        match self.blackhole_next_hops[..] {
            [] | [_] => Ok(()),
            [first, second] if first.is_ipv4() != second.is_ipv4() => Ok(()),
            _ => Err(Error::BlackholeNextHops),
        }
    }
}
