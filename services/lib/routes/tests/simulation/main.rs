//! Agents and both servers in one thread, with real oblivious transfer and a seeded network between them.

#![allow(clippy::unwrap_used, reason = "test helpers")]

mod circuit;
mod convergence;
mod failures;
mod misbehaviour;
mod model;
mod privacy;
mod ranking;
mod world;
