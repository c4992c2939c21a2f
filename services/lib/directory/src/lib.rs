//! Keys and the directory that both operators sign.
//!
//! An operator drafts a [`Directory`] from its [`Roster`]. Both operators sign it as a [`SignedDirectory`], and every
//! service checks that with a [`Verifier`] for the [`Operators`] in its own configuration. Nothing here does I/O or
//! reads a clock.

mod asn;
mod authorisation;
mod directory;
mod endpoint;
mod error;
mod fleet;
mod key;
mod lan;
mod mac;
mod pair;
mod port;
mod roster;
mod signed;
mod splitbox;
mod statement;
mod succession;
mod surelink;
mod verifier;
mod wire;

pub use asn::{Asn, AsnError};
pub use authorisation::{Authorisation, PrefixRange};
pub use directory::Directory;
pub use endpoint::Endpoint;
pub use error::Error;
pub use fleet::{FilterFleet, FilterHost};
pub use key::{KeyError, PublicKey, SecretKey};
pub use mac::{Mac, MacError};
pub use pair::{PairId, Server, ServerPair, Side};
pub use port::{ClassicPort, Enrolment, Member, Position};
pub use roster::Roster;
pub use signed::{Operators, RootKeys, SignedDirectory};
pub use splitbox::{SplitboxHost, SplitboxRole};
pub use surelink::SurelinkEndpoint;
pub use verifier::Verifier;

/// The most positions that an exchange can ever give out, and the most classic ports.
pub const MAX_WIDTH: u32 = 8192;
/// The most pairs of route servers. Every pair's number is below it.
pub const MAX_PAIRS: usize = 16;
/// The most filter hosts.
pub const MAX_FILTER_HOSTS: usize = 1024;
/// The most SplitBox hosts of each role.
pub const MAX_SPLITBOX_HOSTS: usize = 256;
/// The most surelink endpoints of one port.
pub const MAX_SURELINK_ENDPOINTS: usize = 8;
/// The longest label of a surelink endpoint's network, in bytes.
pub const MAX_NETWORK_BYTES: usize = 16;
/// The most peering LANs.
pub const MAX_PEERING_LANS: usize = 16;
/// The most addresses that one member can have, and the most MACs.
pub const MAX_ADDRESSES: usize = 16;
/// The longest name of a member, in bytes.
pub const MAX_NAME_BYTES: usize = 128;
/// The largest directory file. Beside members at all their limits, it holds two million prefix ranges.
pub const MAX_FILE_BYTES: usize = 64 << 20;
