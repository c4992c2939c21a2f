//! The agent's binary, between a scripted router on loopback and two real route servers.

mod configuration;
mod connections;
mod console;
mod contracts;
mod flowspec;
mod gateway;
mod harness;
mod limits;
mod policy;
mod restart;
mod router;
mod routes;
mod shadow;
mod splitbox;
mod steering;
