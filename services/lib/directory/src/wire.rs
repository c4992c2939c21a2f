//! The directory as `ixward.directory.v1.Directory`.

use std::net::IpAddr;

use ixward_proto::directory as proto;
use prost::{Message, bytes::Bytes};

use crate::{Directory, Enrolment, Error, PublicKey, Roster, Server, Side};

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
    });
    let message = proto::Directory {
        version: directory.version(),
        expires: directory.expiry_seconds(),
        route_server_asn: directory.route_server_asn(),
        server_a,
        server_b,
        width: directory.width(),
        members: members.collect(),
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
    };
    Directory::new(message.version, message.expires, message.width, roster, positions)
}

fn decode_server(server: Option<proto::Server>) -> Result<Server, Error> {
    let server = server.ok_or_else(|| malformed("a route server is missing"))?;
    Ok(Server { key: decode_key(&server.key)?, endpoint: server.endpoint })
}

fn decode_member(member: proto::Member) -> Result<Enrolment, Error> {
    let addresses = member.addresses.iter().map(|bytes| decode_address(bytes)).collect::<Result<_, _>>()?;
    Ok(Enrolment { asn: member.asn, name: member.name, key: decode_key(&member.key)?, addresses })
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
