//! Port load from a PromQL instant query. No error here quotes a sample.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use ixward_proto::routes::PortLoad;
use prometheus_client::{metrics::counter::Counter, registry::Registry};
use serde::{Deserialize, de::IgnoredAny};
use tracing::{info, warn};
use ureq::{Agent, http::Uri};

use super::{
    Standing,
    load::{MAX_ENTRIES, Ports},
};
use crate::metrics::add;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: u64 = 16 << 20;
const MAX_TOKEN_BYTES: usize = 64 << 10;

/// It has no `Debug`, because the URL may hold a password.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    url: String,
    query: String,
    /// The label whose value is the port's address.
    #[serde(default = "default_label")]
    label: String,
    #[serde(default = "default_interval", with = "humantime_serde")]
    interval: Duration,
    token_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
}

fn default_label() -> String {
    "address".to_owned()
}

fn default_interval() -> Duration {
    Duration::from_secs(15)
}

/// The envelope of Prometheus's HTTP API.
#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Answer {
    Success { data: Data },
    Error { error: String },
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Sample>,
}

#[derive(Deserialize)]
struct Sample {
    metric: HashMap<String, String>,
    /// The time, and the number as text.
    value: (IgnoredAny, String),
}

impl Config {
    pub fn check(&self, max_age: Duration) -> Result<()> {
        let usable = |url: Uri| matches!(url.scheme_str(), Some("http" | "https")) && url.query().is_none();
        ensure!(self.url.parse().is_ok_and(usable), "Prometheus's url must be like http://prometheus:9090");
        ensure!(!self.query.trim().is_empty(), "Prometheus's query is empty");
        ensure!(
            (SHORTEST_INTERVAL..max_age).contains(&self.interval),
            "Prometheus's interval must be at least 100ms, and below max-age or load would lapse between queries"
        );
        Ok(())
    }

    /// Queries on a thread of its own for as long as the process lives, whenever this is the lowest pair.
    pub fn follow(mut self, base: &Path, standing: Standing, ports: Arc<Ports>, registry: &mut Registry) -> Result<()> {
        self.token_file = self.token_file.map(|file| base.join(file));
        self.token()?;
        let agent = agent(self.ca_file.as_ref().map(|file| base.join(file)).as_deref())?;
        let failures: Counter = add(registry, "prometheus_failures", "Queries that gave no load", Counter::default());
        let mut logged = Some(String::new());
        thread::Builder::new().name("prometheus".into()).spawn(move || {
            loop {
                if standing.partner().is_some() {
                    let outcome = self.query(&agent).and_then(|entries| self.report(&entries, &ports));
                    let trouble =
                        outcome.inspect_err(|_| _ = failures.inc()).unwrap_or_else(|error| Some(format!("{error:#}")));
                    match &trouble {
                        _ if trouble == logged => {}
                        Some(reason) => warn!(reason, "Prometheus does not give all the load that was asked for"),
                        None => info!("Prometheus gives the ports' load"),
                    }
                    logged = trouble;
                }
                thread::sleep(self.interval);
            }
        })?;
        Ok(())
    }

    /// It is read for each query, so that it can be rotated.
    fn token(&self) -> Result<Option<String>> {
        let Some(file) = &self.token_file else { return Ok(None) };
        let bytes = ixward_service::read_bounded(file, MAX_TOKEN_BYTES)?;
        let text = String::from_utf8_lossy(&bytes);
        let token = text.trim_start_matches('\u{feff}').trim();
        ensure!(token.bytes().all(|b| b.is_ascii_graphic()), "{} must hold one line of plain ASCII", file.display());
        Ok(Some(token.to_owned()))
    }

    fn query(&self, agent: &Agent) -> Result<Vec<PortLoad>> {
        let mut request =
            agent.get(format!("{}/api/v1/query", self.url.trim_end_matches('/'))).query("query", &self.query);
        if let Some(token) = self.token()? {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let mut response = request.call().context("no answer came")?;
        let body = response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?;
        let samples = match serde_json::from_slice(&body) {
            Ok(Answer::Success { data }) => data.result,
            Ok(Answer::Error { error }) => bail!("it refused the query: {error:.500}"),
            Err(_) => bail!("its answer, with the status {}, is not an instant vector", response.status()),
        };
        ensure!(samples.len() <= MAX_ENTRIES, "the query gives more than {MAX_ENTRIES} series");
        let entry = |Sample { mut metric, value: (_, number) }| PortLoad {
            address: metric.remove(&self.label).unwrap_or_default(),
            utilisation: number.parse().unwrap_or(f64::NAN),
        };
        Ok(samples.into_iter().map(entry).collect())
    }

    /// Fails if no entry is of use, and otherwise says what was left out.
    fn report(&self, entries: &[PortLoad], ports: &Ports) -> Result<Option<String>> {
        ensure!(!entries.is_empty(), "the query gives no series");
        let ignored = ports.report(entries);
        let Some(first) = ignored.first() else { return Ok(None) };
        let (label, value) = (&self.label, &entries[first.index as usize].address);
        let trouble = format!("{} series left out, as {label}=\"{value:.60}\": {}", ignored.len(), first.reason);
        ensure!(ignored.len() < entries.len(), "all {trouble}");
        Ok(Some(trouble))
    }
}

/// It uses no proxy and follows no redirect, so load and the token stay with the configured host.
fn agent(ca_file: Option<&Path>) -> Result<Agent> {
    let tls = ixward_transport::https_settings(ca_file)?;
    let config = Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(0);
    Ok(config.tls_config(tls).timeout_global(Some(TIMEOUT)).build().into())
}
