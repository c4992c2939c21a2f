//! Tests of the BGP library, through its public interface and against bytes written out from the RFCs.

mod attributes;
mod capabilities;
mod error_handling;
mod flows;
mod mutation;
mod pairs;
mod rib_entry;
mod rib_in;
mod rib_out;
mod session;
mod wire;
