//! Taking the tunnel's samples, and setting its weights.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use ixward_proto::surelink::measurement_service_client::MeasurementServiceClient;
use ixward_proto::surelink::{SetWeightsRequest, WatchSamplesRequest};
use ixward_transport::{connect_local, describe};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tonic::Status;

use super::Shared;

/// Short, since a tunnel that has restarted uses every path until it is told otherwise.
const RETRY: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_MESSAGE_BYTES: usize = 256 << 20;

pub async fn follow(socket: &Path, state: &Shared, ready: watch::Sender<bool>) -> Infallible {
    let mut logged = None;
    loop {
        let Err(error) = session(socket, state, &ready).await;
        let was_following = ready.send_replace(false);
        state.send_if_modified(|state| std::mem::take(&mut state.is_following));
        let error = format!("{error:#}");
        if logged.replace(error.clone()).is_none_or(|logged| was_following || logged != error) {
            tracing::warn!(error, "waiting for the tunnel");
        }
        sleep(RETRY).await;
    }
}

async fn session(socket: &Path, state: &Shared, ready: &watch::Sender<bool>) -> Result<Infallible> {
    let channel = timeout(PATIENCE, connect_local(socket)).await.context("it does not answer")??;
    let mut tunnel = MeasurementServiceClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let mut stream = answer(tunnel.watch_samples(WatchSamplesRequest {})).await?.into_inner();
    loop {
        let samples = answer(stream.message()).await?.context("it has stopped")?;
        let mut taken = Ok(None);
        state.send_if_modified(|state| {
            taken = state.take(&samples.links);
            let has_begun = taken.is_ok() && !std::mem::replace(&mut state.is_following, true);
            has_begun || matches!(taken, Ok(Some(_)))
        });
        if let Some(paths) = taken? {
            answer(tunnel.set_weights(SetWeightsRequest { paths })).await?;
        }
        if ready.send_if_modified(|ready| !std::mem::replace(ready, true)) {
            tracing::info!("following the tunnel");
        }
    }
}

async fn answer<T>(call: impl Future<Output = Result<T, Status>>) -> Result<T> {
    timeout(PATIENCE, call).await.context("it does not answer")?.map_err(|status| anyhow!(describe(&status)))
}
