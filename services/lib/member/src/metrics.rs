//! A member's Prometheus metrics, read from its status at each scrape.

use std::fmt;

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
    registry::Registry,
};

use crate::Member;

impl Member {
    /// Adds the member's metrics to a registry.
    pub fn register_metrics(&self, registry: &mut Registry) {
        registry.register_collector(Box::new(Metrics(self.clone())));
    }
}

struct Metrics(Member);

impl fmt::Debug for Metrics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Metrics")
    }
}

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let status = self.0.status();
        let in_band = status.servers.iter().filter(|server| server.in_band).count();
        for (name, help, value) in [
            ("synchronised", "Whether every prefix has a working pair of servers", usize::from(status.synchronised)),
            ("held_routes", "Routes held from other members", status.counts.held_routes),
            ("stale_routes", "Held routes that date from a lost session", status.counts.stale_routes),
            ("announced_routes", "The member's own routes", status.counts.announced_routes),
            ("unsent_changes", "Own changes that the servers have not yet dispatched", status.counts.unsent),
            ("followed_rosters", "Other members' rosters that are in force", self.0.steered().borrow().len()),
            ("in_band_connections", "Streams to route servers that could not use the control address", in_band),
        ] {
            ConstGauge::new(value as u64).encode(encoder.encode_descriptor(name, help, None, MetricType::Gauge)?)?;
        }
        for (name, help, value) in [
            ("sessions", "Sessions begun with the route servers", status.counts.sessions),
            ("forged_routes", "Routes dropped as malformed or not as declared", status.counts.forgeries),
            ("selection_answers", "Epochs of SELECT-BEST that gave an answer", status.selection_answers),
        ] {
            ConstCounter::new(value).encode(encoder.encode_descriptor(name, help, None, MetricType::Counter)?)?;
        }
        let help = "Whether the stream to a route server is open";
        let mut connected = encoder.encode_descriptor("server_connected", help, None, MetricType::Gauge)?;
        for server in status.servers {
            let labels = [("server", server.side), ("pair", server.pair.to_string())];
            ConstGauge::new(u64::from(server.connected)).encode(connected.encode_family(&labels)?)?;
        }
        Ok(())
    }
}
