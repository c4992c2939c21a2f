//! The Prometheus metrics of the RPKI feed.

use ixward_directory::Endpoint;
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use crate::Validated;

type Labels = [(&'static str, String); 1];

#[derive(Default)]
pub struct Metrics {
    connected: Family<Labels, Gauge>,
    used: Family<Labels, Gauge>,
    failures: Family<Labels, Counter>,
    roas: Gauge,
    aspas: Gauge,
}

fn labels(cache: &Endpoint) -> Labels {
    [("cache", cache.to_string())]
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        let registry = registry.sub_registry_with_prefix("rpki");
        registry.register(
            "cache_connected",
            "Whether the cache is connected and has answered",
            metrics.connected.clone(),
        );
        registry.register("cache_used", "Whether the cache's data is in use", metrics.used.clone());
        registry.register("cache_failures", "Connections to the cache that failed or ended", metrics.failures.clone());
        registry.register("roas", "ROAs in use", metrics.roas.clone());
        registry.register("aspas", "ASPA records in use", metrics.aspas.clone());
        metrics
    }

    pub fn failures(&self, cache: &Endpoint) -> Counter {
        self.failures.get_or_create(&labels(cache)).clone()
    }

    pub fn record_cache(&self, cache: &Endpoint, connected: bool, used: bool) {
        self.connected.get_or_create(&labels(cache)).set(connected.into());
        self.used.get_or_create(&labels(cache)).set(used.into());
    }

    pub fn record_data(&self, data: &Validated) {
        self.roas.set(data.roas.len() as i64);
        self.aspas.set(data.aspas.iter().len() as i64);
    }
}
