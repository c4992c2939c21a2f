//! Random rules and headers from so few values that they often meet. The classifier's tests use this file too.

use ipnet::IpNet;
use ixward_packet::{Family, Fragment, Header};
use ixward_rules::{Action, Fragments, Ranges, Rule, RuleSet, Share, TcpFlags};
use rand::{RngExt, rngs::StdRng};

const PROTOCOLS: [u16; 6] = [6, 17, 1, 58, 47, 255];
const PORTS: [u16; 10] = [0, 1, 3, 8, 53, 255, 1024, 32767, 32768, 65535];
const LENGTHS: [u16; 6] = [40, 41, 64, 1280, 1500, 65535];
const CODE_POINTS: [u16; 4] = [0, 1, 46, 63];

/// Each condition is present with the chance `density`, or less for those that would often contradict others.
pub fn rules(count: usize, density: f64, rng: &mut StdRng) -> RuleSet {
    let rules = (0..count).map(|_| {
        let family = pick(&[Family::V4, Family::V6], rng);
        let net = |rng: &mut StdRng| {
            let host =
                IpNet::from(Header { family, source: address(family, rng), ..Header::default() }.source_address());
            IpNet::new(host.addr(), rng.random_range(0..=host.max_prefix_len())).unwrap().trunc()
        };
        let (rare, flags) = (density / 4.0, |rng: &mut StdRng| pick(&[0, 0, 2, 16, 0x81], rng));
        Rule {
            name: rng.random_bool(rare).then(|| "é".repeat(rng.random_range(0..=64))),
            source: rng.random_bool(density).then(|| net(rng)),
            destination: rng.random_bool(density).then(|| net(rng)),
            protocol: numbers(&PROTOCOLS, density, rng),
            source_port: numbers(&PORTS, density / 2.0, rng),
            destination_port: numbers(&PORTS, density / 2.0, rng),
            length: numbers(&LENGTHS, density / 2.0, rng),
            icmp_type: numbers(&PORTS[..6], rare / 2.0, rng),
            icmp_code: numbers(&PORTS[..6], rare / 2.0, rng),
            dscp: numbers(&CODE_POINTS, rare, rng),
            fragment: rng.random_bool(rare).then(|| Fragments {
                none: rng.random(),
                first: rng.random(),
                later: rng.random(),
            }),
            tcp_flags: rng.random_bool(rare).then(|| TcpFlags { set: flags(rng), clear: flags(rng) }),
            action: pick(&[Action::Pass, Action::Drop, Action::DropShare(Share::new(0.5).unwrap())], rng),
        }
    });
    RuleSet::new(rules.collect()).unwrap()
}

pub fn header(rng: &mut StdRng) -> Header {
    let family = pick(&[Family::V4, Family::V6], rng);
    let mut header = Header {
        family,
        source: address(family, rng),
        destination: address(family, rng),
        protocol: pick(&PROTOCOLS, rng) as u8,
        length: pick(&LENGTHS, rng),
        dscp: pick(&CODE_POINTS, rng) as u8,
        fragment: pick(&[Fragment::None, Fragment::None, Fragment::First, Fragment::Later], rng),
        ..Header::default()
    };
    let ports = match header.protocol {
        _ if header.fragment == Fragment::Later => return header,
        6 | 17 => &PORTS[..],
        protocol if protocol == family.icmp() => &PORTS[..6],
        _ => return header,
    };
    (header.source_port, header.destination_port) = (pick(ports, rng), pick(ports, rng));
    header.tcp_flags = if header.protocol == 6 { rng.random() } else { 0 };
    header
}

fn address(family: Family, rng: &mut StdRng) -> u128 {
    let bits = if family == Family::V4 { [0, 7, 15, 16, 31] } else { [0, 40, 63, 64, 127] };
    bits.into_iter().map(|bit| u128::from(rng.random::<bool>()) << bit).sum()
}

fn numbers(values: &[u16], chance: f64, rng: &mut StdRng) -> Option<Ranges> {
    let count = rng.random_bool(chance).then(|| pick(&[1, 1, 1, 2, 6], rng))?;
    Some(Ranges::new((0..count).map(|_| {
        let one = pick(values, rng);
        let other = if rng.random_bool(0.2) { pick(values, rng) } else { one };
        one.min(other)..=one.max(other)
    })))
}

fn pick<T: Copy>(values: &[T], rng: &mut StdRng) -> T {
    values[rng.random_range(..values.len())]
}
