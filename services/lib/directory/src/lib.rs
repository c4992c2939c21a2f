//! Keys and the directory that both operators sign.
//!
//! An operator drafts a [`Directory`] from its [`Roster`]. Both operators sign it as a [`SignedDirectory`], and every
//! service verifies that against the [`Operators`] in its own configuration. Nothing here does I/O or reads a clock.

mod asn;
mod directory;
mod error;
mod key;
mod roster;
mod signed;
mod succession;
mod wire;

pub use asn::{Asn, AsnError};
pub use directory::{Directory, Member, Position, Side};
pub use error::Error;
pub use key::{KeyError, PublicKey, SecretKey};
pub use roster::{Enrolment, Roster, Server};
pub use signed::{Operators, SignedDirectory};

/// The most positions that an exchange can ever give out.
pub const MAX_WIDTH: u32 = 8192;
/// The most addresses that one member can have.
pub const MAX_ADDRESSES: usize = 16;
/// The longest name of a member, in bytes.
pub const MAX_NAME_BYTES: usize = 128;
/// The largest directory file. A directory at all the other limits fits.
pub const MAX_FILE_BYTES: usize = 4 << 20;
