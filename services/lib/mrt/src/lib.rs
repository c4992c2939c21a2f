//! An MRT file (RFC 6396, RFC 8050) as a stream of routing events, read in bounded memory, and a writer of table
//! dumps.
//!
//! `bgpkit-parser` reads peer index tables, addresses and prefixes. Records are framed and opened here, because that
//! crate turns attributes into values, and may take bytes from the next record to mend a damaged one. `ixward-bgp`
//! decodes the attributes, as it would from a live router.

mod bgp4mp;
mod event;
mod fields;
mod peers;
mod reader;
mod records;
mod snapshots;
mod table_dump;
mod writer;

pub use event::{Error, Event, Peer, Place, Problem};
pub use peers::Peers;
pub use reader::Reader;
pub use writer::{Dump, Path};

/// Peers in one file.
pub const MAX_PEERS: usize = 8192;
