//! Surelinks between real tunnels, in namespaces.

mod hostile;
mod links;
mod secrecy;
