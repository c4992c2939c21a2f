//! gRPC over mutual TLS between directory keys, and over local sockets.
//!
//! There is no certificate authority. Each side shows a self-signed certificate, of which only the key counts.

mod client;
mod error;
mod http2;
mod local;
mod server;
mod tls;

pub use client::connect;
pub use error::{Error, describe};
pub use local::{LocalListener, bind_local, connect_local, serve_local};
pub use server::{MAX_CONNECTIONS_PER_KEY, caller, serve};
