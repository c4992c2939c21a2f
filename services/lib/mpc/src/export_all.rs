//! EXPORT-ALL: each recipient gets a route's key if its export bit is set, and noise otherwise.

use crate::Block;

/// One server's XOR shares of a batch of routes.
pub struct Shares {
    /// The share of each route's key.
    pub keys: Vec<Block>,
    /// The shares of the export bits: one row of `ceil(recipients / 8)` bytes for each route, in which recipient `j` has
    /// bit `j % 8` of byte `j / 8`.
    pub bits: Vec<u8>,
}
