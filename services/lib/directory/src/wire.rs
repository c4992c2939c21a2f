//! The directory as `ixward.directory.v1.Directory`.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use ixward_proto::{directory as proto, registry};
use prost::{Message, bytes::Bytes};

use crate::{
    Authorisation, ClassicPort, Directory, Enrolment, Error, FilterFleet, FilterHost, Mac, PrefixRange, PublicKey,
    Roster, Server, ServerPair, SplitboxHost, SplitboxRole, SurelinkEndpoint,
};

const TOO_LONG: &str = "a prefix is longer than its address";

pub(crate) fn encode(directory: &Directory) -> Bytes {
    let mut pairs = directory.pairs().iter().map(encode_pair).peekable();
    let proto::ServerPair { server_a, server_b, .. } = pairs.next_if(|pair| pair.id == 0).unwrap_or_default();
    let members = directory.members().iter().map(|member| proto::Member {
        position: member.position,
        asn: member.asn,
        name: member.name.clone(),
        key: encode_key(&member.key),
        addresses: member.addresses.iter().map(encode_address).collect(),
        macs: member.macs.iter().map(|mac| Bytes::copy_from_slice(&mac.0)).collect(),
        gateway: member.gateway,
        surelink_endpoints: member.surelink_endpoints.iter().map(Into::into).collect(),
    });
    let classic_ports = directory.classic_ports().iter().map(|port| proto::ClassicPort {
        asn: port.asn,
        name: port.name.clone(),
        addresses: port.addresses.iter().map(encode_address).collect(),
    });
    let encode_lan =
        |lan: &IpNet| proto::Network { address: encode_address(&lan.addr()), length: lan.prefix_len().into() };
    let message = proto::Directory {
        version: directory.version(),
        expires: directory.expiry_seconds(),
        route_server_asn: directory.route_server_asn(),
        server_a,
        server_b,
        width: directory.width(),
        members: members.collect(),
        authorisations: directory.authorisations().iter().map(encode_authorisation).collect(),
        pairs: pairs.collect(),
        classic_ports: classic_ports.collect(),
        peering_lans: directory.peering_lans().iter().map(encode_lan).collect(),
        blackhole_next_hops: directory.blackhole_next_hops().iter().map(encode_address).collect(),
        filter_fleet: directory.filter_fleet().map(Into::into),
        splitbox_entries: directory.splitbox_entries().iter().map(Into::into).collect(),
        splitbox_processors: directory.splitbox_processors().iter().map(Into::into).collect(),
    };
    message.encode_to_vec().into()
}

pub(crate) fn decode(bytes: Bytes) -> Result<Directory, Error> {
    let message = proto::Directory::decode(bytes).map_err(malformed)?;
    let positions = message.members.iter().map(|member| member.position).collect();
    let first = proto::ServerPair { id: 0, server_a: message.server_a, server_b: message.server_b };
    let pairs = (first != proto::ServerPair::default()).then_some(first).into_iter().chain(message.pairs);
    let peering_lans = message.peering_lans.iter().map(|lan| decode_prefix(&lan.address, lan.length));
    let roster = Roster {
        route_server_asn: message.route_server_asn,
        pairs: pairs.map(decode_pair).collect::<Result<_, _>>()?,
        classic_ports: message.classic_ports.into_iter().map(decode_classic_port).collect::<Result<_, _>>()?,
        peering_lans: peering_lans.collect::<Result<_, _>>()?,
        blackhole_next_hops: decode_addresses(&message.blackhole_next_hops)?,
        filter_fleet: message.filter_fleet.map(FilterFleet::try_from).transpose()?,
        splitbox_entries: decode_all(message.splitbox_entries)?,
        splitbox_processors: decode_all(message.splitbox_processors)?,
        members: message.members.into_iter().map(decode_member).collect::<Result<_, _>>()?,
        authorisations: message.authorisations.into_iter().map(decode_authorisation).collect::<Result<_, _>>()?,
    };
    Directory::new(message.version, message.expires, message.width, roster, positions)
}

fn encode_pair(pair: &ServerPair) -> proto::ServerPair {
    let [server_a, server_b] = pair.servers.each_ref().map(encode_server);
    proto::ServerPair { id: pair.id, server_a, server_b }
}

fn decode_pair(pair: proto::ServerPair) -> Result<ServerPair, Error> {
    Ok(ServerPair { id: pair.id, servers: [decode_server(pair.server_a)?, decode_server(pair.server_b)?] })
}

impl From<&FilterFleet> for proto::FilterFleet {
    fn from(fleet: &FilterFleet) -> Self {
        let hosts = fleet.hosts.iter().map(|host| proto::FilterHost {
            server: encode_server(&host.server),
            addresses: host.addresses.iter().map(encode_address).collect(),
        });
        Self { placement: encode_server(&fleet.placement), hosts: hosts.collect() }
    }
}

impl TryFrom<proto::FilterFleet> for FilterFleet {
    type Error = Error;

    fn try_from(fleet: proto::FilterFleet) -> Result<Self, Error> {
        let hosts = fleet.hosts.into_iter().map(|host| {
            Ok(FilterHost { server: decode_server(host.server)?, addresses: decode_addresses(&host.addresses)? })
        });
        Ok(Self { placement: decode_server(fleet.placement)?, hosts: hosts.collect::<Result<_, Error>>()? })
    }
}

impl From<SplitboxRole> for registry::SplitboxRole {
    fn from(role: SplitboxRole) -> Self {
        match role {
            SplitboxRole::Entry => Self::Entry,
            SplitboxRole::Processor => Self::Processor,
        }
    }
}

impl From<&SplitboxHost> for proto::SplitboxHost {
    fn from(host: &SplitboxHost) -> Self {
        Self { server: encode_server(&host.server), addresses: host.addresses.iter().map(encode_address).collect() }
    }
}

impl TryFrom<proto::SplitboxHost> for SplitboxHost {
    type Error = Error;

    fn try_from(host: proto::SplitboxHost) -> Result<Self, Error> {
        Ok(Self { server: decode_server(host.server)?, addresses: decode_addresses(&host.addresses)? })
    }
}

impl From<&SurelinkEndpoint> for proto::SurelinkEndpoint {
    fn from(SurelinkEndpoint { network, address }: &SurelinkEndpoint) -> Self {
        Self { network: network.clone(), address: encode_address(&address.ip()), port: address.port().into() }
    }
}

impl TryFrom<proto::SurelinkEndpoint> for SurelinkEndpoint {
    type Error = Error;

    fn try_from(endpoint: proto::SurelinkEndpoint) -> Result<Self, Error> {
        let port = endpoint.port.try_into().map_err(|_| malformed("a UDP port is above 65535"))?;
        Ok(Self { network: endpoint.network, address: SocketAddr::new(decode_address(&endpoint.address)?, port) })
    }
}

fn decode_all<M, T: TryFrom<M, Error = Error>>(messages: Vec<M>) -> Result<Vec<T>, Error> {
    messages.into_iter().map(T::try_from).collect()
}

fn encode_server(Server { key, endpoint }: &Server) -> Option<proto::Server> {
    Some(proto::Server { key: encode_key(key), endpoint: endpoint.clone() })
}

fn decode_server(server: Option<proto::Server>) -> Result<Server, Error> {
    let server = server.ok_or_else(|| malformed("a server is missing"))?;
    Ok(Server { key: decode_key(&server.key)?, endpoint: server.endpoint })
}

fn decode_member(member: proto::Member) -> Result<Enrolment, Error> {
    let addresses = decode_addresses(&member.addresses)?;
    let macs = member.macs.iter().map(|bytes| bytes.as_ref().try_into().map(Mac)).collect::<Result<_, _>>();
    let macs = macs.map_err(|_| malformed("a MAC address does not have 6 bytes"))?;
    Ok(Enrolment {
        asn: member.asn,
        name: member.name,
        key: decode_key(&member.key)?,
        addresses,
        macs,
        gateway: member.gateway,
        surelink_endpoints: decode_all(member.surelink_endpoints)?,
    })
}

fn decode_classic_port(port: proto::ClassicPort) -> Result<ClassicPort, Error> {
    Ok(ClassicPort { asn: port.asn, name: port.name, addresses: decode_addresses(&port.addresses)? })
}

fn encode_authorisation(
    Authorisation { asn, prefixes, origins, max_prefixes, one_sided }: &Authorisation,
) -> proto::Authorisation {
    let prefixes = prefixes.iter().map(|range| proto::PrefixRange {
        address: encode_address(&range.prefix.addr()),
        length: range.prefix.prefix_len().into(),
        min_length: range.min_length.into(),
        max_length: range.max_length.into(),
    });
    let [max_prefixes_ipv4, max_prefixes_ipv6] = *max_prefixes;
    proto::Authorisation {
        asn: *asn,
        prefixes: prefixes.collect(),
        origins: origins.clone(),
        max_prefixes_ipv4,
        max_prefixes_ipv6,
        one_sided_ipv4: one_sided[0],
        one_sided_ipv6: one_sided[1],
    }
}

fn decode_authorisation(message: proto::Authorisation) -> Result<Authorisation, Error> {
    let prefixes = message.prefixes.iter().map(decode_range).collect::<Result<_, _>>()?;
    let max_prefixes = [message.max_prefixes_ipv4, message.max_prefixes_ipv6];
    let one_sided = [message.one_sided_ipv4, message.one_sided_ipv6];
    Ok(Authorisation { asn: message.asn, prefixes, origins: message.origins, max_prefixes, one_sided })
}

fn decode_range(range: &proto::PrefixRange) -> Result<PrefixRange, Error> {
    let prefix = decode_prefix(&range.address, range.length)?;
    Ok(PrefixRange {
        prefix,
        min_length: decode_length(range.min_length)?,
        max_length: decode_length(range.max_length)?,
    })
}

fn decode_prefix(address: &[u8], length: u32) -> Result<IpNet, Error> {
    IpNet::new(decode_address(address)?, decode_length(length)?).map_err(|_| malformed(TOO_LONG))
}

fn decode_length(bits: u32) -> Result<u8, Error> {
    bits.try_into().map_err(|_| malformed(TOO_LONG))
}

pub(crate) fn encode_key(key: &PublicKey) -> Bytes {
    Bytes::copy_from_slice(key.as_bytes())
}

pub(crate) fn decode_key(bytes: &[u8]) -> Result<PublicKey, Error> {
    bytes.try_into().map_err(|_| malformed("a key does not have 32 bytes"))
}

fn encode_address(address: &IpAddr) -> Bytes {
    match address {
        IpAddr::V4(address) => Bytes::copy_from_slice(&address.octets()),
        IpAddr::V6(address) => Bytes::copy_from_slice(&address.octets()),
    }
}

fn decode_addresses(list: &[Bytes]) -> Result<Vec<IpAddr>, Error> {
    list.iter().map(|bytes| decode_address(bytes)).collect()
}

fn decode_address(bytes: &[u8]) -> Result<IpAddr, Error> {
    <[u8; 4]>::try_from(bytes)
        .map(IpAddr::from)
        .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
        .map_err(|_| malformed("an address has neither 4 nor 16 bytes"))
}

pub(crate) fn malformed(reason: impl ToString) -> Error {
    Error::Malformed(reason.to_string())
}
