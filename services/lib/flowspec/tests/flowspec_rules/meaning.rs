//! The rules match what the flow does. The flow is evaluated straight from its bytes, and the rules on a parsed frame.

use ixward_bgp::Family;
use ixward_rules::{Action, RuleSet};
use rand::prelude::*;

use crate::wire::*;

/// Few enough that flows and packets meet, and with each field's edges.
const NUMBERS: [u64; 14] = [0, 1, 6, 17, 44, 58, 63, 80, 81, 255, 256, 1023, 65_535, 65_536];

#[derive(Debug)]
struct Packet {
    family: Family,
    /// The first byte of each address. The others are 0.
    addresses: [u8; 2],
    protocol: u8,
    /// Source and destination, or ICMP's type and code.
    ports: [u16; 2],
    flags: u8,
    length: u16,
    dscp: u8,
    dont_fragment: bool,
    has_offset: bool,
    has_more: bool,
}

impl Packet {
    fn random(family: Family, rng: &mut StdRng) -> Self {
        let protocol = *[1, 6, 6, 6, 17, 17, 47, 58].choose(rng).expect("a protocol");
        let greatest = if matches!(protocol, 1 | 58) { 255 } else { 65_535 };
        Self {
            family,
            addresses: [rng.random(), rng.random()],
            protocol,
            ports: [(); 2].map(|()| number(rng).saturating_add_signed(rng.random_range(-1..=1)).min(greatest) as u16),
            flags: rng.random(),
            length: *[79, 80, 81, 82, 255, 256, 257, 1023].choose(rng).expect("a length"),
            dscp: (number(rng) & 63) as u8,
            dont_fragment: family == Family::Ipv4 && rng.random(),
            has_offset: rng.random_ratio(1, 4),
            has_more: rng.random_ratio(1, 3),
        }
    }

    fn frame(&self) -> Vec<u8> {
        let mut frame = vec![0; 14 + usize::from(self.length)];
        let mut put = |at: usize, bytes: &[u8]| frame[at..at + bytes.len()].copy_from_slice(bytes);
        let ([destination, source], offset, more) =
            (self.addresses, u8::from(self.has_offset), u8::from(self.has_more));
        let transport = if self.family == Family::Ipv4 {
            put(12, &[8, 0, 0x45, self.dscp << 2]);
            put(16, &self.length.to_be_bytes());
            put(20, &[u8::from(self.dont_fragment) << 6 | more << 5 | offset, 0, 64, self.protocol]);
            put(26, &[source, 0, 0, 0, destination]);
            34
        } else {
            put(12, &[0x86, 0xdd, 0x60 | self.dscp >> 2, self.dscp << 6]);
            put(18, &(self.length - 40).to_be_bytes());
            put(20, &[44, 64, source]);
            put(38, &[destination]);
            put(54, &[self.protocol, 0, offset, more]);
            62
        };
        match self.protocol {
            1 | 58 => put(transport, &self.ports.map(|number| number as u8)),
            _ => put(transport, self.ports.map(u16::to_be_bytes).as_flattened()),
        }
        put(transport + 12, &[0x50, self.flags]);
        frame
    }

    /// The values that a component is compared with. It matches if any does.
    fn values(&self, kind: u8) -> Vec<u64> {
        let carries = |protocols: &[u8]| protocols.contains(&self.protocol) && !self.has_offset;
        let icmp = if self.family == Family::Ipv4 { 1 } else { 58 };
        let [source, destination] = self.ports.map(u64::from);
        match kind {
            3 => vec![self.protocol.into()],
            4 if carries(&[6, 17]) => vec![source, destination],
            5 if carries(&[6, 17]) => vec![destination],
            6 if carries(&[6, 17]) => vec![source],
            7 if carries(&[icmp]) => vec![source],
            8 if carries(&[icmp]) => vec![destination],
            9 if carries(&[6]) => vec![self.flags.into()],
            10 => vec![self.length.into()],
            11 => vec![self.dscp.into()],
            12 => {
                let (offset, more) = (self.has_offset, self.has_more);
                let bits = [offset && !more, !offset && more, offset, self.dont_fragment];
                vec![bits.into_iter().fold(0, |all, bit| all << 1 | u64::from(bit))]
            }
            _ => Vec::new(),
        }
    }

    fn meets(&self, flow: &[u8]) -> bool {
        let mut bytes = flow.iter().copied();
        while let Some(kind) = bytes.next() {
            let mut next = || bytes.next().expect("a whole flow");
            let holds = if kind <= 2 {
                let length = next();
                assert!(self.family == Family::Ipv4 || next() == 0);
                length == 0 || (next() ^ self.addresses[usize::from(kind) - 1]) >> (8 - length) == 0
            } else {
                let mut terms: Vec<(u8, u64)> = Vec::new();
                while terms.last().is_none_or(|(operator, _)| operator & 0x80 == 0) {
                    let operator = next();
                    terms
                        .push((operator, (0..1 << (operator >> 4 & 3)).fold(0, |all, _| all << 8 | u64::from(next()))));
                }
                self.values(kind).into_iter().any(|data| self.evaluate(kind, &terms, data))
            };
            if !holds {
                return false;
            }
        }
        true
    }

    fn evaluate(&self, kind: u8, terms: &[(u8, u64)], data: u64) -> bool {
        let (mut earlier, mut current) = (false, false);
        for (index, &(operator, value)) in terms.iter().enumerate() {
            let value = match (kind, self.family) {
                (11, _) => value & 0x3f,
                (12, Family::Ipv4) => value & 0x0f,
                (12, Family::Ipv6) => value & 0x0e,
                _ => value,
            };
            let bit = |bit: u8| operator & bit != 0;
            let holds = match kind {
                9 | 12 if bit(1) => bit(2) ^ (data & value == value),
                9 | 12 => bit(2) ^ (data & value != 0),
                _ => bit(4) && data < value || bit(2) && data > value || bit(1) && data == value,
            };
            if index > 0 && bit(0x40) {
                current &= holds;
            } else {
                (earlier, current) = (earlier || current, holds);
            }
        }
        earlier || current
    }
}

fn number(rng: &mut StdRng) -> u64 {
    *NUMBERS.choose(rng).expect("a number")
}

/// Reserved bits and the first AND bit are random too, since a reader must ignore them.
pub fn random_flow(family: Family, rng: &mut StdRng) -> Vec<u8> {
    let mut flow = Vec::new();
    for kind in 1..=12 {
        if kind != 1 && !rng.random_ratio(1, if matches!(kind, 7 | 8) { 12 } else { 4 }) {
            continue;
        }
        flow.push(kind);
        if kind <= 2 {
            let length = rng.random_range(0..3);
            flow.push(length);
            flow.extend((family == Family::Ipv6).then_some(0));
            flow.extend((length > 0).then(|| rng.random::<u8>()));
            continue;
        }
        for left in (0..rng.random_range(1..=4)).rev() {
            let (width, value) = match kind {
                9 => (rng.random_range(0..2), rng.random::<u64>() & rng.random::<u64>() & 0xf0ff),
                11 => (0, number(rng)),
                12 => (0, rng.random::<u64>() & *[0x06, 0x0f, 0xf6].choose(rng).expect("a mask")),
                _ if rng.random_ratio(1, 50) => (3, u64::MAX),
                _ => (rng.random_range(0..4), number(rng)),
            };
            flow.push(u8::from(left == 0) << 7 | width << 4 | rng.random::<u8>() & 0x4f);
            flow.extend(&value.to_be_bytes()[8 - (1 << width)..]);
        }
    }
    flow
}

#[test]
fn rules_match_the_packets_that_their_flow_does() {
    let mut rng = StdRng::seed_from_u64(8955);
    let (mut matched, mut missed, mut expanded) = (0, 0, 0);
    for family in [Family::Ipv4, Family::Ipv6].repeat(4000) {
        let flow = random_flow(family, &mut rng);
        let rules = match outcome(family, &flow, DISCARD) {
            Ok(wanted) => wanted.rules,
            Err(refused) if refused.reason.contains("no packet can") => Vec::new(),
            Err(refused) => {
                assert!(refused.name.contains(" fragment ") && refused.reason.contains("fragment"), "{refused:?}");
                continue;
            }
        };
        assert!(rules.iter().all(|rule| rule.action == Action::Drop));
        expanded += usize::from(rules.len() > 1);
        let rules = RuleSet::new(rules).expect("valid rules");
        for _ in 0..150 {
            let packet = Packet::random(family, &mut rng);
            let header = ixward_packet::parse(&packet.frame()).expect("a well-formed packet").header;
            let meets = packet.meets(&flow);
            assert_eq!(rules.first_match(&header).is_some(), meets, "{flow:02x?} {packet:?} {rules:?}");
            *if meets { &mut matched } else { &mut missed } += 1;
        }
    }
    assert!(matched > 50_000 && missed > 50_000 && expanded > 500, "{matched} {missed} {expanded}");
}

#[test]
fn flows_of_either_length_form_keep_their_last_term() {
    // A source of 2 to 4 bytes, and ports of 3 bytes each.
    for (size, source, ports) in [(239, "0200", 77), (240, "02080a", 77), (241, "02100a00", 77), (4001, "0200", 1331)] {
        let port = |index: u16| format!("{:02x} {:04x}", if index == ports { 0x91 } else { 0x11 }, 2 * index);
        let flow = hex(&format!("{TO_V4} {source} 05 {}", (1..=ports).map(port).collect::<String>()));
        assert_eq!(flow.len(), size);
        let wanted = outcome(Family::Ipv4, &flow, DISCARD).expect("a flow");
        let bounds: Vec<_> = (1..=ports).map(|index| (2 * index, 2 * index)).collect();
        assert_eq!(wanted.rules[0].destination_port.as_ref().map(|ports| ports.bounds()), Some(&bounds[..]));
        assert!(wanted.name.len() <= 320 && RuleSet::new(wanted.rules).is_ok());
    }
}

#[test]
fn common_flows_need_few_rules() {
    for (conditions, name, rules) in [
        ("038106 048119", "protocol =6 port =25", 2),
        ("040389458b911f90", "port >=137&<=139,=8080", 2),
        ("048135 068135", "port =53 source-port =53", 1),
        ("090102c210", "tcp-flags =syn&!ack", 1),
        ("098005", "tcp-flags fin+rst", 2),
        ("0c000200048008", "fragment is-fragment,first-fragment,last-fragment", 1),
    ] {
        let wanted = outcome(Family::Ipv4, &hex(&format!("{TO_V4} {conditions}")), DISCARD).expect("a flow");
        assert_eq!((wanted.name, wanted.rules.len()), (format!("destination 192.0.2.0/24 {name}"), rules));
    }
}
