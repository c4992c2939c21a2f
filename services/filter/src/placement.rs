//! Tells placement what the enclave holds, and gives the enclave placement's grants.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use ixward_directory::{Directory, SecretKey, Server};
use ixward_enclave::{Grant, Load};
use ixward_proto::placement::{
    Enclave as EnclaveKind, Holding, InstanceRequest, InstanceResponse,
    placement_service_client::PlacementServiceClient,
};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;

use crate::{config, enclave::Enclave};

const PROTOCOL: u32 = 1;
const INTERVAL: Duration = Duration::from_secs(1);
/// At this, 150,000 rules fill a member's default quota.
const BYTES_PER_RULE: usize = 440;

/// How placement is reached, and what it is told of the host.
pub struct Dialler {
    pub config: config::Placement,
    pub kind: EnclaveKind,
    pub key: Arc<SecretKey>,
    pub directory: watch::Receiver<Arc<Directory>>,
}

impl Dialler {
    async fn dial(&self) -> Result<PlacementServiceClient<Channel>> {
        let listed = self.directory.borrow().filter_fleet().map(|fleet| fleet.placement.clone());
        let key = self.config.key.or(listed.as_ref().map(|listed| listed.key));
        let endpoint = self.config.endpoint.as_ref().map(|it| it.as_str().into()).or(listed.map(|it| it.endpoint));
        let (key, endpoint) = key.zip(endpoint).context("the directory lists no filter fleet")?;
        Ok(PlacementServiceClient::new(ixward_transport::connect(&self.key, &Server { key, endpoint }).await?))
    }
}

pub struct Link {
    dialler: Dialler,
    enclave: Enclave,
    report_key: [u8; 32],
    memory: usize,
    draining: watch::Receiver<bool>,
    /// By prefix, from the last grants. A placement that has restarted learns them from the reports.
    expiries: HashMap<String, u64>,
    /// When the last report was made, and each slice's bytes then.
    last: (Instant, HashMap<String, u64>),
}

impl Link {
    /// From here on, the enclave takes no slice without a grant.
    pub async fn new(
        dialler: Dialler,
        enclave: Enclave,
        report_key: [u8; 32],
        memory: usize,
        draining: watch::Receiver<bool>,
    ) -> Result<Self> {
        enclave.call(|enclave| enclave.grant(Vec::new())).await?;
        let (expiries, last) = (HashMap::new(), (Instant::now(), HashMap::new()));
        Ok(Self { dialler, enclave, report_key, memory, draining, expiries, last })
    }

    /// Returns once the instance has drained. While placement is away, its last grants stay in force.
    pub async fn run(mut self) {
        let mut logged = String::new();
        while let Err(error) = self.converse().await {
            if *self.draining.borrow() && self.last.1.is_empty() {
                return;
            }
            let error = format!("{error:#}");
            if error != logged {
                tracing::warn!(error, "cannot follow placement, so the slices stay as they are");
                logged = error;
            }
            sleep(INTERVAL).await;
        }
    }

    async fn converse(&mut self) -> Result<()> {
        let (reports, stream) = mpsc::channel(1);
        reports.try_send(self.report(0).await?)?;
        let mut responses = self.dialler.dial().await?.instance(ReceiverStream::new(stream)).await?.into_inner();
        let (mut ticks, mut obeyed) = (interval(INTERVAL), 0);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        ticks.reset();
        loop {
            tokio::select! {
                _ = ticks.tick() => {
                    // If placement has not taken the last report, the next one will do as well as this.
                    let _ = reports.try_send(self.report(obeyed).await?);
                }
                response = responses.message() => {
                    let response = response?.context("placement ended the stream")?;
                    self.obey(&response).await?;
                    obeyed = response.serial;
                    if response.drained && *self.draining.borrow() {
                        return Ok(());
                    }
                }
            }
        }
    }

    async fn obey(&mut self, response: &InstanceResponse) -> Result<()> {
        ensure!(response.protocol == PROTOCOL, "placement speaks protocol {}, not {PROTOCOL}", response.protocol);
        let (mut grants, mut expiries) = (Vec::new(), HashMap::new());
        for grant in &response.grants {
            let prefix = grant.prefix.parse().with_context(|| format!("placement grants {:?}", grant.prefix))?;
            let parsed = Grant { member: grant.member, prefix, rules: grant.rules as usize };
            expiries.insert(parsed.prefix.to_string(), grant.expires);
            grants.push(parsed);
        }
        self.expiries = expiries;
        self.enclave.call(|enclave| enclave.grant(grants)).await
    }

    async fn report(&mut self, obeyed: u64) -> Result<InstanceRequest> {
        let Load { memory, slices } = self.enclave.call(|enclave| enclave.load()).await?;
        let now = (Instant::now(), slices.iter().map(|slice| (slice.prefix.to_string(), slice.bytes)).collect());
        let (then, before) = std::mem::replace(&mut self.last, now);
        let seconds = then.elapsed().as_secs_f64();
        let holdings = slices.iter().map(|slice| {
            let prefix = slice.prefix.to_string();
            // A count that has fallen belongs to a slice that was installed again.
            let earlier = before.get(&prefix).copied().filter(|&earlier| earlier <= slice.bytes).unwrap_or(0);
            let (rate, expires) = ((slice.bytes - earlier) as f64 / seconds, self.expiries.get(&prefix).copied());
            Holding { member: slice.member, prefix, rules: slice.rules as u32, rate, expires: expires.unwrap_or(0) }
        });
        let held: usize = slices.iter().map(|slice| slice.rules).sum();
        let config = &self.dialler.config;
        Ok(InstanceRequest {
            protocol: PROTOCOL,
            obeyed,
            id: self.report_key.to_vec().into(),
            endpoint: config.advertise.as_ref().map(|endpoint| endpoint.as_str().into()).unwrap_or_default(),
            rules: (held + self.memory.saturating_sub(memory) / BYTES_PER_RULE) as u32,
            bandwidth: config.gigabits_per_second * 1e9 / 8.0,
            draining: *self.draining.borrow(),
            holdings: holdings.collect(),
            enclave: self.dialler.kind.into(),
        })
    }
}
