//! The client's counters, under the names that its status and its metrics share.

use ixward_splitting::{ClientTotals, PortCounts};
use prometheus_client::{metrics::gauge::Gauge, registry::Registry};

use crate::metrics::{Counters, Metrics};

pub fn packets(totals: &ClientTotals) -> [(&'static str, u64); 5] {
    [
        ("judged", totals.judged),
        ("direct", totals.direct_judged),
        ("passed", totals.functions.passed),
        ("outbound", totals.functions.outbound),
        ("probes", totals.probes),
    ]
}

pub fn drops(totals: &ClientTotals) -> [(&'static str, u64); 14] {
    let (functions, ports): (_, PortCounts) = (totals.functions, totals.outside + totals.inside);
    [
        ("rule", functions.dropped_by_rule),
        ("over_limit", functions.dropped_over_limit),
        ("untranslatable", functions.dropped_untranslatable),
        ("malformed", functions.dropped_malformed + ports.malformed),
        ("incomplete", totals.incomplete),
        ("unknown_label", totals.unknown_label),
        ("rejected", totals.rejected),
        ("unknown_epoch", totals.unknown_epoch),
        ("not_steered", totals.direct_dropped),
        ("no_route", totals.no_route),
        ("expired", totals.expired),
        ("unresolved", ports.unresolved),
        ("too_long", totals.too_big + ports.too_long),
        ("congested", ports.unsent + ports.missed),
    ]
}

pub struct ClientMetrics {
    pub common: Metrics,
    drops: Counters,
    serving: Gauge,
    connections: Gauge,
}

impl ClientMetrics {
    pub fn new() -> (Self, Registry) {
        let ((common, mut registry), serving, connections) = (Metrics::new(), Gauge::default(), Gauge::default());
        let drops = Counters::new(&mut registry, "drops", "cause", "Packets and datagrams that were dropped");
        registry.register("serving", "Whether probes come through every party and traffic is steered", serving.clone());
        registry.register("connections", "Connections that the client knows", connections.clone());
        (Self { common, drops, serving, connections }, registry)
    }

    pub fn observe(&self, totals: &ClientTotals, is_serving: bool) {
        self.common.packets.raise_to(packets(totals));
        self.common.observe_port("outside", totals.outside);
        self.common.observe_port("inside", totals.inside);
        self.drops.raise_to(drops(totals));
        self.serving.set(is_serving.into());
        self.connections.set(totals.functions.connections as i64);
    }
}
