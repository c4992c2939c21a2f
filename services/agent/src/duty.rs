//! What a BGP session is for.

use ixward_bgp::{Families, Restart, Role, Settings};
use ixward_member::Member;

use crate::config::{Flowspec, NeighbourConfig, RoleUse};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    /// The agent is the route server of the member's router.
    Serve,
    /// The same in shadow mode, where the router is sent no route.
    Listen,
    /// The agent listens to a classic route server as the member, to compare its routes.
    Shadow,
    /// The agent is the gateway, and relays routes to and from a classic route server.
    Relay,
    /// The agent takes FlowSpec from the member's detector, and no route passes either way.
    Detect,
}

impl Duty {
    pub fn faces_router(self) -> bool {
        matches!(self, Self::Serve | Self::Listen)
    }

    /// What the neighbour is called in the log.
    pub fn peer(self) -> &'static str {
        match self {
            Self::Serve | Self::Listen => "the router",
            Self::Shadow | Self::Relay => "the classic route server",
            Self::Detect => "the detector",
        }
    }
}

impl NeighbourConfig {
    /// Whether routes for this neighbour get the route server's OTC (RFC 9234 5), whatever role it states itself.
    pub fn marks_routes(&self) -> bool {
        self.duty.faces_router() && self.role != RoleUse::None
    }

    /// What the session is for, in words.
    pub fn carried(&self) -> String {
        match (self.duty, self.flowspec) {
            (_, None) => self.families.to_string(),
            (Duty::Detect, Some(Flowspec { is_internal: true, .. })) => "FlowSpec over iBGP".into(),
            (Duty::Detect, _) => "FlowSpec over eBGP".into(),
            _ => format!("{} and FlowSpec", self.families),
        }
    }

    pub fn session_settings(&self, member: &Member, is_restarting: bool) -> Settings {
        let (route_server, own) = (member.directory().route_server_asn(), member.record().asn);
        let (local_asn, peer_asn, role) = match self.duty {
            Duty::Serve | Duty::Listen => (route_server, own, Some(Role::RouteServer)),
            Duty::Shadow => (own, route_server, Some(Role::Client)),
            Duty::Relay => (own, route_server, None),
            Duty::Detect => {
                let detector = self.asn.unwrap_or(own);
                let is_internal = self.flowspec.is_some_and(|flowspec| flowspec.is_internal);
                (if is_internal { detector } else { route_server }, detector, None)
            }
        };
        Settings {
            local_asn,
            peer_asn,
            router_id: self.router_id,
            hold_time: self.hold_time,
            families: self.families,
            flowspec: if self.flowspec.is_some() { Families::BOTH } else { Families::NONE },
            role: role.filter(|_| self.role != RoleUse::None),
            requires_role: self.role == RoleUse::Strict,
            requires_add_path: self.duty == Duty::Relay,
            restart: self
                .graceful_restart
                .then_some(Restart { time: self.restart_time.as_secs() as u16, is_restarting }),
        }
    }
}
