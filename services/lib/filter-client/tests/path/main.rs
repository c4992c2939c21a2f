//! Members, an operator and an enclave in one process.

#![cfg(test)]

mod authority;
mod exchange;
mod floods;
mod operator;
mod tampering;
mod traffic;
