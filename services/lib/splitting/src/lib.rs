//! The packet threads of SplitBox's three roles.
//!
//! Each thread owns all that its packets touch. A plane's methods send it a message, which it reads between two bursts,
//! and wait for the answer. So a packet meets no lock, and a change is in force everywhere when its method returns.
//! Dropping a plane ends its threads.

mod client;
mod entry;
mod lan;
mod prefixes;
mod processor;
mod router;
mod rules;
mod threads;
mod turns;

use std::{io, net::IpAddr, time::Duration};

pub use client::{ClientPlane, ClientTotals};
pub use entry::{EntryPlane, EntryTotals};
use ipnet::IpNet;
use ixward_matching::MAX_CORES;
pub use ixward_station::PortCounts;
pub use lan::{Destination, UDP_PORT};
pub use processor::{EpochCounts, ProcessorPlane, ProcessorTotals};
pub use router::Side;
pub use rules::{Hits, Rules};

/// How long an epoch still works after its end, for the datagrams that are on their way.
pub const AFTERLIFE: Duration = Duration::from_secs(2);

/// Why a plane did not start, or refused a change.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("a thread for packets has failed")]
    Failed,
    #[error("cannot start a thread for packets: {0}")]
    Spawn(io::Error),
    #[error("the port has {0} queues: an entry or a processor has up to {MAX_CORES}, and a client has 1")]
    Queues(usize),
    #[error("the inside port's MTU is above the outside port's, so the longest outbound packets would be lost")]
    Mtu,
    #[error("{0} cannot be reached, because this host has no address of that family")]
    NoAddress(IpAddr),
    #[error("another member has {0} at this entry")]
    PrefixTaken(IpNet),
    #[error("the set-up is for {expected} processors, and {given} are named")]
    Processors { expected: usize, given: usize },
    #[error("the epoch's name is in use: set up a new one")]
    EpochTaken,
}
