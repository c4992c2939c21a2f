//! SELECT-BEST with both route servers as processes, on loopback.

#![allow(clippy::unwrap_used, reason = "test helpers")]

mod configuration;
mod failures;
mod feeds;
mod lab;
mod misbehaviour;
mod moves;
