//! What runs inside a filter's enclave. See docs/filter.md.
//!
//! An [`Enclave`] takes the directory from its host, and rules and audit requests from members, over a [`channel`] that
//! the host can neither read nor alter. Each [`Core`] judges bursts of packets. Every argument comes from the host,
//! which is the adversary. Nothing here does I/O, starts a thread or reads a clock.

pub mod channel;
mod control;
mod host;
mod packets;
pub mod protocol;
mod slice;
mod slices;
mod table;

pub use control::Enclave;
pub use host::{ChannelId, Grant, HostError, Load, MAX_CORES, Setup, SliceLoad};
pub use ixward_audit::Mac;
pub use ixward_classifier::BURST;
pub use packets::Core;
