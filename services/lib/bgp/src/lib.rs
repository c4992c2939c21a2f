//! BGP as a transparent route server speaks it (RFC 7947), without I/O or a clock.
//!
//! `bgpkit-parser` reads prefixes, and reads and writes every message but UPDATE. Path attributes and the message
//! header are handled here, because a route server has to pass attributes on byte for byte and give each error its
//! RFC 7606 verdict. That crate is made to read archives: it turns attributes into values, only warns of a bad header,
//! and guesses at ADD-PATH in prefix lists.

mod attributes;
mod fault;
mod message;
mod nlri;
mod rib_in;
mod rib_out;
mod session;
mod update;

pub use attributes::{AsPath, AsnWidth, Attributes, Community, LargeCommunity, Origin};
pub use fault::{Consequence, Defect, Fault, Reset};
pub use nlri::{Families, Family, Nlri};
pub use rib_in::{AdjRibIn, TableFull};
pub use rib_out::{AdjRibOut, Written};
pub use session::{Cease, Ended, Event, Negotiated, PeerRestart, Restart, Role, Session, Settings};
pub use update::{Encoding, FlowChange, FlowCommunities, RibEntry, Update};
