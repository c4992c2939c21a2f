//! A whole exchange on one machine, for replays, demos and tests.
//!
//! The exchange and its partner get separate folders, keys and processes, but one user runs both. The lab therefore
//! shows how the protocol behaves, and keeps nothing private from whoever runs it.

mod exchange;
mod locate;
mod process;
mod replay;
mod server;

pub use exchange::{DirectoryFile, Exchange, Port};
pub use locate::{program, shared_data};
pub use replay::{Findings, Progress, Replay, Summary};
