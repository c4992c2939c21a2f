//! gRPC over mutual TLS between directory keys, and over local sockets.
//!
//! Each side shows a self-signed certificate, of which only the key counts. Only a registry has a CA.

mod client;
mod encoded;
mod error;
mod http2;
mod https;
mod local;
mod path;
mod pem;
mod registry;
mod server;
mod tls;

pub use client::{Connection, connect, probe};
pub use encoded::{Encoded, message_prefix, respond_encoded};
pub use error::{Error, describe};
pub use https::https_settings;
pub use local::{LocalListener, bind_local, connect_local, serve_local};
pub use path::ControlPath;
pub use pem::read_pem;
pub use registry::{RegistryAddress, RegistryConnection};
pub use server::{MAX_CONNECTIONS_PER_KEY, caller, serve};
