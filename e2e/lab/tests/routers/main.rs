//! The private route server as BIRD, FRR and GoBGP find it. Each announces and each receives, over IPv4 and IPv6.
//!
//! These tests run the programs as last built: run `cargo build --workspace --bins --tests` first.

mod attributes;
mod coexistence;
mod customer;
mod differential;
mod filter;
mod graceful;
mod manual;
mod paths;
mod policy;
mod protection;
mod recording;
mod redundancy;
mod restarts;
mod scene;
mod sessions;
mod splitbox;
mod watch;
