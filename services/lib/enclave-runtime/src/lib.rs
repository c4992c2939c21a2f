//! An enclave's threads, and the stream on which its host gives it orders.
//!
//! [`serve`] runs inside, in SGX or in the process that simulates it. The host holds a [`Remote`].

mod remote;
mod serve;
mod wire;

pub use remote::Remote;
pub use serve::serve;
