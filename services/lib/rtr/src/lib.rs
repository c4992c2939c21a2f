//! A client for RPKI caches (RFC 6810, RFC 8210 and draft-ietf-sidrops-8210bis).
//!
//! The `rpki` crate reads and writes the PDUs, but for ASPA. Its own client is not used: it fails when a Serial
//! Notify crosses a query, and waits for ever on a cache that stalls in mid-answer.

mod cache;
mod config;
mod merge;
mod metrics;
mod pdu;
mod records;
mod session;

use std::sync::Arc;

pub use config::Config;
use ixward_vetting::{Aspas, Roas};
use prometheus_client::registry::Registry;
use tokio::{sync::watch, task::JoinSet};

/// What the caches say.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Validated {
    /// For origin validation.
    pub roas: Arc<Roas>,
    /// For path verification. Only version 2 of the protocol carries them.
    pub aspas: Arc<Aspas>,
}

/// Follows the caches in the background until the last receiver is dropped. The value is `None` before the first
/// data, and whenever all data has expired.
pub fn follow(config: Config, registry: &mut Registry) -> watch::Receiver<Option<Validated>> {
    let metrics = metrics::Metrics::new(registry);
    let (output, receiver) = watch::channel(None);
    let (reports, feeds) = watch::channel(vec![cache::Feed::default(); config.caches().len()]);
    let mut caches = JoinSet::new();
    for index in 0..config.caches().len() {
        caches.spawn(cache::Cache::new(config.clone(), index, reports.clone(), &metrics).follow());
    }
    tokio::spawn(async move {
        let _aborted_on_drop = caches;
        tokio::select! {
            () = merge::publish(&config, feeds, &output, &metrics) => {}
            () = output.closed() => {}
        }
    });
    receiver
}
