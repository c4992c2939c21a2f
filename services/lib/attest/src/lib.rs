//! SGX remote attestation with DCAP. See docs/attestation.md.
//!
//! With no feature there is only [`Binding`], which builds inside an enclave. `verify` judges quotes, without I/O or
//! a clock. `simulator` makes quotes under a test root. `pccs` fetches collateral and keeps it on disk.

mod binding;
#[cfg(feature = "pccs")]
mod pccs;
#[cfg(feature = "simulator")]
mod simulator;
#[cfg(feature = "verify")]
mod verify;

pub use binding::{Binding, OperatorKeys};
#[cfg(feature = "pccs")]
pub use pccs::{CollateralCache, PccsConfig};
#[cfg(feature = "simulator")]
pub use simulator::{SimulatedEnclave, Simulator, SimulatorError};
#[cfg(feature = "verify")]
pub use verify::{
    Attested, Collateral, Evidence, Measurement, Policy, Record, Refusal, Tcb, TcbStatus, TestRoot, verify,
};
