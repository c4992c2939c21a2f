//! Reading pcap and pcapng, and writing pcap.

mod frame;
mod reader;
mod writer;

use std::io;

pub use frame::{Frame, Unreadable};
pub use reader::Reader;
pub use writer::Writer;

/// What a file says of its frames. [`Writer`] takes it from a [`Reader`], or by default writes Ethernet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The link type, as tcpdump.org numbers them.
    pub link: u32,
    /// Whether timestamps are finer than microseconds.
    pub nanoseconds: bool,
}

impl Default for Format {
    fn default() -> Self {
        Self { link: frame::ETHERNET, nanoseconds: true }
    }
}

/// Why a capture cannot be read or written any further.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file starts as neither format does.
    #[error("it is neither pcap nor pcapng: if it is compressed, decompress it first")]
    NotACapture,
    /// The file ends within a record, as when the capturing program was killed. The frames before it are good.
    #[error("it is cut short after packet {0}")]
    CutShort(u64),
    /// A record makes no sense, so the next cannot be found.
    #[error("it is damaged after packet {frames}: {cause}")]
    Damaged {
        /// How many frames were read.
        frames: u64,
        /// What is wrong.
        cause: String,
    },
    /// A frame has a link header that [`Frame::parse`] cannot read.
    #[error("it has link type {0}, and only Ethernet, Linux cooked, loopback and raw IP can be read")]
    Link(u32),
    /// Frames of two link types were written.
    #[error("a pcap file holds one link type, and the packets have types {0} and {1}: capture on one interface")]
    MixedLinks(u32, u32),
    /// A frame's time does not fit the format.
    #[error("a pcap file cannot hold a time after the year 2106")]
    Time,
    /// The file failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}
