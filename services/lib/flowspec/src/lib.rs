//! FlowSpec routes (RFC 8955, RFC 8956) as filter rules, without I/O or a clock.
//!
//! Each neighbour's flows are kept in a [`Table`], and [`merge`] turns the tables into rules. A flow is carried out
//! exactly, or it is [`Refused`].

mod bits;
mod flow;
mod limiter;
mod merge;
mod table;
mod terms;
mod text;
mod translate;
mod treatment;
mod wanted;

pub use flow::{Flow, Malformed};
pub use limiter::{Limiter, Rate};
pub use merge::{MAX_FLOW_RULES, merge};
pub use table::{MAX_FLOWS, Table};
pub use wanted::{Refused, Wanted};
