//! The stream to placement, which is open only while there is something to report.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use futures::{Stream, StreamExt, stream};
use ixward_proto::placement::{MemberRequest, placement_service_client::PlacementServiceClient};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::Context;
use crate::machine::{Event, PROTOCOL};

const INTERVAL: Duration = Duration::from_secs(1);
/// Placement reads reports no faster.
const GAP: Duration = Duration::from_millis(100);
const DEADLINE: Duration = Duration::from_secs(15);
/// The rounds for which it stays with nothing to report, so that placement hears of the last contract's end.
const IDLE_ROUNDS: u32 = 5;

pub async fn run(context: Context, mut reports: watch::Receiver<MemberRequest>) {
    while reports.wait_for(|report| !report.contracts.is_empty()).await.is_ok() {
        if let Err(error) = converse(&context, &reports).await {
            context.tell(Event::PlacementFailed(ixward_transport::describe(&*error))).await;
            sleep(INTERVAL).await;
        }
    }
}

async fn converse(context: &Context, reports: &watch::Receiver<MemberRequest>) -> Result<()> {
    let listed = || context.member.directory().filter_fleet().map(|fleet| fleet.placement.clone());
    let server = listed().context("the directory lists no filter fleet")?;
    let mut client = PlacementServiceClient::new(context.member.control_path().connect(&context.key, &server).await?);
    let silence = || format!("{} has sent no orders for {DEADLINE:?}", server.endpoint);
    let opening = timeout(DEADLINE, client.member(latest(reports.clone())));
    let (mut responses, mut idle) = (opening.await.ok().with_context(silence)??.into_inner(), 0);
    while idle < IDLE_ROUNDS && listed().as_ref() == Some(&server) {
        let response = timeout(DEADLINE, responses.message()).await.ok().with_context(silence)??;
        let orders = response.context("it ended the stream")?;
        ensure!(orders.protocol == PROTOCOL, "it speaks protocol {}, and this agent {PROTOCOL}", orders.protocol);
        context.tell(Event::Orders(orders)).await;
        idle = if reports.borrow().contracts.is_empty() { idle + 1 } else { 0 };
    }
    Ok(())
}

/// The report at once, after each change, and at least once a second.
fn latest(mut reports: watch::Receiver<MemberRequest>) -> impl Stream<Item = MemberRequest> {
    let first = reports.borrow_and_update().clone();
    stream::iter([first]).chain(stream::unfold(reports, |mut reports| async move {
        sleep(GAP).await;
        timeout(INTERVAL - GAP, reports.changed()).await.unwrap_or(Ok(())).ok()?;
        let report = reports.borrow_and_update().clone();
        Some((report, reports))
    }))
}
