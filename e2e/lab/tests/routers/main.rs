//! The private route server as BIRD, FRR and GoBGP find it. Each announces and each receives, over IPv4 and IPv6.
//!
//! These tests run `ixward-agent` and `ixward-route-server` as last built: run `cargo build --workspace` first.

mod attributes;
mod customer;
mod paths;
mod policy;
mod recording;
mod restarts;
mod scene;
mod sessions;
