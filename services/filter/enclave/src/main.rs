//! A filter's enclave. `ixward-sgx` loads it, and gives it the address and the number of the rings.

#[cfg(target_env = "sgx")]
mod sgx;

use std::io;

fn main() -> io::Result<()> {
    #[cfg(target_env = "sgx")]
    return sgx::run();
    #[cfg(not(target_env = "sgx"))]
    Err(io::Error::other("this is an enclave only when it is built for x86_64-fortanix-unknown-sgx"))
}
