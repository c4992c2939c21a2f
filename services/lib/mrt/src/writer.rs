//! Writing a table as TABLE_DUMP_V2 records (RFC 6396 4.3, RFC 8050 4).

use std::{
    collections::{HashMap, HashSet},
    io::{self, Write},
    net::{IpAddr, Ipv4Addr},
};

use bgpkit_parser::models::{EntryType, TableDumpV2Type};
use ipnet::IpNet;
use ixward_bgp::{Attributes, Family, RibEntry};

use crate::{Error, MAX_PEERS, Peer};

const VIEW_NAME: &str = "ixward";
/// The bits of a peer's type.
const IPV6_ADDRESS: u8 = 1;
const WIDE_ASN: u8 = 2;

/// One of a prefix's routes.
pub struct Path {
    /// The neighbour that it leads to.
    pub peer: Peer,
    /// It is written only where a peer has several paths to the prefix.
    pub id: u32,
    /// All that it carries.
    pub attributes: Attributes,
}

/// A table dump that is being put together. It is kept in memory, because the index of its peers has to come first.
pub struct Dump {
    time: u32,
    peers: Vec<Peer>,
    indexes: HashMap<Peer, u16>,
    sequence: u32,
    records: Vec<u8>,
}

impl Dump {
    /// An empty dump whose records and routes all bear this Unix time.
    pub fn new(time: u32) -> Self {
        Self { time, peers: Vec::new(), indexes: HashMap::new(), sequence: 0, records: Vec::new() }
    }

    /// Adds a prefix with all its paths. It gets an ADD-PATH record only if it needs one, since older tools skip those.
    pub fn add(&mut self, prefix: IpNet, paths: &[Path]) -> Result<(), Error> {
        use TableDumpV2Type::*;
        let family = Family::of(&prefix);
        let add_path = paths.iter().map(|path| path.peer).collect::<HashSet<_>>().len() < paths.len();
        let subtype = match (family, add_path) {
            (Family::Ipv4, false) => RibIpv4Unicast,
            (Family::Ipv6, false) => RibIpv6Unicast,
            (Family::Ipv4, true) => RibIpv4UnicastAddPath,
            (Family::Ipv6, true) => RibIpv6UnicastAddPath,
        };
        let mut named = HashSet::new();
        for paths in paths.chunks(u16::MAX.into()) {
            let mut body = Vec::from(self.sequence.to_be_bytes());
            body.push(prefix.prefix_len());
            body.extend(&octets(prefix.network())[..prefix.prefix_len().div_ceil(8).into()]);
            body.extend((paths.len() as u16).to_be_bytes());
            for &Path { peer, mut id, ref attributes } in paths {
                body.extend(self.index(peer)?.to_be_bytes());
                body.extend(self.time.to_be_bytes());
                if add_path {
                    // A reader would take a repeated identifier as a replacement.
                    while !named.insert((peer, id)) {
                        id = id.wrapping_add(1);
                    }
                    body.extend(id.to_be_bytes());
                }
                let attributes = RibEntry::encode(attributes, family);
                body.extend((attributes.len() as u16).to_be_bytes());
                body.extend(attributes);
            }
            write_record(self.time, subtype, &body, &mut self.records)?;
            self.sequence += 1;
        }
        Ok(())
    }

    /// Writes the file.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        // No BGP identifiers are known. An IPv4 peer's address stands for its own.
        let mut index = Vec::from(Ipv4Addr::UNSPECIFIED.octets());
        index.extend((VIEW_NAME.len() as u16).to_be_bytes());
        index.extend(VIEW_NAME.bytes());
        index.extend((self.peers.len() as u16).to_be_bytes());
        for &Peer { address, asn } in &self.peers {
            let (kind, id) = match address {
                IpAddr::V4(address) => (WIDE_ASN, address),
                IpAddr::V6(_) => (WIDE_ASN | IPV6_ADDRESS, Ipv4Addr::UNSPECIFIED),
            };
            index.extend([&[kind][..], &id.octets(), &octets(address), &asn.to_be_bytes()].concat());
        }
        write_record(self.time, TableDumpV2Type::PeerIndexTable, &index, &mut out)?;
        out.write_all(&self.records)?;
        out.flush()
    }

    fn index(&mut self, peer: Peer) -> Result<u16, Error> {
        if let Some(index) = self.indexes.get(&peer) {
            return Ok(*index);
        }
        if self.peers.len() == MAX_PEERS {
            return Err(Error::TooManyPeers);
        }
        let index = self.peers.len() as u16;
        self.peers.push(peer);
        self.indexes.insert(peer, index);
        Ok(index)
    }
}

fn write_record(time: u32, subtype: TableDumpV2Type, body: &[u8], out: &mut impl Write) -> io::Result<()> {
    out.write_all(&time.to_be_bytes())?;
    out.write_all([EntryType::TABLE_DUMP_V2 as u16, subtype as u16].map(u16::to_be_bytes).as_flattened())?;
    out.write_all(&(body.len() as u32).to_be_bytes())?;
    out.write_all(body)
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}
