//! Both route servers as processes, on loopback.

#![allow(clippy::unwrap_used, reason = "test helpers")]

mod access;
mod lab;
mod memory;
mod raw;
mod redundancy;
mod routes;
