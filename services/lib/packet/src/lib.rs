//! The header fields that rules match, read from frames and captures.
//!
//! Without the feature `capture` this crate does no I/O, and runs in an enclave.

#[cfg(feature = "capture")]
pub mod capture;
mod common;
mod header;
mod parse;

pub use common::parse_into;
pub use header::{Family, Fragment, Header, protocol};
pub use parse::{MAX_EXTENSION_HEADERS, MAX_VLAN_TAGS, Malformed, Packet, Unparsed, parse};
