//! The routes that a member has received, each with the reason for its place.

use std::ops::Bound;

use ipnet::IpNet;
use ixward_directory::Directory;
use ixward_proto::agent::{self as wire, View};
use ixward_ranking::{Outcome, Route};
use ixward_routes::agent::{Explanation, Steering};
use ixward_steering::Ignored;

use super::{attributes, cause, classic_port, member, pages::Listing, search::Search};
use crate::Member;

/// Routes examined under one lock.
const PAGE: usize = 256;
/// So many prefixes that cannot match take about as long as one route that may.
const SIFTED_FOR_A_ROUTE: usize = 8;

pub struct Received {
    pub member: Member,
    pub view: View,
    pub search: Search,
}

impl Listing for Received {
    type Entry = wire::Route;

    fn page(&self, from: Bound<IpNet>, within: impl Fn(&IpNet) -> bool) -> Option<(IpNet, Vec<wire::Route>)> {
        let (directory, page, last) = self.member.read(|agent| {
            let (mut page, mut last, mut work) = (Vec::new(), None, 0);
            let prefixes = agent.sift(from, self.view == View::Filtered, |route| self.search.matches_received(route));
            for (prefix, may_match) in prefixes.take_while(|(prefix, _)| within(prefix)) {
                if work >= PAGE * SIFTED_FOR_A_ROUTE {
                    break;
                }
                (last, work) = (Some(prefix), work + 1);
                if !may_match {
                    continue;
                }
                let explanation = agent.explain(&prefix);
                work += (explanation.ranked.len() + explanation.filtered.len()) * SIFTED_FOR_A_ROUTE;
                let describe = |found| steering(found, agent.directory());
                let steerings =
                    explanation.ranked.iter().map(|(route, _)| agent.steering(&prefix, route).map(describe));
                let steerings: Vec<_> = steerings.collect();
                page.push((prefix, explanation, steerings));
            }
            (agent.directory().clone(), page, last)
        });
        let mut entries = Vec::new();
        for (prefix, Explanation { ranked, filtered }, steerings) in page {
            for (place, ((route, outcome), steering)) in ranked.into_iter().zip(steerings).enumerate() {
                let rejected = matches!(outcome, Outcome::Rejected { .. });
                let best = place == 0 && !rejected;
                if self.selects(&route, best, rejected) {
                    let standing = wire::Route { steering: steering.filter(|_| !rejected), ..standing(outcome, best) };
                    entries.push(describe(&prefix, &route, &directory, standing));
                }
            }
            for (route, reason) in filtered.into_iter().filter(|(route, _)| self.selects(route, false, true)) {
                let standing = wire::Route { filtered: true, cause: Some(cause(reason)), ..Default::default() };
                entries.push(describe(&prefix, &route, &directory, standing));
            }
        }
        Some((last?, entries))
    }

    fn prefix(route: &wire::Route) -> &str {
        &route.prefix
    }
}

impl Received {
    fn selects(&self, route: &Route, best: bool, filtered: bool) -> bool {
        let in_view = match self.view {
            View::Unspecified => !filtered,
            View::Best => best,
            View::Filtered => filtered,
            View::All => true,
        };
        in_view && self.search.matches_received(route)
    }
}

fn standing(outcome: Outcome, best: bool) -> wire::Route {
    let cause = |name: &str, explanation| Some(wire::Cause { name: name.into(), explanation });
    match outcome {
        Outcome::Ranked { step, local_preference, rule } => wire::Route {
            best,
            cause: cause(step.name(), step.explain(best).into()),
            local_preference: Some(local_preference),
            rule: rule.as_deref().unwrap_or_default().into(),
            ..Default::default()
        },
        Outcome::Rejected { rule } => wire::Route {
            filtered: true,
            cause: cause("import-policy", format!("{rule} rejects it")),
            rule: rule.to_string(),
            ..Default::default()
        },
    }
}

fn steering(steering: Result<Steering, Ignored>, directory: &Directory) -> wire::RouteSteering {
    match steering {
        Ok(Steering { roster, next_hop }) => wire::RouteSteering {
            next_hop: next_hop.to_string(),
            ignored: None,
            prefix: roster.prefix.to_string(),
            instances: roster.instances.len() as u32,
            expires: roster.expires,
            splitbox: roster.is_for_splitbox(directory),
        },
        Err(reason) => wire::RouteSteering {
            ignored: Some(wire::Cause { name: reason.name().into(), explanation: reason.to_string() }),
            ..Default::default()
        },
    }
}

fn describe(prefix: &IpNet, route: &Route, directory: &Directory, standing: wire::Route) -> wire::Route {
    let announcer = directory.member(route.announcer).map(member);
    let port =
        if route.relayed { directory.classic_port_at(route.address).map(classic_port) } else { announcer.clone() };
    let name = port.map(|port| port.name).unwrap_or_default();
    wire::Route {
        prefix: prefix.to_string(),
        announcer,
        path_id: route.path_id,
        attributes: Some(attributes(&route.attributes)),
        stale: route.stale,
        neighbour: Some(wire::Member { asn: route.neighbour_asn, address: route.address.to_string(), name }),
        relayed: route.relayed,
        ..standing
    }
}
