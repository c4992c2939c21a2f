//! The sizes that both ends of the protocol keep to. An agent stays within them, and a server refuses more.

use std::time::Duration;

/// Routes that one member may announce: a whole IPv4 and IPv6 Internet table, with room to grow.
pub const MAX_ROUTES: usize = 1_500_000;
/// Sealed bytes that a server keeps for one member.
pub const MAX_SEALED_BYTES: usize = 512 << 20;
/// Paths that one member may announce for one prefix.
pub const MAX_PATHS: usize = 64;
/// The same for a gateway, which speaks for many members.
pub const MAX_RELAYED_PATHS: usize = 1024;
/// Agents that one port may run.
pub const MAX_INSTANCES: u32 = 2;
/// Bytes in one message from an agent.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;
/// Routes announced in one update.
pub const MAX_ANNOUNCED: usize = 256;
/// Routes withdrawn in one update or retraction.
pub const MAX_WITHDRAWN: usize = 4096;
/// Updates that an agent may have sent and not yet seen acknowledged.
pub const WINDOW: usize = 16;
/// The rate at which one member may make the servers send to each other member: 4 MB a second, about 25,000 routes.
/// A member that reads that fast is never cut off by one announcer.
pub const TIME_PER_BYTE: Duration = Duration::from_nanos(250);
/// Bytes of ASPA records that a server passes on: more than a record for every AS would take.
pub const MAX_ASPA_BYTES: usize = 3 << 20;

pub(crate) fn max_paths(relayed: bool) -> usize {
    if relayed { MAX_RELAYED_PATHS } else { MAX_PATHS }
}
