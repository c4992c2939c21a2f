//! Where a member wants packets taken from and datagrams sent, and what the directory makes of that.
//!
//! A member names no next hop. Its datagrams go to its own port and to listed processors, whatever it asks.

use std::{collections::HashSet, net::IpAddr, str::FromStr};

use ipnet::IpNet;
use ixward_directory::{Directory, MAX_ADDRESSES, Member, PublicKey};
use ixward_matching::MAX_PROCESSORS;
use ixward_proto::splitbox::InstallRequest;
use ixward_splitting::{Destination, Error};

use super::config::Quotas;
use super::refusal::{Refusal, check_quota};
use crate::ownership::{check_prefix, clash, has_address, has_family};

pub struct Claim {
    client_addresses: Vec<IpAddr>,
    pub prefixes: Vec<IpNet>,
    processors: Vec<String>,
}

/// Where an epoch's datagrams go.
#[derive(PartialEq, Eq)]
pub struct Grant {
    pub client: Destination,
    pub processors: Vec<Destination>,
}

fn parse_all<T: FromStr>(texts: &[String], fault: &'static str) -> Result<Vec<T>, Refusal> {
    texts.iter().map(|text| text.parse().map_err(|_| Refusal::Malformed(fault))).collect()
}

impl Claim {
    pub fn read(request: &InstallRequest, quotas: &Quotas) -> Result<Self, Refusal> {
        check_quota("prefixes", request.prefixes.len(), quotas.prefixes)?;
        check_quota("processors", request.processors.len(), MAX_PROCESSORS)?;
        check_quota("addresses", request.client_addresses.len(), MAX_ADDRESSES)?;
        let prefixes: Vec<IpNet> = parse_all(&request.prefixes, "a prefix cannot be read")?;
        if prefixes.iter().any(|prefix| *prefix != prefix.trunc()) {
            return Err(Refusal::Malformed("a prefix has bits set beyond its length"));
        }
        let client_addresses = parse_all(&request.client_addresses, "an address cannot be read")?;
        Ok(Self { client_addresses, prefixes, processors: request.processors.clone() })
    }

    /// At an entry, an epoch with no prefixes carries only probes. It is held beside the one that carries packets.
    pub fn is_rehearsal(&self) -> bool {
        self.prefixes.is_empty()
    }

    /// Between equal rights, whoever holds a prefix at this entry keeps it.
    pub fn check_beside(
        &self,
        directory: &Directory,
        key: &PublicKey,
        held: &[(PublicKey, &Self)],
    ) -> Result<(), Refusal> {
        let asn = |key| directory.member_by_key(key).map(|member| member.asn);
        let own = asn(key).ok_or(Refusal::Stranger)?;
        let kept: HashSet<_> = held.iter().filter(|it| it.0 == *key).flat_map(|(_, claim)| &claim.prefixes).collect();
        let new: Vec<_> = self.prefixes.iter().filter(|prefix| !kept.contains(prefix)).collect();
        for (other, claim) in held.iter().filter_map(|(holder, claim)| Some((asn(holder)?, claim))) {
            let is_contested = |&&theirs: &&IpNet| new.iter().any(|&&it| clash(directory, (own, it), (other, theirs)));
            if let Some(&taken) = claim.prefixes.iter().find(is_contested) {
                return Err(Error::PrefixTaken(taken).into());
            }
        }
        Ok(())
    }

    /// `own` are the party's addresses.
    pub fn judge(&self, directory: &Directory, key: &PublicKey, own: &[IpAddr]) -> Result<Grant, Refusal> {
        let member = directory.member_by_key(key).ok_or(Refusal::Stranger)?;
        self.prefixes.iter().try_for_each(|&prefix| check_prefix(directory, member, prefix))?;
        if let Some(&address) = self.client_addresses.iter().find(|&&it| !has_address(directory, member, it)) {
            return Err(Refusal::ForeignAddress(address));
        }
        let client = self.client_addresses.iter().find_map(|&address| through_port(directory, member, own, address));
        let client = client.ok_or_else(|| Refusal::Unreachable("the client and its port".into()))?;
        let processors = (0..self.processors.len()).map(|index| self.processor(index, directory, own));
        Ok(Grant { client, processors: processors.collect::<Result<_, _>>()? })
    }

    fn processor(&self, index: usize, directory: &Directory, own: &[IpAddr]) -> Result<Destination, Refusal> {
        let endpoint = &self.processors[index];
        let listed = directory.splitbox_processors().iter().find(|host| host.server.endpoint == *endpoint);
        let addresses = &listed.ok_or(Refusal::UnlistedProcessor)?.addresses;
        if self.processors[..index].contains(endpoint) {
            return Err(Refusal::RepeatedProcessor(endpoint.clone()));
        }
        let address = addresses.iter().find(|&&address| has_family(own, address));
        address
            .map(|&it| Destination::on_link(it))
            .ok_or_else(|| Refusal::Unreachable(format!("the processor {endpoint}")))
    }
}

fn through_port(directory: &Directory, member: &Member, own: &[IpAddr], address: IpAddr) -> Option<Destination> {
    let shares_lan = |hop: &IpAddr| {
        directory.peering_lans().iter().any(|lan| lan.contains(hop) && own.iter().any(|own| lan.contains(own)))
    };
    let hops = member.addresses.iter().filter(|&&hop| has_family(own, hop));
    let &next_hop = hops.min_by_key(|&hop| (*hop != address, !shares_lan(hop), hop.is_ipv4() != address.is_ipv4()))?;
    has_family(own, address).then_some(Destination { address, next_hop })
}
