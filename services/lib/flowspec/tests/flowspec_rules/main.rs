//! From the bytes of an UPDATE to rules, through the public interfaces.

mod limiter;
mod meaning;
mod mutation;
mod order;
mod refusals;
mod samples;
mod tables;
mod wire;
