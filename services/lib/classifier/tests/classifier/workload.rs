//! Five-tuple rule sets, and packets for them. The benchmarks use this file too.

use std::{error::Error, net::Ipv4Addr, ops::RangeInclusive};

use ipnet::{IpNet, Ipv4Net};
use ixward_packet::{Family, Header, protocol};
use ixward_rules::{Action, Prefix, Ranges, Rule, RuleSet};
use rand::{RngExt, rngs::StdRng};

/// The /20 that is under attack.
const VICTIM: Prefix = Prefix { bits: Ipv4Addr::new(198, 18, 0, 0).to_bits() as u128, free: 12 };

/// Destinations from /24 to /32 in one /20. Sources from /16 to /32, but one rule in ten has any source and a fixed
/// source port. TCP or UDP. Each port is any, one, or a range of up to 1,024.
pub fn ddos_rules(count: usize, rng: &mut StdRng) -> RuleSet {
    let rules = (0..count).map(|index| {
        let reflected = index % 10 == 9;
        Rule {
            source: (!reflected).then(|| network(rng.random(), rng.random_range(16..=32))),
            destination: Some(network(address_in(VICTIM, rng) as u32, rng.random_range(24..=32))),
            protocol: Some(u16::from(tcp_or_udp(rng)).into()),
            source_port: if reflected { Some(rng.random::<u16>().into()) } else { ports(rng) },
            destination_port: ports(rng),
            action: Action::Drop,
            ..Rule::default()
        }
    });
    RuleSet::new(rules.collect()).expect("the rules are within the limits")
}

/// A packet from anywhere to the victim of [`ddos_rules`].
pub fn to_victim(rng: &mut StdRng) -> Header {
    Header {
        source: rng.random::<u32>().into(),
        destination: address_in(VICTIM, rng),
        source_port: rng.random(),
        destination_port: rng.random(),
        protocol: tcp_or_udp(rng),
        length: 46,
        ..Header::default()
    }
}

/// An IPv4 packet within the five-tuple of a random rule. Some rule must be able to match.
pub fn matching(rules: &RuleSet, rng: &mut StdRng) -> Header {
    loop {
        let Ok(shape) = rules.rules()[rng.random_range(..rules.rules().len())].shape(Family::V4) else { continue };
        return Header {
            source: address_in(shape.source, rng),
            destination: address_in(shape.destination, rng),
            source_port: number_in(&shape.source_port, rng),
            destination_port: number_in(&shape.destination_port, rng),
            protocol: number_in(&shape.protocol, rng) as u8,
            length: 46,
            ..Header::default()
        };
    }
}

/// Reads the five-tuples of a ClassBench filter set. Its column of flags is left out, as DPDK's own test does.
pub fn classbench(text: &str) -> Result<RuleSet, Box<dyn Error + Send + Sync>> {
    let mut rules = Vec::new();
    for line in text.lines() {
        let words: Vec<_> = line.trim_start_matches('@').split_whitespace().collect();
        let [source, destination, a, ":", b, c, ":", d, protocol, ..] = words[..] else {
            return Err(format!("{line:?} is not a ClassBench filter").into());
        };
        let ports = |range: RangeInclusive<u16>| (range != (0..=u16::MAX)).then(|| range.into());
        let protocol = protocol.strip_suffix("/0xFF").map(|hex| u16::from_str_radix(hex.trim_start_matches("0x"), 16));
        rules.push(Rule {
            source: Some(source.parse::<IpNet>()?.trunc()),
            destination: Some(destination.parse::<IpNet>()?.trunc()),
            source_port: ports(a.parse()?..=b.parse()?),
            destination_port: ports(c.parse()?..=d.parse()?),
            protocol: protocol.transpose()?.map(Ranges::from),
            ..Rule::default()
        });
    }
    Ok(RuleSet::new(rules)?)
}

pub fn address_in(prefix: Prefix, rng: &mut StdRng) -> u128 {
    prefix.bits | rng.random::<u128>() & !prefix.mask()
}

pub fn number_in(set: &Ranges, rng: &mut StdRng) -> u16 {
    let (low, high) = set.bounds()[rng.random_range(..set.bounds().len())];
    rng.random_range(low..=high)
}

fn network(address: u32, length: u8) -> IpNet {
    Ipv4Net::new_assert(address.into(), length).trunc().into()
}

fn tcp_or_udp(rng: &mut StdRng) -> u8 {
    if rng.random() { protocol::TCP } else { protocol::UDP }
}

fn ports(rng: &mut StdRng) -> Option<Ranges> {
    let low: u16 = rng.random();
    match rng.random_range(0..3) {
        0 => None,
        1 => Some(low.into()),
        _ => Some((low..=low.saturating_add(rng.random_range(1..1024))).into()),
    }
}
