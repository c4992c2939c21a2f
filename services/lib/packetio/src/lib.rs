//! Ethernet ports on DPDK. A process [`open`]s its ports once, and gives each [`Queue`] to a thread that polls it.

#![allow(unsafe_code, reason = "DPDK is a C library")]

mod config;
mod ffi;
mod port;
mod queue;

pub use config::{PortConfig, assign_pci};
pub use port::{Opened, Port, open};
pub use queue::{BURST, Frame, Queue};

/// Why ports did not open. DPDK has usually logged more.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A [`PortConfig`] that cannot work.
    #[error("{0}")]
    Config(&'static str),
    /// See [`assign_pci`].
    #[error("the variable {variable} must name {wanted} PCI device(s), and is {value:?}")]
    Variable {
        /// Its name.
        variable: String,
        /// One for each port.
        wanted: usize,
        /// Empty if it is not set.
        value: String,
    },
    /// Also for a second [`open`].
    #[error("DPDK did not start (a PCI device needs hugepages and the vfio-pci driver): {0}")]
    Start(std::io::Error),
    /// One port failed.
    #[error("DPDK cannot {step} the port {name}: {cause}")]
    Port {
        /// The device.
        name: String,
        /// What was being done.
        step: String,
        /// What DPDK said.
        cause: std::io::Error,
    },
}
