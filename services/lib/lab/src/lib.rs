//! A whole exchange on one machine, for replays, demos and tests.
//!
//! The exchange and its partner get separate folders, keys and processes, but one user runs both. The lab therefore
//! shows how the protocol behaves, and keeps nothing private from whoever runs it.

mod browser;
mod daemon;
mod exchange;
mod filter;
mod irr;
mod layout;
mod locate;
mod process;
mod registry;
mod replay;
mod server;
mod stayrtr;
mod stock_peer;

use std::path::Path;

use anyhow::Context;
pub use browser::{Answers, Browser};
pub use exchange::Exchange;
pub use filter::{FilterExchange, FilterPlace, Fleet, Tenant, on_lan};
pub use irr::irr_answers;
use ixward_directory::Side;
pub use layout::{Layout, Port};
pub use locate::{program, shared_data};
pub use registry::{Registries, Registry, ixf_export};
pub use replay::{Findings, Progress, Replay, Summary, show_progress};
pub use server::{Place, Servers};
pub use stayrtr::StayRtr;
pub use stock_peer::{StockLink, StockPeer};

/// The operator that runs a side.
fn domain(side: Side) -> &'static str {
    ["exchange", "partner"][side.index()]
}

fn write(path: &Path, contents: String) -> anyhow::Result<()> {
    std::fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}
