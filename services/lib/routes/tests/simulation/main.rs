//! Agents and servers in one thread, with real oblivious transfer and a seeded network between them.

#![allow(clippy::unwrap_used, reason = "test helpers")]

mod carrying;
mod circuit;
mod convergence;
mod every_step;
mod failures;
mod filters;
mod gateway;
mod misbehaviour;
mod model;
mod network;
mod privacy;
mod redundancy;
mod site;
mod steering;
mod world;
