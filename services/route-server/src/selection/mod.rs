//! SELECT-BEST, beside the dispatch of routes. It has streams and a link of its own, and shares only the directory.

mod agents;
mod config;
mod epochs;
mod links;
mod load;
mod metrics;
mod prometheus;
mod service;

use std::{path::Path, sync::Arc};

use anyhow::ensure;
use ixward_directory::{Directory, PublicKey, SecretKey, Server, Side};
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use tonic::service::Routes;

pub use self::config::Config;
use self::{agents::Agents, epochs::Epochs, links::Links, load::Ports, metrics::Metrics};
use crate::place::Place;

/// Where the server stands, now and later.
#[derive(Clone)]
pub struct Standing {
    pub place: Place,
    pub directory: watch::Receiver<Arc<Directory>>,
}

impl Standing {
    /// The server with which this one may hold epochs. Only the lowest pair does, or a member could ask each pair.
    fn partner_in(&self, directory: &Directory) -> Option<Server> {
        self.place.partner(directory).filter(|_| directory.pairs()[0].id == self.place.pair).cloned()
    }

    fn partner(&self) -> Option<Server> {
        self.partner_in(&self.directory.borrow())
    }
}

/// What the rest of the server needs of selection.
pub struct Selection {
    /// The keys that must be let in to report load.
    pub feed_keys: Vec<PublicKey>,
    /// Only a server A that selects has them.
    ports: Option<Arc<Ports>>,
}

impl Selection {
    /// Starts selection and adds its services to `routes`, unless this is a server A without the section. A server B
    /// is idle until an agent comes, which happens only if server A says that it selects.
    pub fn start(
        config: Option<Config>,
        base: &Path,
        standing: Standing,
        key: Arc<SecretKey>,
        registry: &mut Registry,
        routes: &mut Routes,
    ) -> anyhow::Result<Self> {
        let side = standing.place.side;
        let mut selection = Self { feed_keys: Vec::new(), ports: None };
        let Some(config) = config.or_else(|| (side == Side::B).then(Config::default)) else { return Ok(selection) };
        ensure!(
            side == Side::A || config.load.is_none(),
            "this is server B, which must not know the ports' load: remove `load` from `selection`"
        );
        let (terms, registry) = (config.terms()?, registry.sub_registry_with_prefix("selection"));
        let metrics = Metrics::new(registry);
        let agents = Arc::new(Agents::new(standing.clone(), metrics.clone()));
        let (links, served) = Links::new(standing.clone(), key, &agents, std::mem::take(routes));
        *routes = served.add_service(service::new(agents.clone()));

        if side == Side::A {
            let load = config.load.unwrap_or_default();
            let ports = Ports::new(&load, standing.directory.clone(), registry);
            if let Some(prometheus) = load.prometheus {
                prometheus.follow(base, standing.clone(), ports.clone(), registry)?;
            }
            *routes = std::mem::take(routes).add_service(load::for_feeds(ports.clone(), load.feed_keys.clone()));
            selection = Self { feed_keys: load.feed_keys, ports: Some(ports) };
        }
        tokio::spawn(Epochs { standing, agents, ports: selection.ports.clone(), metrics }.run(terms, links));
        Ok(selection)
    }

    /// Whether to tell agents that this server selects.
    pub fn is_offered(&self) -> bool {
        self.ports.is_some()
    }

    /// Adds what the operator's socket serves.
    pub fn add_local(&self, routes: Routes) -> Routes {
        routes.add_service(load::service(self.ports.clone()))
    }
}
