//! A member's import policy and BGP's decision process. Nothing here does I/O.

mod decision;
mod outcome;
mod pattern;
mod policy;

use std::net::IpAddr;

use ixward_bgp::Attributes;
use ixward_directory::Position;

pub use decision::Ranker;
pub use outcome::{Outcome, Step};
pub use pattern::{CommunityPattern, Neighbour, PathExpression};
pub use policy::ImportPolicy;

/// A route that a member holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// The member that announced it, which is the gateway if it is relayed.
    pub announcer: Position,
    /// The announcer's ADD-PATH identifier, or 0.
    pub path_id: u32,
    /// As announced, without control communities and with this member's prepends and NO_EXPORT.
    pub attributes: Attributes,
    /// Whether it dates from a session that was lost.
    pub stale: bool,
    /// The AS that it leads to.
    pub neighbour_asn: u32,
    /// The address of the port that it leads to.
    pub address: IpAddr,
    /// Whether it came from the classic route server, through the gateway.
    pub relayed: bool,
}
