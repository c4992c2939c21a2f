//! An MRT file (RFC 6396, RFC 8050) as a stream of routing events, read in bounded memory.
//!
//! `bgpkit-parser` frames the records, and reads peer index tables and prefixes. It turns attributes into values, so
//! the records around them are opened here, and `ixward-bgp` decodes their bytes as it would from a live router.

mod bgp4mp;
mod event;
mod fields;
mod peers;
mod reader;
mod records;
mod snapshots;
mod table_dump;

pub use event::{Error, Event, Peer, Place, Problem};
pub use peers::Peers;
pub use reader::Reader;

/// Peers in one file.
pub const MAX_PEERS: usize = 8192;
