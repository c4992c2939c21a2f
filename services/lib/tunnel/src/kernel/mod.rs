//! What the plane needs of Linux.

mod guard;
pub mod routes;
mod tool;
pub mod tun;
pub mod wire;
