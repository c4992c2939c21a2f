//! What a file says, and what can be wrong with it.

use std::net::IpAddr;
use std::{fmt, io};

use ixward_bgp::{Attributes, Family, Nlri};

use crate::MAX_PEERS;

/// A neighbour of the router that wrote the file. Its address identifies it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Peer {
    /// Unspecified for the router's own routes.
    pub address: IpAddr,
    /// 0 if the file gives none.
    pub asn: u32,
}

/// One thing that a file says. A peer is [`Event::Seen`] before any other event names it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields mean the same in every variant")]
pub enum Event {
    /// A peer appears for the first time, or with another ASN. See [`Peers`](crate::Peers) for its true one.
    Seen(Peer),
    /// A peer announces routes, in place of any that it had under the same names.
    Announce { peer: IpAddr, attributes: Attributes, routes: Vec<Nlri> },
    /// A peer withdraws routes.
    Withdraw { peer: IpAddr, routes: Vec<Nlri> },
    /// A peer's session ends, and all its routes go with it.
    SessionLost { peer: IpAddr },
    /// A later table dump begins, which replaces a peer's routes of one family.
    Superseded { peer: IpAddr, family: Family },
    /// A record is about something other than IPv4 or IPv6 unicast.
    Unrelated,
    /// A route has a faulty attribute. The other events already show what RFC 7606 makes of that.
    Fault(Problem),
    /// Part of the file cannot be read, so what it said is lost.
    Unreadable(Problem),
}

/// Where a record is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// Its number, from 1.
    pub record: u64,
    /// The offset of its first byte, after decompression.
    pub offset: u64,
}

/// Something wrong with a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Which record.
    pub place: Place,
    /// The cause, then the consequence.
    pub description: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "record {} at byte {}: {}", self.place.record, self.place.offset, self.description)
    }
}

/// Why a file is of no use as a whole.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Its first bytes cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It has no bytes, compressed or not.
    #[error("the file is empty")]
    Empty,
    /// It does not begin with an MRT header.
    #[error("it is not an MRT file, whether plain, gzip or bzip2")]
    NotMrt,
    /// It breaks off before the end of its first record.
    #[error("{0}")]
    NoRecord(Problem),
    /// It names more than [`MAX_PEERS`] peers.
    #[error("it has more than {MAX_PEERS} peers, which is the limit")]
    TooManyPeers,
}
