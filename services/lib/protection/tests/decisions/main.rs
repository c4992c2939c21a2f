//! The machine's decisions, in a simulated exchange.

#![cfg(test)]

mod chance;
mod failures;
mod flows;
mod instance;
mod lifetime;
mod placement;
mod prefixes;
mod splitbox;
mod world;
