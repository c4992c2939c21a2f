//! `ixward steering`.

use anyhow::Result;
use ixward_proto::agent::steering_service_client::SteeringServiceClient;
use ixward_proto::agent::{self as proto, GetSteeringRequest, UnsteerRequest};
use serde::Serialize;

use super::Agent;
use crate::output::{Report, Row, or_dash, table};
use crate::values::present;

#[derive(clap::Args)]
pub struct Arguments {
    /// End it, as for a client that is gone for good. One that runs steers again: use `ixward splitbox stop`
    #[arg(long)]
    stop: bool,
    #[command(flatten)]
    agent: Agent,
}

pub async fn run(Arguments { stop, agent }: Arguments) -> Result<()> {
    let socket = agent.socket();
    let mut client = SteeringServiceClient::new(socket.connect().await?);
    if stop {
        let ended = socket.answer(client.unsteer(UnsteerRequest {}).await)?.prefixes;
        return Ok(agent.output.print(&Stopped { ended })?);
    }
    let steering = socket.answer(client.get_steering(GetSteeringRequest {}).await)?.steering;
    Ok(agent.output.print(&steering.map(Steering::from))?)
}

const NOTHING: &str = "Nothing is steered to SplitBox";

#[derive(Serialize)]
struct Stopped {
    ended: Vec<String>,
}

impl Report for Stopped {
    fn lines(&self) -> Vec<String> {
        let lines: Vec<_> = self.ended.iter().map(|prefix| format!("{prefix}: ended")).collect();
        if lines.is_empty() { vec![NOTHING.into()] } else { lines }
    }
}

#[derive(Serialize)]
struct Steering {
    entry: String,
    lease_seconds: Option<u32>,
    settled: bool,
    prefixes: Vec<Prefix>,
}

#[derive(Serialize)]
struct Prefix {
    prefix: String,
    next_hop: Option<String>,
    problem: Option<String>,
}

impl From<proto::Steering> for Steering {
    fn from(proto::Steering { entry, lease_seconds, settled, prefixes }: proto::Steering) -> Self {
        let prefixes = prefixes.into_iter().map(|proto::SteeredPrefix { prefix, next_hop, problem }| Prefix {
            prefix,
            next_hop: present(next_hop),
            problem: present(problem),
        });
        let lease_seconds = (lease_seconds > 0).then_some(lease_seconds);
        Self { entry, lease_seconds, settled, prefixes: prefixes.collect() }
    }
}

impl Report for Option<Steering> {
    fn lines(&self) -> Vec<String> {
        let Some(Steering { entry, lease_seconds, settled, prefixes }) = self else { return vec![NOTHING.into()] };
        let lasts = lease_seconds.map(|seconds| format!("until the client has been silent for {seconds} s"));
        let mut lines = vec![
            format!("Entry  {entry}"),
            format!("Lasts  {}", lasts.as_deref().unwrap_or("until it is stopped")),
            format!("State  {}", if *settled { "announced" } else { "not yet confirmed" }),
            String::new(),
        ];
        lines.extend(table(prefixes));
        lines
    }
}

impl Row for Prefix {
    const HEADINGS: &[&str] = &["PREFIX", "NEXT HOP", "PROBLEM"];

    fn cells(&self) -> Vec<String> {
        let [next_hop, problem] = [&self.next_hop, &self.problem].map(|it| or_dash(it.as_deref().unwrap_or_default()));
        vec![self.prefix.clone(), next_hop, problem]
    }
}
