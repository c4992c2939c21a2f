//! Surelinks between real tunnels, in namespaces.

mod hostile;
mod links;
mod monitor;
mod secrecy;
mod stock;
