//! Surelinks between real tunnels, in namespaces.

mod hostile;
mod secrecy;
