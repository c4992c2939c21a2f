//! What a BGP session is for.

use ixward_bgp::{Restart, Role, Settings};
use ixward_member::Member;

use crate::config::{NeighbourConfig, RoleUse};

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
}

impl Duty {
    pub fn faces_router(self) -> bool {
        matches!(self, Self::Serve | Self::Listen)
    }

    /// What the neighbour is called in the log.
    pub fn peer(self) -> &'static str {
        if self.faces_router() { "the router" } else { "the classic route server" }
    }
}

impl NeighbourConfig {
    /// Whether routes for this neighbour get the route server's OTC (RFC 9234 5), whatever role it states itself.
    pub fn marks_routes(&self) -> bool {
        self.duty.faces_router() && self.role != RoleUse::None
    }

    pub fn session_settings(&self, member: &Member, is_restarting: bool) -> Settings {
        let (route_server, own) = (member.directory().route_server_asn(), member.record().asn);
        let (local_asn, peer_asn, role) = match self.duty {
            Duty::Serve | Duty::Listen => (route_server, own, Some(Role::RouteServer)),
            Duty::Shadow => (own, route_server, Some(Role::Client)),
            Duty::Relay => (own, route_server, None),
        };
        Settings {
            local_asn,
            peer_asn,
            router_id: self.router_id,
            hold_time: self.hold_time,
            families: self.families,
            flowspec: ixward_bgp::Families::NONE,
            role: role.filter(|_| self.role != RoleUse::None),
            requires_role: self.role == RoleUse::Strict,
            requires_add_path: self.duty == Duty::Relay,
            restart: self
                .graceful_restart
                .then_some(Restart { time: self.restart_time.as_secs() as u16, is_restarting }),
        }
    }
}
