//! The agent's binary, between a scripted router on loopback and two real route servers.

mod configuration;
mod connections;
mod harness;
mod router;
mod routes;
