//! The member's own routes: which pairs carry each, who gets it, and what the filters say about it.

use std::ops::Bound;

use ipnet::IpNet;
use ixward_bgp::{Attributes, Family, Nlri};
use ixward_directory::Position;
use ixward_vetting::Reason;

use super::Agent;
use crate::{
    limits::{MAX_PATHS, MAX_RELAYED_PATHS, MAX_ROUTES, max_paths},
    policy::{Audience, Treatment, without_control_communities},
    seal::has_usable_next_hop,
};

/// Why a route is not announced.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The member is at [`MAX_ROUTES`].
    #[error("a member may announce at most {MAX_ROUTES} routes")]
    TooManyRoutes,
    /// The prefix is at [`MAX_PATHS`].
    #[error("a member may announce at most {MAX_PATHS} paths for one prefix, and a gateway {MAX_RELAYED_PATHS}")]
    TooManyPaths,
    /// Receivers would throw the route away.
    #[error("its prefix is IPv6 and its next hop is IPv4")]
    NextHopFamily,
}

/// One of the member's own routes.
pub struct Announced<'a> {
    /// Its destination and path.
    pub nlri: Nlri,
    /// As the router sent them.
    pub attributes: &'a Attributes,
    /// Whether it carries a roster.
    pub steered: bool,
    /// Why a server A, and a server B, refuses it.
    pub refused: [Option<Reason>; 2],
}

impl Agent {
    /// Announces a route or replaces it. Changes to one route that have not been sent yet coalesce.
    pub fn announce(&mut self, nlri: Nlri, attributes: &Attributes) -> Result<(), Refusal> {
        if !has_usable_next_hop(&nlri.prefix, attributes) {
            self.withdraw(nlri);
            return Err(Refusal::NextHopFamily);
        }
        let paths = || self.own.range(Nlri::paths(nlri.prefix)).count();
        let replaced = match self.own.get(&nlri) {
            Some(current) if current == attributes => return Ok(()),
            None if self.own.len() >= MAX_ROUTES => return Err(Refusal::TooManyRoutes),
            None if paths() >= max_paths(self.is_gateway()) => return Err(Refusal::TooManyPaths),
            _ => self.own.insert(nlri, attributes.clone()),
        };
        replaced.iter().chain([attributes]).for_each(|route| self.note_relayed(nlri.prefix, route));
        self.place(nlri, attributes);
        Ok(())
    }

    /// Withdraws a route, if it was announced.
    pub fn withdraw(&mut self, nlri: Nlri) {
        if let Some(attributes) = self.own.remove(&nlri) {
            self.note_relayed(nlri.prefix, &attributes);
            self.feeds.values_mut().for_each(|feed| feed.exports.withdraw(nlri));
        }
    }

    /// Withdraws every route of a family, as when the router's session is lost.
    pub fn withdraw_family(&mut self, family: Family) {
        let routes = self.own.keys().filter(|nlri| Family::of(&nlri.prefix) == family);
        routes.copied().collect::<Vec<_>>().into_iter().for_each(|nlri| self.withdraw(nlri));
    }

    /// Notes that the router has sent its whole table, so that the servers can drop an earlier run's routes.
    pub fn router_is_complete(&mut self) {
        self.options.awaits_router = false;
    }

    /// Puts a route on the pairs that carry its prefix, and takes it off the others.
    fn place(&mut self, nlri: Nlri, attributes: &Attributes) {
        let is_classic = |asn| self.directory.is_classic(asn);
        let is_sent = !self.is_gateway() || attributes.as_path().first().is_some_and(is_classic);
        let homes = self.homes.any(&nlri.prefix);
        for (pair, feed) in &mut self.feeds {
            if is_sent && homes.contains(pair) {
                feed.exports.announce(nlri, attributes);
            } else {
                feed.exports.withdraw(nlri);
            }
        }
    }

    pub(super) fn place_all(&mut self) {
        let own = std::mem::take(&mut self.own);
        own.iter().for_each(|(nlri, attributes)| self.place(*nlri, attributes));
        self.own = own;
    }

    /// The member's own routes, in prefix order.
    pub fn announcements(&self, from: Bound<Nlri>) -> impl Iterator<Item = Announced<'_>> {
        let routes = self.own.range((from, Bound::Unbounded));
        routes.map(|(&nlri, attributes)| Announced {
            nlri,
            attributes,
            steered: self.own_rosters.for_route(nlri.prefix, attributes).is_some(),
            refused: self.refused(&nlri),
        })
    }

    pub(super) fn refused(&self, nlri: &Nlri) -> [Option<Reason>; 2] {
        std::array::from_fn(|side| self.feeds.values().find_map(|feed| feed.exports.refused(nlri)[side]))
    }

    /// The routes that the servers have newly refused since the last call.
    pub fn take_refusals(&mut self) -> Vec<(Nlri, Reason)> {
        std::mem::take(&mut self.refusals)
    }

    /// Why receivers with this agent's filters will refuse one of its routes.
    pub fn foresee(&self, prefix: &IpNet, attributes: &Attributes) -> Option<Reason> {
        let attributes = without_control_communities(attributes, self.directory.route_server_asn());
        let own = self.directory.member(self.position)?;
        self.options.filters.check_sealed(&self.directory, &self.aspas, own, prefix, &attributes).err()
    }

    /// The members that get one of this member's routes.
    pub fn recipients(&self, attributes: &Attributes) -> Vec<(Position, Treatment)> {
        Audience::of(attributes, &self.directory, self.position).members
    }
}
