//! From a flow's conditions to rules that match the same packets.

use ipnet::IpNet;
use ixward_bgp::Family;
use ixward_rules::{Ranges, Rule};

use crate::bits;
use crate::flow::{Flow, Kind, Pattern, Value};

/// The most rules for one flow.
const MAX_EXPANSION: usize = 64;
/// The bits of a DSCP value that count (RFC 8955 4.2.2.11).
const DSCP: u16 = 0x3f;
/// The protocols that are never the upper layer of IPv6 (RFC 8956 3.3), though a later fragment may name them.
const EXTENSION_HEADERS: [u16; 6] = [0, 43, 44, 51, 60, 140];

impl Flow {
    /// The destination and the rules, which have no name or action yet; or why no rules would be exact.
    pub(crate) fn translate(&self) -> Result<(IpNet, Vec<Rule>), String> {
        let needs_transport = self.components.iter().any(|(kind, _)| (Kind::Port..=Kind::TcpFlags).contains(kind));
        let (mut rule, mut either_port, mut flags) = (Rule::default(), None, vec![None]);
        for (kind, value) in &self.components {
            let terms = match *value {
                Value::Terms(ref terms) => terms,
                Value::Pattern(Pattern { prefix, offset: 0 }) => {
                    *if *kind == Kind::Source { &mut rule.source } else { &mut rule.destination } = Some(prefix);
                    continue;
                }
                Value::Pattern(_) => return Err(format!("its {kind} has an offset, and the filter matches prefixes")),
            };
            let up_to = |greatest| Some(terms.numbers(greatest, u64::MAX));
            match kind {
                Kind::Protocol if self.family == Family::Ipv6 => rule.protocol = up_to(255).map(upper_layers),
                Kind::Protocol => rule.protocol = up_to(255),
                Kind::Port => either_port = up_to(u16::MAX),
                Kind::DestinationPort => rule.destination_port = up_to(u16::MAX),
                Kind::SourcePort => rule.source_port = up_to(u16::MAX),
                Kind::IcmpType => rule.icmp_type = up_to(255),
                Kind::IcmpCode => rule.icmp_code = up_to(255),
                Kind::TcpFlags => flags = bits::tcp_flags(terms)?.into_iter().map(Some).collect(),
                Kind::Length => rule.length = up_to(u16::MAX),
                Kind::Dscp => rule.dscp = Some(terms.numbers(DSCP, DSCP.into())),
                Kind::Fragment => rule.fragment = Some(bits::fragments(terms, self.family, needs_transport)?),
                Kind::FlowLabel => return Err("the filter does not read the flow label".into()),
                Kind::Destination | Kind::Source => unreachable!("an address is a pattern"),
            }
        }
        let destination = rule.destination.ok_or("it has no destination prefix")?;
        let by_port = match either_port {
            Some(ports) => at_either_end(rule, &ports),
            None => vec![rule],
        };
        let rules = by_port.iter().flat_map(|rule| flags.iter().map(|&tcp_flags| Rule { tcp_flags, ..rule.clone() }));
        let (family, _) = ixward_packet::Family::split(destination.addr());
        let can_match = |rule: &Rule| numbers(rule).all(|set| set.hull().is_some()) && rule.shape(family).is_ok();
        let rules: Vec<_> = rules.filter(can_match).collect();
        match rules.len() {
            0 => Err("no packet can meet its conditions".into()),
            1..=MAX_EXPANSION => Ok((destination, rules)),
            count => Err(format!("it needs {count} rules, and the limit for one flow is {MAX_EXPANSION}")),
        }
    }
}

/// A rule's sets of numbers.
pub fn numbers(rule: &Rule) -> impl Iterator<Item = &Ranges> {
    let Rule { protocol, source_port, destination_port, length, icmp_type, icmp_code, dscp, .. } = rule;
    [protocol, source_port, destination_port, length, icmp_type, icmp_code, dscp].into_iter().flatten()
}

fn upper_layers(protocols: Ranges) -> Ranges {
    let each = protocols.bounds().iter().flat_map(|&(low, high)| low..=high);
    Ranges::new(each.filter(|protocol| !EXTENSION_HEADERS.contains(protocol)).map(|protocol| protocol..=protocol))
}

/// `port` matches the source or the destination port (RFC 8955 4.2.2.4).
fn at_either_end(rule: Rule, ports: &Ranges) -> Vec<Rule> {
    let narrowed = |own: &Option<Ranges>| Some(own.as_ref().map_or(ports.clone(), |own| intersection(own, ports)));
    let by_source = Rule { source_port: narrowed(&rule.source_port), ..rule.clone() };
    let by_destination = Rule { destination_port: narrowed(&rule.destination_port), ..rule.clone() };
    if by_source == rule || by_destination == rule { vec![rule] } else { vec![by_source, by_destination] }
}

fn intersection(first: &Ranges, second: &Ranges) -> Ranges {
    let second = second.bounds();
    Ranges::new(first.bounds().iter().flat_map(|&(low, high)| {
        let from_first_overlap = &second[second.partition_point(|other| other.1 < low)..];
        let overlaps = from_first_overlap.iter().take_while(move |other| other.0 <= high);
        overlaps.map(move |other| low.max(other.0)..=high.min(other.1))
    }))
}
