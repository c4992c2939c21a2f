//! The metrics of the BGP side. The member registers those of the route servers' side.

use std::net::IpAddr;

use ixward_proto::agent::BgpSession;
use prometheus_client::metrics::{counter::Counter, gauge::Gauge};
use prometheus_client::registry::{Metric, Registry};

/// Every neighbour, as the API shows it.
#[derive(Clone, Default)]
pub struct Sessions(pub Vec<(IpAddr, Metrics)>);

impl Sessions {
    pub fn describe(&self) -> Vec<BgpSession> {
        let session = |(address, metrics): &(IpAddr, Metrics)| BgpSession {
            address: address.to_string(),
            established: metrics.established.get() > 0,
            sessions: metrics.sessions.get(),
            advertised_routes: metrics.advertised_routes.get().try_into().unwrap_or(0),
        };
        self.0.iter().map(session).collect()
    }
}

/// One neighbour's metrics.
#[derive(Clone)]
pub struct Metrics {
    pub established: Gauge,
    pub sessions: Counter,
    pub updates: Counter,
    pub malformed_updates: Counter,
    pub refused_routes: Counter,
    pub stale_routes: Gauge,
    pub advertised_routes: Gauge,
    pub sent_announcements: Counter,
    pub sent_withdrawals: Counter,
    pub withheld_routes: Counter,
}

impl Metrics {
    pub fn new(registry: &mut Registry, neighbour: IpAddr) -> Self {
        let registry = registry.sub_registry_with_label(("neighbour".into(), neighbour.to_string().into()));
        Self {
            established: add(registry, "bgp_established", "Whether the session with the router is up"),
            sessions: add(registry, "bgp_sessions", "Sessions established with the router"),
            updates: add(registry, "bgp_updates", "UPDATEs read from the router"),
            malformed_updates: add(registry, "bgp_malformed_updates", "UPDATEs with a fault that the session survived"),
            refused_routes: add(registry, "bgp_refused_routes", "Routes from the router that could not be announced"),
            stale_routes: add(registry, "bgp_stale_routes", "Routes that are kept while the router restarts"),
            advertised_routes: add(registry, "bgp_advertised_routes", "Routes that the router holds from the agent"),
            sent_announcements: add(registry, "bgp_sent_announcements", "Routes announced to the router"),
            sent_withdrawals: add(registry, "bgp_sent_withdrawals", "Routes withdrawn from the router"),
            withheld_routes: add(registry, "bgp_withheld_routes", "Times that a route could not be sent to the router"),
        }
    }
}

pub fn refused_connections(registry: &mut Registry) -> Counter {
    add(registry, "bgp_refused_connections", "Connections from addresses that are not neighbours")
}

pub fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
