//! Oblivious transfer (OT) and the two-party circuits, without I/O.
//!
//! The parties are honest but curious, and run the same code. Each step consumes the state before it and the other
//! party's message: [`base_ot`] once for a link, [`extension`] for every chunk of OTs, and [`export_all`] or
//! [`select_best`] to spend them.

mod and;
pub mod base_ot;
mod bundle;
mod cipher;
pub mod export_all;
pub mod extension;
mod seeds;
pub mod select_best;
#[cfg(test)]
mod tests;
mod transpose;
mod vector;

/// 128 bits: a key, a share of one, or the message of an oblivious transfer.
pub type Block = [u8; 16];

/// The bits in a block, which is also the security parameter and the number of base OTs.
const BITS: usize = 128;

/// Why a step was refused. Its state is gone, so the computation cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A message or an input does not have the size that the computation calls for.
    #[error("{what} has {actual} bytes instead of {expected}")]
    Length {
        /// The message or input.
        what: &'static str,
        /// The size called for.
        expected: usize,
        /// The size given.
        actual: usize,
    },
    /// A dimension of the batch is outside the circuit's limits.
    #[error("the number of {what} is {actual}, but must be from 1 to {most}")]
    Range {
        /// What is counted.
        what: &'static str,
        /// The limit.
        most: usize,
        /// The number given.
        actual: usize,
    },
    /// The other party sent something that is not an element of the group, or its identity.
    #[error("the base OT holds an invalid ristretto255 point")]
    Point,
    /// The batch has more outputs than memory can address.
    #[error("the batch is too large to address")]
    TooLarge,
}

fn check_length<T>(what: &'static str, items: &[T], count: usize) -> Result<(), Error> {
    let (expected, actual) = (count * size_of::<T>(), size_of_val(items));
    if actual == expected { Ok(()) } else { Err(Error::Length { what, expected, actual }) }
}
