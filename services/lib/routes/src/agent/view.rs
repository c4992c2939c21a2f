//! The member's table: the routes that it has opened, filtered and ranked.
//!
//! The table keeps every route as it was opened. Filters and policy apply on each read, so a change to either, to the
//! directory or to the ASPA records needs no route to be sent again.

use std::{collections::HashMap, ops::Bound};

use ipnet::IpNet;
use ixward_bgp::Attributes;
use ixward_directory::{Directory, Member, Position};
use ixward_ranking::{ImportPolicy, Outcome, Ranker, Route};
use ixward_vetting::{Reason, as_delivered};

use super::{Agent, rib::Opened};

/// SELECT-BEST's pick from each sorted set of tied announcers.
pub type Choices = HashMap<Vec<Position>, Position>;

/// Every route held for a prefix, and what became of it.
pub struct Explanation {
    /// Best first, and then those that the import policy rejects.
    pub ranked: Vec<(Route, Outcome)>,
    /// Those that an import filter refuses.
    pub filtered: Vec<(Route, Reason)>,
}

impl Agent {
    /// The usable routes for a prefix, best first.
    pub fn routes(&self, prefix: &IpNet) -> Vec<Route> {
        self.ranked(prefix, self.rib.routes(prefix))
    }

    /// The usable routes, in prefix order and then best first.
    pub fn table(&self, from: Bound<IpNet>) -> impl Iterator<Item = (IpNet, Vec<Route>)> {
        let ranked = self.rib.range(from).map(|(prefix, held)| (prefix, self.ranked(&prefix, held)));
        ranked.filter(|(_, routes)| !routes.is_empty())
    }

    /// The prefixes for which a route is held, usable or not, in order.
    pub fn held_prefixes(&self, from: Bound<IpNet>) -> impl Iterator<Item = IpNet> {
        self.rib.prefixes(from)
    }

    /// As [`Agent::held_prefixes`], each with whether it may have a route that is `wanted`, and refused if that is
    /// asked for. It ranks nothing, so a search can spare most prefixes the cost of [`Agent::explain`].
    pub fn sift(
        &self,
        from: Bound<IpNet>,
        refused: bool,
        wanted: impl Fn(&Route) -> bool,
    ) -> impl Iterator<Item = (IpNet, bool)> {
        self.rib.copies(from).map(move |(prefix, mut copies)| {
            let may_match = copies.any(|copy| {
                let Some(member) = self.directory.member(copy.announcer) else { return false };
                let route = self.delivered(&prefix, member, &copy);
                // A roster may yet change its next hop.
                (wanted(&route) || self.steering(&prefix, &route).is_some())
                    && (!refused
                        || self.import_policy.rejects(&prefix, &route)
                        || self.check(&prefix, member, &copy).is_err())
            });
            (prefix, may_match)
        })
    }

    /// Every route held for a prefix, with the reason for its place.
    pub fn explain(&self, prefix: &IpNet) -> Explanation {
        let mut filtered = Vec::new();
        let accepted = self.vet(prefix, self.rib.routes(prefix), |route, reason| filtered.push((route, reason)));
        let mut ranked = self.with_ranker(|ranker| ranker.explain(prefix, accepted));
        let usable = ranked.iter_mut().filter(|(_, outcome)| matches!(outcome, Outcome::Ranked { .. }));
        usable.for_each(|(route, _)| self.follow_roster(prefix, route));
        Explanation { ranked, filtered }
    }

    /// The announcers among which SELECT-BEST may choose for a prefix.
    pub fn tied(&self, prefix: &IpNet) -> Vec<Position> {
        self.with_ranker(|ranker| ranker.tied(prefix, self.vet(prefix, self.rib.routes(prefix), |_, _| {})))
    }

    fn ranked(&self, prefix: &IpNet, held: Vec<Opened>) -> Vec<Route> {
        let mut routes = self.with_ranker(|ranker| ranker.rank(prefix, self.vet(prefix, held, |_, _| {})));
        routes.iter_mut().for_each(|route| self.follow_roster(prefix, route));
        routes
    }

    fn with_ranker<T>(&self, rank: impl FnOnce(Ranker) -> T) -> T {
        rank(Ranker { policy: &self.import_policy, choose: &|tied| self.choices.get(tied).copied() })
    }

    /// The routes that pass the filters, as the router would get them.
    fn vet(&self, prefix: &IpNet, held: Vec<Opened>, mut refuse: impl FnMut(Route, Reason)) -> Vec<Route> {
        let directory = &*self.directory;
        let mut accepted = Vec::with_capacity(held.len());
        for opened in held {
            let Some(member) = directory.member(opened.announcer) else { continue };
            let route = self.delivered(prefix, member, &opened);
            match self.check(prefix, member, &opened) {
                Ok(()) => accepted.push((route, opened.attributes)),
                Err(reason) => refuse(route, reason),
            }
        }
        without_echoes(accepted, directory)
    }

    fn check(&self, prefix: &IpNet, announcer: &Member, opened: &Opened) -> Result<(), Reason> {
        self.options.filters.check_sealed(&self.directory, &self.aspas, announcer, prefix, &opened.attributes)
    }

    fn delivered(&self, prefix: &IpNet, member: &Member, opened: &Opened) -> Route {
        let Opened { announcer, path_id, ref attributes, treatment, stale, .. } = *opened;
        let (neighbour_asn, address) = if member.gateway {
            let port = self.directory.classic_port_at(attributes.next_hop());
            (attributes.as_path().first().unwrap_or(0), port.map_or(attributes.next_hop(), |port| port.addresses[0]))
        } else {
            (member.asn, member.address())
        };
        let attributes = as_delivered(&self.directory, prefix, treatment.apply(attributes.clone(), neighbour_asn));
        Route { announcer, path_id, attributes, stale, neighbour_asn, address, relayed: member.gateway }
    }

    /// For a gateway: the paths to announce to the classic server for one of the routes that it holds.
    pub fn classic_paths(&self, prefix: &IpNet, route: &Route) -> Vec<Attributes> {
        let mut held = self.rib.routes(prefix).into_iter();
        let held = held.find(|held| (held.announcer, held.path_id) == (route.announcer, route.path_id));
        let Some(share) = held.and_then(|held| self.rib.classic_share(held.handle)) else { return Vec::new() };
        let Some(columns) = self.columns.of_share(share) else { return Vec::new() };
        columns.paths(
            share,
            &route.attributes,
            self.directory.route_server_asn(),
            self.classic_next_hops(prefix, route),
        )
    }

    /// Ranks by a new import policy.
    pub fn set_import_policy(&mut self, policy: ImportPolicy) {
        self.import_policy = policy;
        self.rib.touch_all();
    }

    /// SELECT-BEST's picks that are in force.
    pub fn choices(&self) -> &Choices {
        &self.choices
    }

    /// Replaces them.
    pub fn set_choices(&mut self, choices: Choices) {
        if choices != self.choices {
            self.choices = choices;
            self.rib.touch_contested();
        }
    }

    /// The prefixes whose routes may have changed since the last call, some more than once.
    pub fn take_changed(&mut self) -> Vec<IpNet> {
        self.rib.take_changed()
    }
}

/// A port that is moving over announces to both route servers, and its own route stands for the gateway's copy. The
/// copy does not name its port, so one that differs from every member's route counts only against a classic port's.
/// A victim that names a filter on its classic session has not signed that, so its own route stands for that copy too.
fn without_echoes(mut routes: Vec<(Route, Attributes)>, directory: &Directory) -> Vec<Route> {
    let copies: Vec<_> = routes.extract_if(.., |(route, _)| route.relayed).collect();
    let is_echo = |(copy, relayed): &(Route, Attributes)| {
        routes.iter().any(|(own, announced)| {
            let is_same = announced.next_hop() == relayed.next_hop()
                && (announced == relayed || directory.classic_port_at(own.address).is_some());
            own.neighbour_asn == copy.neighbour_asn
                && own.stale <= copy.stale
                && (is_same || ixward_steering::host_at(directory, relayed.next_hop()).is_some())
        })
    };
    let copies: Vec<_> = copies.into_iter().filter(|copy| !is_echo(copy)).collect();
    routes.into_iter().chain(copies).map(|(route, _)| route).collect()
}
