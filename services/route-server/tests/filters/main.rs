//! The import filters, with both route servers as processes and StayRTR as their cache.

#![cfg(test)]

mod authorisations;
mod forgeries;
#[allow(dead_code, reason = "shared with the other process tests")]
#[path = "../processes/lab.rs"]
mod lab;
#[allow(dead_code, reason = "shared with the other process tests")]
#[path = "../processes/raw.rs"]
mod raw;
mod reports;
mod rpki;
mod scene;
