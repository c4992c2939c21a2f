//! The member as a neighbour, and the gateway for the classic ports: following others' rosters.
//!
//! The next hop changes last, so filters, import policy and ranking treat a steered route as they do the direct one.

use std::{
    net::IpAddr,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use ipnet::IpNet;
use ixward_bgp::{Attributes, Nlri};
use ixward_ranking::Route;
use ixward_steering::{Ignored, Roster, host_at};

use super::{Agent, Steered, steer::is_blackhole};

/// Where a roster sends this member.
pub struct Steering<'a> {
    /// The announcer's newest good one for the route.
    pub roster: &'a Roster,
    /// The address of this member's instance.
    pub next_hop: IpAddr,
}

impl Agent {
    /// Sets the clock by which rosters expire. Until the first call, none is followed.
    pub fn tell_time(&mut self, now: SystemTime) {
        let seconds = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let changed = self.rib.rosters.tell_time(seconds, &self.directory);
        self.rib.touch(changed);
    }

    /// When [`Agent::tell_time`] next has work.
    pub fn next_roster_deadline(&self) -> Option<SystemTime> {
        UNIX_EPOCH.checked_add(Duration::from_secs(self.rib.rosters.next_change()?))
    }

    /// The good rosters on the routes held, by announcer and prefix, if they may have changed since the last call.
    pub fn take_steered(&mut self) -> Option<Vec<Steered>> {
        self.rib.rosters.take_steered()
    }

    /// What the roster of a held route does, if it has one.
    pub fn steering(&self, prefix: &IpNet, route: &Route) -> Option<Result<Steering<'_>, Ignored>> {
        let roster = self.rib.roster(prefix, route.announcer, route.stale)?;
        let own = self.directory.member(self.position)?;
        Some(roster.and_then(|roster| {
            let direct = route.attributes.next_hop();
            if is_blackhole(&route.attributes) {
                return Err(Ignored::Blackhole);
            }
            // Such a route is kept from the router, which goes by its next hop.
            if own.addresses.contains(&direct) {
                return Err(Ignored::OwnNextHop);
            }
            Ok(Steering { roster, next_hop: self.instance_for(own.asn, roster, direct)? })
        }))
    }

    fn instance_for(&self, asn: u32, roster: &Roster, direct: IpAddr) -> Result<IpAddr, Ignored> {
        roster.pick(&asn.to_be_bytes()).in_place_of(direct, &self.directory)
    }

    pub(super) fn follow_roster(&self, prefix: &IpNet, route: &mut Route) {
        if let Some(Ok(Steering { next_hop, .. })) = self.steering(prefix, route) {
            route.attributes = route.attributes.with_next_hop(next_hop);
        }
    }

    /// For a gateway: the next hop of a held route for each classic AS, if the route is steered.
    pub(super) fn classic_next_hops(&self, prefix: &IpNet, route: &Route) -> Option<impl Fn(u32) -> IpAddr> {
        let (roster, common) = match self.steering(prefix, route) {
            Some(Ok(Steering { roster, next_hop })) => (Some(roster), next_hop),
            _ => (None, self.steered_at_classic_server(*prefix, route)?),
        };
        Some(move |asn| roster.and_then(|roster| self.instance_for(asn, roster, common).ok()).unwrap_or(common))
    }

    /// The filter host or entry that the route's AS names on its own classic session. With the partner down, the gateway
    /// still holds the direct route, and the classic server could prefer that.
    fn steered_at_classic_server(&self, prefix: IpNet, route: &Route) -> Option<IpAddr> {
        let relayed = self.own.range(Nlri::paths(prefix));
        let mut steered = relayed.map(|(_, relayed)| relayed).filter(|relayed| self.leads_to_service(relayed));
        let same_as = steered.find(|relayed| relayed.as_path().first() == Some(route.neighbour_asn))?;
        Some(same_as.next_hop()).filter(|_| !is_blackhole(&route.attributes))
    }

    /// Notes that one of a gateway's own routes comes or goes, for [`Self::steered_at_classic_server`].
    pub(super) fn note_relayed(&mut self, prefix: IpNet, attributes: &Attributes) {
        if self.is_gateway() && self.leads_to_service(attributes) {
            self.rib.touch([prefix]);
        }
    }

    fn leads_to_service(&self, attributes: &Attributes) -> bool {
        host_at(&self.directory, attributes.next_hop()).is_some()
    }
}
