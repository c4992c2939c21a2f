//! The directory as `ixward.directory.v1.Directory`.

use std::net::IpAddr;

use ipnet::IpNet;
use ixward_proto::directory as proto;
use prost::{Message, bytes::Bytes};

use crate::{Authorisation, Directory, Enrolment, Error, Mac, PrefixRange, PublicKey, Roster, Server, Side};

pub(crate) fn encode(directory: &Directory) -> Bytes {
    let [server_a, server_b] = Side::BOTH.map(|side| {
        let Server { key, endpoint } = directory.server(side);
        Some(proto::Server { key: encode_key(key), endpoint: endpoint.clone() })
    });
    let members = directory.members().iter().map(|member| proto::Member {
        position: member.position,
        asn: member.asn,
        name: member.name.clone(),
        key: encode_key(&member.key),
        addresses: member.addresses.iter().map(encode_address).collect(),
        macs: member.macs.iter().map(|mac| Bytes::copy_from_slice(&mac.0)).collect(),
    });
    let message = proto::Directory {
        version: directory.version(),
        expires: directory.expiry_seconds(),
        route_server_asn: directory.route_server_asn(),
        server_a,
        server_b,
        width: directory.width(),
        members: members.collect(),
        authorisations: directory.authorisations().iter().map(encode_authorisation).collect(),
    };
    message.encode_to_vec().into()
}

pub(crate) fn decode(bytes: Bytes) -> Result<Directory, Error> {
    let message = proto::Directory::decode(bytes).map_err(malformed)?;
    let positions = message.members.iter().map(|member| member.position).collect();
    let roster = Roster {
        route_server_asn: message.route_server_asn,
        servers: [decode_server(message.server_a)?, decode_server(message.server_b)?],
        members: message.members.into_iter().map(decode_member).collect::<Result<_, _>>()?,
        authorisations: message.authorisations.into_iter().map(decode_authorisation).collect::<Result<_, _>>()?,
    };
    Directory::new(message.version, message.expires, message.width, roster, positions)
}

fn decode_server(server: Option<proto::Server>) -> Result<Server, Error> {
    let server = server.ok_or_else(|| malformed("a route server is missing"))?;
    Ok(Server { key: decode_key(&server.key)?, endpoint: server.endpoint })
}

fn decode_member(member: proto::Member) -> Result<Enrolment, Error> {
    let addresses = member.addresses.iter().map(|bytes| decode_address(bytes)).collect::<Result<_, _>>()?;
    let macs = member.macs.iter().map(|bytes| bytes.as_ref().try_into().map(Mac)).collect::<Result<_, _>>();
    let macs = macs.map_err(|_| malformed("a MAC address does not have 6 bytes"))?;
    Ok(Enrolment { asn: member.asn, name: member.name, key: decode_key(&member.key)?, addresses, macs })
}

fn encode_authorisation(Authorisation { asn, prefixes, origins }: &Authorisation) -> proto::Authorisation {
    let prefixes = prefixes.iter().map(|range| proto::PrefixRange {
        address: encode_address(&range.prefix.addr()),
        length: range.prefix.prefix_len().into(),
        min_length: range.min_length.into(),
        max_length: range.max_length.into(),
    });
    proto::Authorisation { asn: *asn, prefixes: prefixes.collect(), origins: origins.clone() }
}

fn decode_authorisation(message: proto::Authorisation) -> Result<Authorisation, Error> {
    let prefixes = message.prefixes.iter().map(decode_range).collect::<Result<_, _>>()?;
    Ok(Authorisation { asn: message.asn, prefixes, origins: message.origins })
}

fn decode_range(range: &proto::PrefixRange) -> Result<PrefixRange, Error> {
    let too_long = || malformed("a prefix is longer than its address");
    let length = |bits| u8::try_from(bits).map_err(|_| too_long());
    let prefix = IpNet::new(decode_address(&range.address)?, length(range.length)?).map_err(|_| too_long())?;
    Ok(PrefixRange { prefix, min_length: length(range.min_length)?, max_length: length(range.max_length)? })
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

fn decode_address(bytes: &[u8]) -> Result<IpAddr, Error> {
    <[u8; 4]>::try_from(bytes)
        .map(IpAddr::from)
        .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
        .map_err(|_| malformed("an address has neither 4 nor 16 bytes"))
}

pub(crate) fn malformed(reason: impl ToString) -> Error {
    Error::Malformed(reason.to_string())
}
