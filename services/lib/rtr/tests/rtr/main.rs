//! The client against StayRTR, and against a scripted cache for what StayRTR never sends.

#![cfg(test)]

#[path = "../../../vetting/tests/vetting/plain.rs"]
mod plain;
mod protocol;
mod script;
mod stayrtr;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use ixward_rtr::{Config, Validated};
use ixward_vetting::Roa;
use prometheus_client::{encoding::text::encode, registry::Registry};
use serde_json::{Value, json};
use tokio::sync::watch;

type Aspas<'a> = &'a [(u32, &'a [u32])];

fn roa(prefix: &str, max_length: u8, asn: u32) -> Roa {
    Roa { prefix: prefix.parse().unwrap(), max_length, asn }
}

async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(90), work).await.expect("timed out")
}

struct Client {
    data: watch::Receiver<Option<Validated>>,
    registry: Registry,
}

impl Client {
    fn new(caches: &[SocketAddr], mut config: Value) -> Self {
        config["caches"] = json!(caches);
        let mut registry = Registry::default();
        Self { data: ixward_rtr::follow(serde_json::from_value(config).unwrap(), &mut registry), registry }
    }

    async fn holds(&mut self, roas: &[Roa], aspas: Aspas<'_>) {
        let aspas = aspas.iter().map(|(customer, providers)| (*customer, providers.to_vec()));
        let expected = Validated { roas: Arc::new(roas.iter().copied().collect()), aspas: Arc::new(aspas.collect()) };
        soon(self.data.wait_for(|data| data.as_ref() == Some(&expected))).await.unwrap();
    }

    async fn holds_nothing(&mut self) {
        soon(self.data.wait_for(Option::is_none)).await.unwrap();
    }

    /// The sum over all caches.
    fn metric(&self, name: &str) -> u64 {
        let mut text = String::new();
        encode(&mut text, &self.registry).unwrap();
        let samples = text.lines().filter(|line| line.starts_with(&format!("rpki_{name}")));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }

    async fn reports(&self, name: &str, wanted: impl Fn(u64) -> bool) {
        soon(async {
            while !wanted(self.metric(name)) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        })
        .await;
    }
}

#[test]
fn a_bad_configuration_is_named() {
    for (config, cause) in [
        (json!({"caches": []}), "1 to 4 caches"),
        (json!({"caches": ["a:1", "b:1", "c:1", "d:1", "e:1"]}), "1 to 4 caches"),
        (json!({"caches": ["rpki.example.net"]}), "rpki.example.net"),
        (json!({"caches": ["a:1"], "frozen-after": "0s"}), "frozen-after"),
        (json!({"caches": ["a:1"], "expire": "1h"}), "expire-after"),
    ] {
        let error = serde_json::from_value::<Config>(config).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
