//! The link over which two route servers compute.
//!
//! Server B calls [`dial`] and server A serves an [`acceptor`]. Each then holds a [`Pair`], which keeps a pool of
//! oblivious transfers (OTs) filled in the background. A link is never repaired: after a failure the servers make a new
//! one, with new base OTs.

mod accept;
mod dial;
mod error;
mod handshake;
mod link;
mod pair;
mod pool;
#[cfg(test)]
mod tests;
mod wire;
mod work;

use std::time::Duration;

pub use accept::{Acceptor, acceptor, selection_acceptor};
pub use dial::{dial, dial_selection};
pub use error::PairError;
pub use pair::Pair;

/// The largest note.
pub const MAX_NOTE_BYTES: usize = 16 << 20;

/// How long the other server may take over a step that it owes.
const PATIENCE: Duration = Duration::from_secs(30);

/// One server's choices for its end of a link. The two servers need not agree on them.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The memory for OTs made ahead of need, at about 48 bytes for each route and recipient. The pool always has room
    /// for one chunk, which is 0.76 MiB.
    pub pool_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { pool_bytes: 64 << 20 }
    }
}
