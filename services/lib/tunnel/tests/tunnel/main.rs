//! Real planes, each in a network namespace of its own.

mod carrying;
mod fixture;
mod peer;
mod refusals;
mod relaying;
mod routes;
