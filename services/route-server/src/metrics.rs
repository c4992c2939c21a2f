//! The server's Prometheus metrics. None depends on who gets a route.

use std::time::Duration;

use ixward_pair::Pair;
use prometheus_client::{
    metrics::{
        counter::Counter,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

use crate::engine::Engine;

pub struct Metrics {
    pub pairings: Counter,
    pub cut_offs: Counter,
    outputs: Counter,
    batch_seconds: Histogram,
    paired: Gauge,
    members: Gauge,
    routes: Gauge,
    withheld: Gauge,
    pool: Gauge,
    directory_version: Gauge,
}

pub fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let mut counter = |name, help| add(registry, name, help, Counter::default());
        let pairings = counter("pairings", "Links made to the other server");
        let cut_offs = counter("cut_offs", "Streams closed for bad input or for falling behind");
        let outputs = counter("outputs", "Key shares computed, one for each route and recipient");
        let buckets = Histogram::new(exponential_buckets(0.000_25, 2.0, 14));
        let batch_seconds = add(registry, "batch_seconds", "Time from a plan to its dispatches", buckets);
        let mut gauge = |name, help| add(registry, name, help, Gauge::default());
        Self {
            pairings,
            cut_offs,
            outputs,
            batch_seconds,
            paired: gauge("paired", "Whether the link to the other server is up"),
            members: gauge("connected_members", "Agents with a stream to this server"),
            routes: gauge("routes", "Sealed routes held"),
            withheld: gauge("withheld_routes", "Held routes that an import filter keeps from going out"),
            pool: gauge("pooled_transfers", "Precomputed pairs of oblivious transfers"),
            directory_version: gauge("directory_version", "The version of the directory in use"),
        }
    }

    pub fn record_batch(&self, outputs: usize, took: Duration) {
        self.outputs.inc_by(outputs as u64);
        self.batch_seconds.observe(took.as_secs_f64());
    }

    pub fn record_state(&self, engine: &Engine, pair: Option<&Pair>) {
        self.paired.set(pair.is_some().into());
        self.members.set(engine.streams.iter().len() as i64);
        self.routes.set(engine.server.table().map_or(0, |table| table.total_routes()) as i64);
        self.withheld.set(engine.server.table().map_or(0, |table| table.total_withheld()) as i64);
        self.pool.set(pair.map_or(0, Pair::pool_level) as i64);
        self.directory_version.set(engine.directory().version() as i64);
    }
}
