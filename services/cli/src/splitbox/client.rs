//! `ixward splitbox apply`, `status` and `stop`: what a member asks of its client.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use ixward_proto::splitbox::{
    ApplyRequest, GetStatusRequest, State, StopRequest, client_service_client::ClientServiceClient,
};
use tonic::{Code, transport::Channel};

use super::{load_chain, status::Status};
use crate::output::{Output, note};
use crate::socket::{MAX_PAGE_BYTES, Socket};

#[derive(clap::Args)]
pub struct Client {
    /// The SplitBox client's socket
    #[arg(long, value_name = "PATH", env = "IXWARD_SPLITBOX_SOCKET", default_value = "/run/ixward/splitbox.sock")]
    socket: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Apply {
    /// The rules, in YAML or JSON
    rules: PathBuf,
    #[command(flatten)]
    client: Client,
}

impl Client {
    fn socket(&self) -> Socket<'_> {
        Socket { path: &self.socket, service: "SplitBox client" }
    }

    async fn connect(&self) -> Result<ClientServiceClient<Channel>> {
        Ok(ClientServiceClient::new(self.socket().connect().await?).max_decoding_message_size(MAX_PAGE_BYTES))
    }

    async fn status(&self) -> Result<(State, Status)> {
        let answer = self.socket().answer(self.connect().await?.get_status(GetStatusRequest {}).await)?;
        Ok((answer.state(), Status::new(answer)?))
    }
}

pub async fn apply(Apply { rules: path, client }: Apply) -> Result<()> {
    let (_, rules) = load_chain(&path)?;
    match client.connect().await?.apply(ApplyRequest { rules }).await {
        Err(refusal) if matches!(refusal.code(), Code::InvalidArgument | Code::FailedPrecondition) => {
            bail!("{} is not applied: {}", path.display(), refusal.message())
        }
        answer => client.socket().answer(answer)?,
    };
    let (state, status) = client.status().await?;
    let problem = status.problem.clone().unwrap_or("the agent has not answered".into());
    let verdict = match state {
        State::Serving | State::Direct => Ok(()),
        _ => Err(anyhow!(
            "the rules are applied and stored, and the client keeps trying to have traffic reach them: {problem}"
        )),
    };
    client.output.conclude(&status.with_full_cost(), verdict)?;
    if state == State::Direct {
        note("warning: the service is down, so the client applies the rules by itself");
    }
    Ok(())
}

pub async fn status(client: Client) -> Result<()> {
    Ok(client.output.print(&client.status().await?.1)?)
}

pub async fn stop(client: Client) -> Result<()> {
    client.socket().answer(client.connect().await?.stop(StopRequest {}).await)?;
    status(client).await
}
