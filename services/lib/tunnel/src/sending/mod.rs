//! From plaintext to the wire.

mod batch;
mod outbox;
mod sender;

pub use outbox::Outbox;
pub use sender::Sender;
