//! The import filters, without I/O.
//!
//! A route is checked in two places. The servers see a [`Claim`], and run [`Filters::check_claim`] on it. The
//! receiving agents see the attributes, and run [`Filters::check_sealed`].

mod aspas;
mod blackhole;
mod bogons;
mod claim;
mod filters;
mod reason;
mod roas;
mod sealed;

pub use aspas::Aspas;
pub use blackhole::{as_delivered, kind_of};
pub use claim::Claim;
pub use filters::Filters;
pub use ixward_proto::routes::{Reason, RouteKind};
pub use reason::{explain, name};
pub use roas::{Roa, Roas, Validity};
