//! One comparison with one classic route server, a page of prefixes at a time.

use std::collections::BTreeSet;

use ipnet::IpNet;
use ixward_bgp::{Attributes, Families, Family};
use ixward_proto::agent::{ComparisonSummary, Difference, DifferenceCount};
use ixward_ranking::Outcome;

use super::compare::{Kind, Sides};
use super::{Classic, Shadow};
use crate::outlet::marked;

const PAGE: usize = 256;
/// How many of a prefix's routes a difference shows for each side.
const SHOWN_ROUTES: usize = 8;

pub struct Walk<'a> {
    shadow: &'a Shadow,
    classic: &'a Classic,
    last: Option<IpNet>,
    incomplete: Option<&'static str>,
    equal: u64,
    counts: [u64; Kind::ALL.len()],
}

impl<'a> Walk<'a> {
    pub fn new(shadow: &'a Shadow, classic: &'a Classic) -> Self {
        Self { shadow, classic, last: None, incomplete: None, equal: 0, counts: Default::default() }
    }

    /// Compares the next prefixes, and gives those of their differences that are `wanted`. Nothing, at the end.
    pub fn next_page(&mut self, wanted: impl Fn(Kind) -> bool) -> Option<Vec<Difference>> {
        self.incomplete = self.incomplete.or_else(|| self.obstacle());
        let Shadow { member, tables, marked_families, .. } = self.shadow;
        let mut prefixes: BTreeSet<IpNet> = member.page(self.last, PAGE).into_iter().map(|entry| entry.0).collect();
        let encoding = {
            let table = &tables.lock()[self.classic.index];
            prefixes.extend(table.rib.prefixes(self.last).take(PAGE));
            table.encoding
        };
        let families = encoding.map_or(self.classic.families, |encoding| encoding.families);
        let add_path = encoding.map_or(Families::NONE, |encoding| encoding.add_path);
        // Past one page, either side may have prefixes that were not fetched.
        self.last = Some(*prefixes.iter().take(PAGE).next_back()?);

        let (own_asn, route_server_asn) = (member.record().asn, member.directory().route_server_asn());
        let mut differences = Vec::new();
        for prefix in prefixes.into_iter().take(PAGE).filter(|prefix| families.contains(Family::of(prefix))) {
            let otc = marked_families.contains(Family::of(&prefix)).then_some(route_server_asn);
            let held = member.explain(&prefix);
            let sides = Sides {
                classic: tables.lock()[self.classic.index].rib.paths(prefix).cloned().collect(),
                add_path: add_path.contains(Family::of(&prefix)),
                ranked: held.ranked.into_iter().map(|(route, why)| (marked(route.attributes, otc), why)).collect(),
                filtered: held.filtered.into_iter().map(|(route, why)| (route.attributes, why)).collect(),
            };
            let Some((kind, detail)) = sides.compare(own_asn, route_server_asn) else {
                self.equal += u64::from(sides.classic_has_route(own_asn));
                continue;
            };
            self.counts[kind as usize] += 1;
            differences.extend(wanted(kind).then(|| describe(prefix, kind, detail, &sides)));
        }
        Some(differences)
    }

    fn obstacle(&self) -> Option<&'static str> {
        let is_synchronised = *self.shadow.member.ready().borrow();
        let table = &self.shadow.tables.lock()[self.classic.index];
        if table.encoding.is_none() {
            Some("there is no session with the classic route server")
        } else if table.awaited != Families::NONE {
            Some("the classic route server is still sending its table")
        } else if !is_synchronised {
            Some("the agent is not synchronised with ixward's route servers")
        } else {
            None
        }
    }

    pub fn summary(&self) -> ComparisonSummary {
        let encoding = self.shadow.tables.lock()[self.classic.index].encoding;
        let count = |(kind, prefixes): (Kind, u64)| DifferenceCount {
            kind: kind.name().into(),
            intended: kind.is_intended(),
            prefixes,
        };
        ComparisonSummary {
            incomplete: self.incomplete.unwrap_or_default().into(),
            add_path: encoding.is_some_and(|encoding| encoding.add_path == encoding.families),
            equal: self.equal,
            counts: Kind::ALL.into_iter().zip(self.counts).map(count).collect(),
        }
    }
}

fn describe(prefix: IpNet, kind: Kind, detail: String, sides: &Sides) -> Difference {
    let line = |route: &Attributes| format!("{route:?}");
    let sent = sides.ranked.iter().filter(|(_, outcome)| matches!(outcome, Outcome::Ranked { .. }));
    Difference {
        prefix: prefix.to_string(),
        kind: kind.name().into(),
        intended: kind.is_intended(),
        detail,
        classic_routes: sides.classic.iter().take(SHOWN_ROUTES).map(line).collect(),
        ixward_routes: sent.take(SHOWN_ROUTES).map(|(route, _)| line(route)).collect(),
    }
}
