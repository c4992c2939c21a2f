//! Following the directory at one registry.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use ixward_directory::{MAX_FILE_BYTES, SecretKey, SignedDirectory};
use ixward_proto::registry::{
    OfferDirectoryRequest, WatchDirectoryRequest, registry_service_client::RegistryServiceClient,
};
use ixward_transport::{ControlPath, RegistryAddress, describe};
use tokio::{
    task::spawn_blocking,
    time::{sleep, timeout},
};
use tonic::transport::Channel;
use tracing::{info, warn};

use super::accepted::Accepted;

/// The version of `WatchDirectory` that this release speaks.
pub const WATCH_PROTOCOL: u32 = 1;
/// The largest answer to `WatchDirectory`.
pub const MAX_WATCH_BYTES: usize = MAX_FILE_BYTES + 1024;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Follower {
    pub control_path: ControlPath,
    pub registry: RegistryAddress,
    pub key: Arc<SecretKey>,
    pub accepted: Arc<Accepted>,
}

impl Follower {
    /// Keeps a stream open, and logs each new reason why it cannot.
    pub async fn run(self) -> Infallible {
        let (mut pause, mut last_reason) = (FIRST_PAUSE, String::new());
        loop {
            let started = Instant::now();
            let Err(error) = self.follow(&mut last_reason).await;
            let reason = describe(error.as_ref());
            if reason != last_reason {
                warn!(registry = %self.registry.endpoint, reason, "cannot follow a registry; trying again");
                last_reason = reason;
            }
            pause = if started.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
            // Every member loses its stream at the same moment, and they should not all return at the same one.
            sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
        }
    }

    async fn follow(&self, last_reason: &mut String) -> Result<Infallible> {
        let channel = self.registry.connect_by(self.control_path, Some(&self.key)).await?.channel;
        let mut client = RegistryServiceClient::new(channel).max_decoding_message_size(MAX_WATCH_BYTES);
        // Version 0 asks even for an older directory, because its statements may be newer.
        let watching = client.watch_directory(WatchDirectoryRequest { protocol: WATCH_PROTOCOL, version: 0 });
        let mut answers = timeout(ANSWER_TIMEOUT, watching).await.context("no answer")??.into_inner();
        let mut previous = None;
        while let Some(answer) = answers.message().await? {
            if previous.is_none() {
                info!(registry = %self.registry.endpoint, version = answer.version, "following a registry");
                last_reason.clear();
            }
            let own = self.accepted.version();
            if let Some(file) = answer.directory {
                let accepted = self.accepted.clone();
                let offer = move || accepted.offer(&SignedDirectory::decode(&file)?);
                if let Err(error) = spawn_blocking(offer).await? {
                    warn!(registry = %self.registry.endpoint, %error, "refused a registry's directory");
                }
            }
            // While versions come fast, one registry trails the other. Only one that starts behind or goes back has
            // lost something.
            if answer.version < own && previous.is_none_or(|last| answer.version < last) {
                self.catch_up(&mut client).await?;
            }
            previous = Some(answer.version);
        }
        bail!("the registry ended the stream")
    }

    async fn catch_up(&self, client: &mut RegistryServiceClient<Channel>) -> Result<()> {
        let accepted = self.accepted.clone();
        let directory = spawn_blocking(move || accepted.copy()).await?.map(Into::into);
        let offering = timeout(ANSWER_TIMEOUT, client.offer_directory(OfferDirectoryRequest { directory }));
        let registry = &self.registry.endpoint;
        match offering.await.context("no answer to the offer of a newer directory")? {
            Ok(answer) => info!(%registry, version = answer.get_ref().version, "gave a registry the newer directory"),
            Err(status) => warn!(%registry, reason = describe(&status), "a registry is behind, and stays so"),
        }
        Ok(())
    }
}
