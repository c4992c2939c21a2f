//! Limits on gRPC calls that apply before a message is decoded.
//!
//! A limit on a message's size alone does not bound a member's share of a server's memory: it can start hundreds of
//! calls, and two bytes can stand for a struct of two hundred.

mod places;
mod shape;

pub use places::{MemberCalls, Place, Places};
pub use shape::{Shape, Shaped};
