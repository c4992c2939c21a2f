//! The epochs' Prometheus metrics. None depends on a ballot's contents or on a port's load.

use std::sync::atomic::AtomicU64;

use ixward_selection::server::Summary;
use prometheus_client::{
    metrics::{counter::Counter, gauge::Gauge},
    registry::Registry,
};

use crate::metrics::add;

#[derive(Clone)]
pub struct Metrics {
    pub paired: Gauge,
    pub agents: Gauge,
    pub cut_offs: Counter,
    epochs: Counter,
    members: Gauge,
    busy_seconds: Counter<f64, AtomicU64>,
    epoch_seconds: Gauge<f64, AtomicU64>,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        Self {
            paired: add(registry, "paired", "Whether the link for selection is up", Gauge::default()),
            agents: add(registry, "connected_agents", "Agents with a selection stream", Gauge::default()),
            cut_offs: add(registry, "cut_offs", "Streams closed for bad input or for not reading", Counter::default()),
            epochs: add(registry, "epochs", "Epochs completed", Counter::default()),
            members: add(registry, "members", "Ports whose ballots counted in the last epoch", Gauge::default()),
            busy_seconds: add(registry, "busy_seconds", "Time spent computing completed epochs", Counter::default()),
            epoch_seconds: add(registry, "epoch_seconds", "The last epoch's length, with its rests", Gauge::default()),
        }
    }

    pub fn record(&self, Summary { members, busy, length }: Summary) {
        self.members.set(members as i64);
        self.busy_seconds.inc_by(busy.as_secs_f64());
        self.epoch_seconds.set(length.as_secs_f64());
        self.epochs.inc();
    }
}
