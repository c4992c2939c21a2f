//! A verifier's own count of what crosses its port, as the [snapshots](ixward_audit::Snapshot) that an audit needs.
//!
//! [`Tap`] reads a Linux interface, and [`Capture`] reads a file.

mod capture;
#[cfg(test)]
mod fixtures;
mod live;
mod observer;
mod prefixes;
mod survey;

use std::io;
use std::time::Duration;

pub use capture::Capture;
use ipnet::IpNet;
pub use live::{Attachment, Tap, now, speed};
pub use observer::Port;
pub use survey::Survey;

/// Why a tap cannot count.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The socket could not be set up.
    #[error("cannot tap {interface}, which must exist and needs CAP_NET_RAW: {cause}")]
    Open {
        /// Its name.
        interface: String,
        /// What the kernel said.
        cause: io::Error,
    },
    /// Nothing would be counted, and the filter would be blamed for it.
    #[error("{0} does not have the port's MAC: name the peering interface, or say that this one is a mirror")]
    WrongInterface(String),
    /// A full port could not be told from an exchange that drops packets.
    #[error("{0} does not tell its speed")]
    NoSpeed(String),
    /// The kernel's ring or statistics failed.
    #[error("cannot read the tap: {0}")]
    Read(#[from] io::Error),
    /// A snapshot of a prefix without keys.
    #[error("the tap does not watch {0}")]
    NotWatched(IpNet),
    /// The file is damaged.
    #[error("cannot read the capture: {0}")]
    File(#[from] ixward_packet::capture::Error),
    /// Packets cannot be hashed, or filters told apart.
    #[error("the capture must hold whole Ethernet frames: capture on one interface, with no snap length")]
    NotWholeFrames,
    /// What it lacks would look like loss.
    #[error("the capture has no frame before, or none after, {:.3} s of Unix time", .0.as_secs_f64())]
    NotCovered(Duration),
    /// A bracket could miss packets that belong in it.
    #[error("times in the capture go back by {0:?}, which is more than its clock error allows")]
    Disordered(Duration),
}
