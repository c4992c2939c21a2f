//! What each member is due, worked out in clear from `bgpdump`'s listing. It shares no code with the product.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::Read;
use std::net::IpAddr;
use std::path::Path;
use std::process::Command;

use ipnet::IpNet;

use crate::Tables;

const PEER_INDEX_TABLE: (usize, usize) = (13, 1);
const BGP4MP_MESSAGE_AS4: (usize, usize) = (16, 4);
const BOGONS: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3";
const TRANSIT_FREE: [u32; 14] = [174, 701, 1299, 2914, 3257, 3320, 3356, 5511, 6453, 6461, 6762, 6830, 7018, 12956];

struct Route {
    path: String,
    next_hop: IpAddr,
    communities: HashSet<String>,
}

#[derive(Default)]
struct Port {
    asn: u32,
    /// By prefix and path identifier.
    routes: BTreeMap<(IpNet, u32), Route>,
}

pub struct Exchange(BTreeMap<IpAddr, Port>);

impl Exchange {
    pub fn read(file: &Path) -> Self {
        let mut bytes = fs::read(file).unwrap();
        if bytes.starts_with(&[0x1f, 0x8b]) {
            flate2::read::MultiGzDecoder::new(&std::mem::take(&mut bytes)[..]).read_to_end(&mut bytes).unwrap();
        }
        let mut exchange = Self(BTreeMap::new());
        let last_dump = exchange.find_silent_peers(&bytes);

        let input = tempfile::NamedTempFile::new().unwrap();
        fs::write(&input, &bytes[last_dump..]).unwrap();
        let listing = Command::new("bgpdump").args(["-m", "-l", "-v"]).arg(input.path()).output();
        let listing = listing.expect("these tests need bgpdump");
        assert!(listing.status.success());
        String::from_utf8(listing.stdout).unwrap().lines().for_each(|line| exchange.read_line(line));
        exchange
    }

    /// `bgpdump` lists neither the peers without routes nor where a dump begins. Gives the offset of the last one.
    fn find_silent_peers(&mut self, file: &[u8]) -> usize {
        let number = |at: usize, size: usize| file[at..at + size].iter().fold(0, |sum, &b| sum << 8 | usize::from(b));
        let mut add = |at: usize, address_size: usize, asn: usize| {
            let address = match address_size {
                4 => IpAddr::from(*file[at..].first_chunk::<4>().unwrap()),
                _ => IpAddr::from(*file[at..].first_chunk::<16>().unwrap()),
            };
            if !address.is_unspecified() {
                self.0.entry(address).or_default().asn = asn as u32;
            }
        };
        let (mut record, mut last_dump) = (0, 0);
        while record < file.len() {
            let body = record + 12;
            match (number(record + 4, 2), number(record + 6, 2)) {
                PEER_INDEX_TABLE => {
                    last_dump = record;
                    let mut at = body + 8 + number(body + 4, 2);
                    for _ in 0..number(at - 2, 2) {
                        let address_size = if file[at] & 1 == 0 { 4 } else { 16 };
                        let asn_size = if file[at] & 2 == 0 { 2 } else { 4 };
                        add(at + 5, address_size, number(at + 5 + address_size, asn_size));
                        at += 5 + address_size + asn_size;
                    }
                }
                BGP4MP_MESSAGE_AS4 => add(body + 12, if file[body + 11] == 1 { 4 } else { 16 }, number(body, 4)),
                _ => {}
            }
            record = body + number(record + 8, 4);
        }
        last_dump
    }

    fn read_line(&mut self, line: &str) {
        let mut fields: Vec<_> = line.split('|').collect();
        let (kind, address, asn) = (fields[2], fields[3].parse::<IpAddr>().unwrap(), fields[4].parse().unwrap());
        if kind == "STATE" && address.is_unspecified() {
            return;
        }
        let port = self.0.entry(address).or_insert_with(|| Port { asn, ..Port::default() });
        if kind == "STATE" {
            return port.routes.retain(|_, _| fields[5] != "6");
        }
        let path_id = if fields[0].ends_with("_AP") { fields.remove(6).parse().unwrap() } else { 0 };
        let name = (fields[5].parse::<IpNet>().unwrap().trunc(), path_id);
        // RFC 7607: a path with AS 0 withdraws the route.
        if kind == "W" || fields[6].split(' ').any(|asn| asn == "0") {
            port.routes.remove(&name);
            return;
        }
        if port.asn == 23456 {
            port.asn = fields[6].split(' ').next().unwrap().parse().unwrap();
        }
        let communities = fields[11].split(' ').chain(fields[12].split(' ')).map(String::from).collect();
        port.routes.insert(name, Route { path: fields[6].into(), next_hop: fields[8].parse().unwrap(), communities });
    }

    pub fn routes(&self) -> usize {
        self.0.values().map(|port| port.routes.len()).sum()
    }

    /// Removes the routes that the default filters refuse, and counts them by reason. It knows only IPv4.
    pub fn filter(&mut self) -> BTreeMap<&'static str, usize> {
        let owners: BTreeMap<_, _> = self.0.iter().map(|(address, port)| (*address, port.asn)).collect();
        let mut refused = BTreeMap::new();
        for Port { asn, routes } in self.0.values_mut() {
            routes.retain(|(prefix, _), route| {
                let fault = route.fault(prefix, *asn, owners.get(&route.next_hop) == Some(asn));
                fault.inspect(|reason| *refused.entry(*reason).or_default() += 1).is_none()
            });
        }
        refused
    }

    pub fn due(&self, route_server: u32) -> Tables {
        let table = |(address, receiver): (&IpAddr, &Port)| {
            let mut lines = Vec::new();
            for (announcer, port) in self.0.iter().filter(|(announcer, _)| *announcer != address) {
                lines.extend(port.routes.iter().filter_map(|((prefix, _), route)| {
                    Some(format!("{prefix}|{announcer}|{}", route.path_towards(receiver.asn, route_server)?))
                }));
            }
            lines.sort();
            (address.to_string(), lines)
        };
        self.0.iter().map(table).collect()
    }
}

impl Route {
    fn fault(&self, prefix: &IpNet, member: u32, has_own_next_hop: bool) -> Option<&'static str> {
        let path: Vec<u32> = self.path.split(' ').filter_map(|asn| asn.parse().ok()).collect();
        let is_bogon = |asn: &u32| *asn == 23456 || (64496..131_072).contains(asn) || *asn >= 4_200_000_000;
        let faults = [
            ("bogon-prefix", BOGONS.split(' ').any(|bogon| bogon.parse::<IpNet>().unwrap().contains(prefix))),
            ("blackhole", prefix.prefix_len() > 24 && self.communities.contains("65535:666")),
            ("prefix-length", !(8..=24).contains(&prefix.prefix_len())),
            ("as-set", self.path.contains('{')),
            ("first-as", path.first() != Some(&member)),
            ("next-hop", !has_own_next_hop),
            ("path-length", path.len() > 32),
            ("bogon-asn", path.iter().any(is_bogon)),
            ("transit-free", path.iter().any(|asn| *asn != member && TRANSIT_FREE.contains(asn))),
        ];
        faults.into_iter().find_map(|(reason, found)| found.then_some(reason))
    }

    fn path_towards(&self, peer: u32, rs: u32) -> Option<String> {
        let has = |standard: String, large: String| [standard, large].iter().any(|one| self.communities.contains(one));
        let not_to_peer = has(format!("0:{peer}"), format!("{rs}:0:{peer}"));
        let to_peer = has(format!("{rs}:{peer}"), format!("{rs}:1:{peer}"));
        let to_nobody = has(format!("0:{rs}"), format!("{rs}:0:0"));
        if not_to_peer || to_nobody && !to_peer {
            return None;
        }
        let for_peer = (1..=3).find(|times| has(format!("6551{times}:{peer}"), format!("{rs}:10{times}:{peer}")));
        let for_all = || (1..=3).find(|times| has(format!("6550{times}:{rs}"), format!("{rs}:10{times}:0")));
        let first = self.path.split(' ').next()?;
        Some(format!("{first} ").repeat(for_peer.or_else(for_all).unwrap_or(0)) + &self.path)
    }
}
