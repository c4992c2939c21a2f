//! Calls past the limits of the client's socket.

use std::{convert::Infallible, future::poll_fn};

use anyhow::{Context, Result};
use futures::{future::select_all, stream::pending};
use ixward_proto::splitbox::{ApplyRequest, client_service_client::ClientServiceClient};
use ixward_rules::MAX_FILE_BYTES;
use ixward_sandbox::sandboxed;
use tokio::{runtime::Runtime, time::timeout};
use tonic::codegen::{Service, http};
use tonic::{Status, body::Body, service::AxumBody, transport::Channel};

use crate::THREE;
use crate::site::{PATIENCE, Site};

/// Its message never comes, so only a refusal answers it.
async fn endless_call(mut channel: Channel) -> Result<Status> {
    let body = Body::new(AxumBody::from_stream(pending::<Result<Vec<u8>, Infallible>>()));
    let request = http::Request::post("/ixward.splitbox.v1.ClientService/Apply").body(body)?;
    poll_fn(|context| channel.poll_ready(context)).await?;
    Status::from_header_map(channel.call(request).await?.headers()).context("it is not refused")
}

#[test]
fn the_client_refuses_too_long_a_file_and_too_many_calls() -> Result<()> {
    sandboxed(|folder| {
        let mut site = Site::new(folder, &THREE)?;
        site.start(&["client"], "")?;
        let runtime = Runtime::new()?;
        runtime.block_on(async {
            let channel = ixward_transport::connect_local(&site.folder.join("client.sock")).await?;
            let request = ApplyRequest { rules: " ".repeat(MAX_FILE_BYTES + 1) };
            let refusal = ClientServiceClient::new(channel.clone()).apply(request).await.unwrap_err();
            assert_eq!(refusal.message(), "it is larger than the limit of 128 MiB");

            let calls = (0..17).map(|_| Box::pin(endless_call(channel.clone())));
            let (first, ..) = timeout(PATIENCE, select_all(calls)).await?;
            assert_eq!(first?.message(), "the client takes 16 calls at once");
            anyhow::Ok(())
        })?;
        // The connection goes with it.
        drop(runtime);
        site.until("a free place", |status| status["state"] == "idle").map(drop)
    })
}
