//! What a speaker asks of a session, and what it gets.

use std::net::Ipv4Addr;
use std::time::Duration;

use crate::{Encoding, Families};

/// Our side of a session. One that carries unicast routes is external.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The AS that we speak as.
    pub local_asn: u32,
    /// The AS that the peer must be.
    pub peer_asn: u32,
    /// Our BGP identifier.
    pub router_id: Ipv4Addr,
    /// The hold time that we offer, in seconds: 0 for none, or at least 3.
    pub hold_time: u16,
    /// The families that we offer, each with ADD-PATH in both directions.
    pub families: Families,
    /// The families whose FlowSpec routes we offer to take. None is ever sent.
    pub flowspec: Families,
    /// Our role. A peer that states one must state its counterpart (RFC 9234 4.2).
    pub role: Option<Role>,
    /// Whether, if we have a role, a peer that states none is refused: strict mode.
    pub requires_role: bool,
    /// Whether a peer is refused unless it both sends and receives several paths in each of the session's families.
    pub requires_add_path: bool,
    /// Our offer of graceful restart. Without one, the peer's is ignored.
    pub restart: Option<Restart>,
}

/// One end of a session at a route server (RFC 9234 4.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The route server.
    RouteServer,
    /// Its client.
    Client,
}

/// Our offer of graceful restart (RFC 4724 3). It always says that forwarding was preserved, since no traffic passes
/// through a route server.
#[derive(Clone, Copy, Debug)]
pub struct Restart {
    /// For how many seconds the peer should keep our routes once the connection is lost: at most 4,095.
    pub time: u16,
    /// Whether we have just started, so that the peer must not wait for our End-of-RIB before it sends its routes.
    pub is_restarting: bool,
}

/// A peer's offer of graceful restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PeerRestart {
    /// How long it may take to come back.
    pub time: Duration,
    /// The families whose routes are to be kept meanwhile. None, if it only keeps ours.
    pub families: Families,
    /// The families that it went on forwarding through its last restart.
    pub preserved: Families,
}

/// What two OPENs agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Negotiated {
    /// The peer's BGP identifier.
    pub peer_id: Ipv4Addr,
    /// The hold time. If it is zero, no timer runs.
    pub hold_time: Duration,
    /// How the peer writes its UPDATEs.
    pub inbound: Encoding,
    /// How we write ours.
    pub outbound: Encoding,
    /// The peer's offer of graceful restart, if both sides made one.
    pub restart: Option<PeerRestart>,
}
