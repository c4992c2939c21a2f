//! SplitBox's protocol. See docs/splitbox-protocol.md.
//!
//! The member [splits](set_up) a [`Table`] into one epoch's secrets for each party. The [`Entry`] sends each packet to
//! the [`Client`] and its tokens to the [`Processor`]s, whose shares tell the client the verdict. Nothing here does I/O
//! or reads a clock.

mod bits;
mod client;
mod counters;
mod entry;
mod lane;
mod link;
mod pipeline;
mod processor;
mod setup;
mod table;
mod token;
mod window;

pub use bits::{Bits, Field};
pub use client::{Client, ClientCounts};
pub use entry::{BATCH_TIME, Entry, Recipient, batch_packets};
pub use link::{DATAGRAM_OVERHEAD, Epoch, MAX_DATAGRAM, Rejected};
pub use pipeline::Pipeline;
pub use processor::{Processor, ProcessorCounts};
pub use setup::{ClientSetup, EntrySetup, InvalidSetup, ProcessorSetup, Setups, set_up};
pub use table::{Mask, Row, Table};

/// The version of set-ups and datagrams.
pub const PROTOCOL: u32 = 1;
/// The most masks in a table. Each costs every packet a token.
pub const MAX_MASKS: usize = 1024;
/// The most rows in a table. Each costs a processor an AES block and an insert for every batch.
pub const MAX_ROWS: usize = 250_000;
/// The most processors of one member.
pub const MAX_PROCESSORS: usize = 8;
/// The most cores on which an entry or a processor runs.
pub const MAX_CORES: usize = 16;
