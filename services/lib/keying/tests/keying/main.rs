//! Keying with the real plane and the real charon, against itself and against stock strongSwan.

mod failures;
mod members;
mod network;
mod stock;
mod traffic;
mod tunnel;
