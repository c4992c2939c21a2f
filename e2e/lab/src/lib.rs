//! Real routers in network namespaces, around a real exchange: the ground of the demo and the end-to-end tests.
//!
//! ```text
//!  router ─BGP─ agent ═╦═ route server A
//!  router ─BGP─ agent ═╩═ route server B      all on one bridge, inside a Sandbox
//! ```

mod lab;
mod network;
mod process;
mod route;
mod router;
mod sandbox;

pub use lab::{Lab, Member};
pub use network::{Host, Station};
pub use process::{eventually, output};
pub use route::{Announcement, Route};
pub use router::{Bird, CUSTOMER_ASN, Frr, GoBgp, Make, Profile, ROUTE_SERVER_ASN, Router};
pub use sandbox::Sandbox;
