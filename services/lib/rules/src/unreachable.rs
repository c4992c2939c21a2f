//! Finding the rules that can never match.

use std::{collections::HashMap, fmt};

use ixward_packet::{Family, Fragment, protocol};
use smallvec::SmallVec;

use crate::{Contradiction, Function, Label, Prefix, Ranges, Rule, RuleSet, Shape};

/// The steps that the search may take at once, and how many more each rule earns. They keep its time linear.
const FIRST_STEPS: usize = 20_000_000;
const STEPS_FOR_EACH_RULE: usize = 200;

/// What [`RuleSet::unreachable`] found.
#[derive(Debug, Default)]
pub struct Findings {
    /// In the rules' order.
    pub rules: Vec<Unreachable>,
    /// How many rules overlap so many earlier ones that they were not compared with them all.
    pub unchecked: usize,
}

/// A rule that can never match.
#[derive(Debug, PartialEq, Eq)]
pub struct Unreachable {
    /// Which.
    pub rule: Label,
    /// Why.
    pub reason: Reason,
}

/// Why a rule can never match.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    /// No packet meets its conditions.
    #[error(transparent)]
    Contradiction(Contradiction),
    /// Only a forged packet has the ICMP of the other version of IP.
    #[error("its protocol is the ICMP of the other version of IP: write icmp for IPv4 and icmpv6 for IPv6")]
    OtherIcmp,
    /// An earlier rule takes all of its packets.
    #[error("{0} comes first and matches every packet that it would")]
    Covered(Label),
    /// One earlier rule takes its IPv4 packets, and another its IPv6 packets.
    #[error("{0} and {1} come first and match every packet that it would")]
    CoveredByFamily(Label, Label),
}

impl fmt::Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} can never match: {}", self.rule, self.reason)
    }
}

impl RuleSet {
    /// The rules that contradict themselves, or lie wholly within one earlier rule in each family.
    pub fn unreachable(&self) -> Findings {
        self.unreachable_behind(|_| true)
    }

    /// Likewise, if only the rules at some indices take every packet that meets their conditions.
    fn unreachable_behind(&self, takes_all: impl Fn(usize) -> bool) -> Findings {
        let mut findings = Findings::default();
        let mut earlier = [Family::V4, Family::V6].map(|family| (family, Index::new()));
        let mut steps = FIRST_STEPS;
        for (index, rule) in self.rules().iter().enumerate() {
            steps += STEPS_FOR_EACH_RULE;
            let [v4, v6] = earlier.each_mut().map(|(family, earlier)| {
                rule.shape(*family)
                    .map(|shape| earlier.cover_or_add(takes_all(index).then_some(index), shape, &mut steps))
            });
            findings.unchecked += usize::from(steps == 0);
            let reason = match (v4, v6) {
                (Err(Contradiction::Families), Err(why)) | (Err(why), Err(_)) => Reason::Contradiction(why),
                (Ok(Some(a)), Ok(Some(b))) if a != b => Reason::CoveredByFamily(self.label(a), self.label(b)),
                (Ok(Some(by)), Ok(Some(_)) | Err(_)) | (Err(_), Ok(Some(by))) => Reason::Covered(self.label(by)),
                _ if has_other_icmp(rule) => Reason::OtherIcmp,
                _ => continue,
            };
            findings.rules.push(Unreachable { rule: self.label(index), reason });
        }
        findings
    }
}

impl Function {
    /// As [`RuleSet::unreachable`]. A rule with `established` hides no other.
    pub fn unreachable(&self) -> Findings {
        self.conditions.unreachable_behind(|index| self.steps[index].established.is_none())
    }
}

fn has_other_icmp(rule: &Rule) -> bool {
    rule.source.or(rule.destination).is_some_and(|net| {
        let other = if net.addr().is_ipv4() { protocol::ICMPV6 } else { protocol::ICMP };
        rule.protocol == Some(u16::from(other).into())
    })
}

/// A trie with a level for each of the wide fields. A shape that covers another has, at every level, a prefix that
/// holds the other's, so a search follows only those.
struct Index {
    nodes: Vec<Node>,
    edges: HashMap<(usize, Prefix), usize>,
    /// Each with its rule's index.
    shapes: Vec<(usize, Shape)>,
}

#[derive(Default)]
struct Node {
    /// Of the prefixes that lead on from here.
    sizes: SmallVec<[u8; 8]>,
    /// Those that end here.
    shapes: SmallVec<[usize; 1]>,
}

impl Index {
    fn new() -> Self {
        Self { nodes: vec![Node::default()], edges: HashMap::new(), shapes: Vec::new() }
    }

    /// The index of a rule that covers `shape`. If there is none, one with an `index` is kept for later searches.
    fn cover_or_add(&mut self, index: Option<usize>, shape: Shape, steps: &mut usize) -> Option<usize> {
        let hull = |set: &Ranges| set.hull().map_or(Prefix::around(0, 16), |(low, high)| Prefix::spanning(low, high));
        let (ports, length) = ([&shape.source_port, &shape.destination_port].map(hull), hull(&shape.length));
        let path = [shape.source, shape.destination, ports[0], ports[1], length];
        let cover = self.search(0, &path, &shape, steps);
        if let (None, Some(index)) = (cover, index) {
            let end = path.into_iter().fold(0, |node, prefix| self.child(node, prefix));
            self.nodes[end].shapes.push(self.shapes.len());
            self.shapes.push((index, shape));
        }
        cover
    }

    fn child(&mut self, node: usize, prefix: Prefix) -> usize {
        *self.edges.entry((node, prefix)).or_insert_with(|| {
            if !self.nodes[node].sizes.contains(&prefix.free) {
                self.nodes[node].sizes.push(prefix.free);
            }
            self.nodes.push(Node::default());
            self.nodes.len() - 1
        })
    }

    fn search(&self, node: usize, path: &[Prefix], shape: &Shape, steps: &mut usize) -> Option<usize> {
        let Node { sizes, shapes } = &self.nodes[node];
        let Some((prefix, rest)) = path.split_first() else {
            let cost = sets(shape).iter().map(|set| set.bounds().len()).sum::<usize>() / 5;
            let mut affordable = shapes.iter().take_while(|_| spend(steps, cost)).map(|&at| &self.shapes[at]);
            return affordable.find(|(_, earlier)| covers(earlier, shape)).map(|&(index, _)| index);
        };
        for &free in sizes.iter().filter(|&&free| free >= prefix.free) {
            spend(steps, 2).then_some(())?;
            let child = self.edges.get(&(node, Prefix::around(prefix.bits, free)));
            if let Some(cover) = child.and_then(|&child| self.search(child, rest, shape, steps)) {
                return Some(cover);
            }
        }
        None
    }
}

fn spend(steps: &mut usize, cost: usize) -> bool {
    *steps = steps.saturating_sub(cost);
    *steps > 0
}

fn sets(shape: &Shape) -> [&Ranges; 5] {
    [&shape.source_port, &shape.destination_port, &shape.length, &shape.protocol, &shape.dscp]
}

/// The trie has compared the addresses.
fn covers(outer: &Shape, inner: &Shape) -> bool {
    let holds = |(outer, inner): (&Ranges, &Ranges)| inner.bounds().iter().all(|&(low, high)| outer.spans(low, high));
    let places = [Fragment::None, Fragment::First, Fragment::Later];
    outer.tcp_flags.set & !inner.tcp_flags.set == 0
        && outer.tcp_flags.clear & !inner.tcp_flags.clear == 0
        && places.into_iter().all(|place| outer.fragment.contains(place) || !inner.fragment.contains(place))
        && sets(outer).into_iter().zip(sets(inner)).all(holds)
}
