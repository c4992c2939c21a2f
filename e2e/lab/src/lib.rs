//! Real routers in network namespaces, around a real exchange: the ground of the demo and the end-to-end tests.
//!
//! ```text
//!  router ─BGP─ agent ═╦═ route server A
//!  router ─BGP─ agent ═╩═ route server B      all on one bridge, inside a Sandbox
//! ```

mod agent;
mod classic;
mod filtering;
mod irr;
mod lab;
mod network;
mod operators;
mod route;
mod router;
mod speaker;
pub mod splitbox;
pub mod surelink;
mod traffic;
mod wire;

pub use agent::Agent;
pub use classic::{Classic, Client, Setup};
pub use ixward_sandbox::{Sandbox, eventually, eventually_after, output};
pub use lab::{Lab, Member};
pub use network::{Host, Station, create_lan};
pub use operators::{GATEWAY_ASN, authorisation};
pub use route::{Announcement, Route};
pub use router::{Bird, CUSTOMER_ASN, Frr, GoBgp, Make, Peer, Profile, ROUTE_SERVER_ASN, Router};
pub use speaker::{Greeting, Heard, Speaker};
pub use traffic::{Numbered, Stream, Transfer, captured, later_fragments, syn_flows, udp_flows};
pub use wire::{Attribute, Parts};
