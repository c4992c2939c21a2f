//! Five-tuple rule sets, and packets for them. The benchmarks use this file too.

use std::{error::Error, ops::RangeInclusive};

use ipnet::IpNet;
use ixward_packet::{Family, Header, protocol};
use ixward_rules::{Action, Prefix, Ranges, Rule, RuleSet};
use rand::{RngExt, rngs::StdRng};

/// The prefix that is under attack.
pub fn victim(family: Family) -> IpNet {
    let text = if family == Family::V4 { "198.18.0.0/20" } else { "2001:db8::/44" };
    text.parse().expect("both are prefixes")
}

/// Destinations from /24 to /32 in one /20. Sources from /16 to /32, but one rule in ten has any source and a fixed
/// source port. TCP or UDP. Each port is any, one, or a range of up to 1,024.
///
/// In IPv6, destinations are from /48 to /128 in one /44, and sources from /32 to /128.
pub fn ddos_rules(family: Family, count: usize, rng: &mut StdRng) -> RuleSet {
    let (sources, destinations) = if family == Family::V4 { (16..=32, 24..=32) } else { (32..=128, 48..=128) };
    let rules = (0..count).map(|index| {
        let (reflected, flow) = (index % 10 == 9, to_victim(family, rng));
        let mut around = |address, lengths| IpNet::new_assert(address, rng.random_range(lengths)).trunc();
        Rule {
            source: (!reflected).then(|| around(flow.source_address(), sources.clone())),
            destination: Some(around(flow.destination_address(), destinations.clone())),
            protocol: Some(u16::from(flow.protocol).into()),
            source_port: if reflected { Some(flow.source_port.into()) } else { ports(rng) },
            destination_port: ports(rng),
            action: Action::Drop,
            ..Rule::default()
        }
    });
    RuleSet::new(rules.collect()).expect("the rules are within the limits")
}

/// A packet from anywhere to the [`victim`].
pub fn to_victim(family: Family, rng: &mut StdRng) -> Header {
    let victim = victim(family);
    let (bits, width) = (Family::split(victim.addr()).1, victim.max_prefix_len());
    Header {
        family,
        source: address_in(Prefix { bits: 0, free: width }, rng),
        destination: address_in(Prefix { bits, free: width - victim.prefix_len() }, rng),
        source_port: rng.random(),
        destination_port: rng.random(),
        protocol: if rng.random() { protocol::TCP } else { protocol::UDP },
        length: 46,
        ..Header::default()
    }
}

/// A packet within the five-tuple of a random rule. Some rule must be able to match one of the family.
pub fn matching(family: Family, rules: &RuleSet, rng: &mut StdRng) -> Header {
    loop {
        let Ok(shape) = rules.rules()[rng.random_range(..rules.rules().len())].shape(family) else { continue };
        return Header {
            family,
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

fn ports(rng: &mut StdRng) -> Option<Ranges> {
    let low: u16 = rng.random();
    match rng.random_range(0..3) {
        0 => None,
        1 => Some(low.into()),
        _ => Some((low..=low.saturating_add(rng.random_range(1..1024))).into()),
    }
}
