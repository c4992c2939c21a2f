//! Both route servers as processes, on loopback.

#![allow(clippy::unwrap_used, reason = "test helpers")]

mod access;
mod lab;
mod memory;
mod out_of_band;
mod raw;
mod redundancy;
mod routes;
