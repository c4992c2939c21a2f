//! Publishing our endpoints, and knowing where the registries are.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::future::pending;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::future::join_all;
use ixward_directory::SecretKey;
use ixward_proto::registry::SetSurelinkEndpointsRequest;
use ixward_proto::registry::registry_service_client::RegistryServiceClient;
use ixward_service::Source;
use ixward_transport::{RegistryAddress, describe};
use parking_lot::Mutex;
use tokio::net::lookup_host;
use tokio::time::{sleep, timeout};

use super::Tunnel;
use super::links::View;
use crate::config::Config;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(120);
/// A registry that was restored from a backup has forgotten, even though the directory has not.
const REPEAT: Duration = Duration::from_secs(3600);
const PATIENCE: Duration = Duration::from_secs(10);
const LOOKUP_INTERVAL: Duration = Duration::from_secs(60);

/// Each map is by the registry's endpoint.
#[derive(Default)]
pub struct Registries {
    refusals: Mutex<BTreeMap<String, String>>,
    addresses: Mutex<BTreeMap<String, Vec<IpAddr>>>,
}

impl Registries {
    /// Why the directory does not list exactly our endpoints.
    pub fn explain_unlisted(&self, config: &Config) -> String {
        let refusals: Vec<_> = self.refusals.lock().values().cloned().collect();
        match config.directory.registries.len() {
            0 => "ask the operators to list them in the directory file".into(),
            _ if !refusals.is_empty() => refusals.join("; "),
            1 => "both operators must be told of them, and `directory.registries` names only one".into(),
            _ => "the registries list them once both have been told".into(),
        }
    }

    pub fn addresses(&self) -> Vec<(String, IpAddr)> {
        let addresses = self.addresses.lock();
        addresses.iter().flat_map(|(name, all)| all.iter().map(|&address| (name.clone(), address))).collect()
    }
}

/// Whether the directory lists our endpoints and no others.
pub fn is_listed(config: &Config, view: &View) -> bool {
    view.own.as_ref().map(|own| &own.surelink_endpoints).is_some_and(|listed| {
        listed.len() == config.endpoints.len() && config.endpoints.iter().all(|ours| listed.contains(&ours.listing))
    })
}

fn configured(config: &Config) -> Vec<RegistryAddress> {
    match config.directory.source(&config.folder) {
        Ok(Source::Registries(registries)) => registries,
        _ => Vec::new(),
    }
}

pub async fn publish(tunnel: &Tunnel, key: &SecretKey) -> Infallible {
    join_all(configured(&tunnel.config).iter().map(|registry| keep_published(tunnel, registry, key))).await;
    pending().await
}

async fn keep_published(tunnel: &Tunnel, registry: &RegistryAddress, key: &SecretKey) -> Infallible {
    let (name, mut views, mut retry) = (registry.endpoint.to_string(), tunnel.view.clone(), FIRST_RETRY);
    loop {
        let answer = timeout(PATIENCE, tell(&tunnel.config, registry, key)).await;
        match answer.context("no answer").flatten() {
            Ok(()) => {
                tunnel.registries.refusals.lock().remove(&name);
                if is_listed(&tunnel.config, &tunnel.view()) {
                    retry = FIRST_RETRY;
                    let _ = timeout(REPEAT, views.wait_for(|view| !is_listed(&tunnel.config, view))).await;
                }
            }
            Err(error) => {
                let refusal = format!("the registry at {name} has not taken them: {error:#}");
                if tunnel.registries.refusals.lock().insert(name.clone(), refusal).is_none() {
                    tracing::warn!(registry = name, error = format!("{error:#}"), "cannot publish our endpoints");
                }
            }
        }
        sleep(retry).await;
        retry = LAST_RETRY.min(2 * retry);
    }
}

async fn tell(config: &Config, registry: &RegistryAddress, key: &SecretKey) -> Result<()> {
    let mut client = RegistryServiceClient::new(registry.connect(Some(key)).await?.channel);
    let endpoints = config.endpoints.iter().map(|endpoint| (&endpoint.listing).into()).collect();
    let answer = client.set_surelink_endpoints(SetSurelinkEndpointsRequest { endpoints }).await;
    answer.map(drop).map_err(|status| anyhow!(describe(&status)))
}

/// A name that does not resolve keeps the addresses that it had.
pub async fn locate(tunnel: &Tunnel) -> Infallible {
    loop {
        for registry in configured(&tunnel.config) {
            if let Ok(found) = lookup_host(registry.endpoint.as_str()).await {
                let addresses = found.map(|address| address.ip().to_canonical()).collect();
                tunnel.registries.addresses.lock().insert(registry.endpoint.to_string(), addresses);
            }
        }
        sleep(LOOKUP_INTERVAL).await;
    }
}
