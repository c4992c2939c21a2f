//! `ixward console`.

use std::num::NonZeroU16;

use anyhow::{Context, Result};
use ixward_proto::agent::{
    CreateLinkRequest, EndSessionsRequest, console_access_service_client::ConsoleAccessServiceClient,
};
use serde::Serialize;
use tonic::transport::Uri;

use super::Agent;
use crate::output::{Report, note};

#[derive(clap::Args)]
pub struct Arguments {
    /// The page to open, as in /ddos
    #[arg(long, value_name = "PATH", value_parser = parse_page)]
    page: Option<String>,
    /// Name this port on 127.0.0.1, where `ssh -L` or `kubectl port-forward` has put the console
    #[arg(long)]
    port: Option<NonZeroU16>,
    /// Make no link, but end every session and every link that has not been used
    #[arg(long, conflicts_with_all = ["page", "port"])]
    sign_out: bool,
    #[command(flatten)]
    agent: Agent,
}

fn parse_page(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|character| character.is_ascii_graphic() && character != '#');
    is_plain.then(|| text.trim_start_matches('/').into()).ok_or("expected a path with no space or #, such as /ddos")
}

#[derive(Serialize)]
struct Link {
    url: String,
    valid_seconds: u32,
}

impl Report for Link {
    fn lines(&self) -> Vec<String> {
        vec![self.url.clone()]
    }
}

#[derive(Serialize)]
struct Ended {
    sessions: u32,
}

impl Report for Ended {
    fn lines(&self) -> Vec<String> {
        vec![format!("Sessions ended: {}.", self.sessions)]
    }
}

pub async fn run(Arguments { page, port, sign_out, agent }: Arguments) -> Result<()> {
    let socket = agent.socket();
    let mut client = ConsoleAccessServiceClient::new(socket.connect().await?);
    if sign_out {
        let sessions = socket.answer(client.end_sessions(EndSessionsRequest {}).await)?.sessions;
        return Ok(agent.output.print(&Ended { sessions })?);
    }
    let link = socket.answer(client.create_link(CreateLinkRequest {}).await)?;
    let (origin, fragment) = link.url.split_once("/#").context("the agent's link has no secret")?;
    let origin = match port {
        Some(port) => format!("{}://127.0.0.1:{port}", origin.parse::<Uri>()?.scheme_str().unwrap_or("http")),
        None => origin.into(),
    };
    let url = format!("{origin}/{}#{fragment}", page.unwrap_or_default());
    agent.output.print(&Link { url, valid_seconds: link.valid_seconds })?;
    if !agent.output.is_json() {
        note(&format!("Open it within {} minutes. It signs one browser in, once.", link.valid_seconds / 60));
    }
    Ok(())
}
