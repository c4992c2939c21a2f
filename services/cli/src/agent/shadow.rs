//! `ixward shadow`: how a member's table differs from that of each classic route server.

use anyhow::{Result, bail, ensure};
use ixward_proto::agent::{self as proto, CompareRequest, CompareResponse, shadow_service_client::ShadowServiceClient};
use serde::Serialize;

use super::Agent;
use crate::{
    output::{Report, Row, table},
    socket::{MAX_PAGE_BYTES, Socket},
    values::present,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// List the intended differences too, such as those that the import policy makes
    #[arg(long)]
    intended: bool,
    /// Show both sides' routes for each difference
    #[arg(long)]
    detail: bool,
    #[command(flatten)]
    agent: Agent,
}

#[derive(Serialize)]
struct Comparisons {
    ok: bool,
    servers: Vec<Comparison>,
    #[serde(skip)]
    detail: bool,
}

#[derive(Serialize)]
struct Comparison {
    classic_server: String,
    incomplete: Option<String>,
    add_path: bool,
    equal: u64,
    counts: Vec<Count>,
    differences: Vec<Difference>,
}

#[derive(Serialize)]
struct Count {
    kind: String,
    intended: bool,
    prefixes: u64,
}

#[derive(Serialize)]
struct Difference {
    prefix: String,
    kind: String,
    intended: bool,
    detail: String,
    classic_routes: Vec<String>,
    ixward_routes: Vec<String>,
}

pub async fn run(Arguments { intended, detail, agent }: Arguments) -> Result<()> {
    let socket = Socket { service: "agent in shadow mode", ..agent.socket() };
    let mut client = ShadowServiceClient::new(socket.connect().await?).max_decoding_message_size(MAX_PAGE_BYTES);
    let (mut servers, mut differences) = (Vec::new(), Vec::new());
    let collect = |page: CompareResponse| {
        differences.extend(page.differences.into_iter().map(Difference::from));
        if let Some(proto::ComparisonSummary { incomplete, add_path, equal, counts }) = page.summary {
            let count = |proto::DifferenceCount { kind, intended, prefixes }| Count { kind, intended, prefixes };
            servers.push(Comparison {
                classic_server: page.classic_server,
                incomplete: present(incomplete),
                add_path,
                equal,
                counts: counts.into_iter().map(count).collect(),
                differences: std::mem::take(&mut differences),
            });
        }
        Ok(())
    };
    socket.each_page(client.compare(CompareRequest { intended }).await, collect).await?;
    let verdict = judge(&servers);
    agent.output.conclude(&Comparisons { ok: verdict.is_ok(), servers, detail }, verdict)
}

fn judge(servers: &[Comparison]) -> Result<()> {
    ensure!(!servers.is_empty(), "the agent compared its table with no classic server");
    for Comparison { classic_server, incomplete, .. } in servers {
        if let Some(reason) = incomplete {
            bail!("the comparison with {classic_server} is incomplete: {reason}");
        }
    }
    let counts = servers.iter().flat_map(|server| &server.counts);
    let unintended: u64 = counts.filter(|count| !count.intended).map(|count| count.prefixes).sum();
    ensure!(unintended == 0, "the tables differ. Differences that are not intended: {unintended}");
    Ok(())
}

impl From<proto::Difference> for Difference {
    fn from(
        proto::Difference { prefix, kind, intended, detail, classic_routes, ixward_routes }: proto::Difference,
    ) -> Self {
        Self { prefix, kind, intended, detail, classic_routes, ixward_routes }
    }
}

impl Row for Difference {
    const HEADINGS: &[&str] = &["PREFIX", "DIFFERENCE", "DETAIL"];

    fn cells(&self) -> Vec<String> {
        vec![self.prefix.clone(), self.kind.clone(), self.detail.clone()]
    }
}

impl Comparison {
    fn lines(&self, detail: bool) -> Vec<String> {
        let paths = if self.add_path { "every path" } else { "only its best paths" };
        let mut lines = vec![format!("Classic server {}, which sends {paths}", self.classic_server)];
        lines.extend(self.incomplete.iter().map(|reason| format!("  Incomplete: {reason}")));
        lines.push(format!("{:>9}  equal", self.equal));
        lines.extend(self.counts.iter().filter(|count| count.prefixes > 0).map(
            |Count { kind, intended, prefixes }| {
                format!("{prefixes:>9}  {kind}{}", if *intended { " (intended)" } else { "" })
            },
        ));
        lines.push(String::new());
        if self.differences.is_empty() {
            return lines;
        }
        let mut rows = table(&self.differences).into_iter();
        lines.extend(rows.next());
        for (row, Difference { classic_routes, ixward_routes, .. }) in rows.zip(&self.differences) {
            lines.push(row);
            if detail {
                lines.extend(classic_routes.iter().map(|route| format!("  classic  {route}")));
                lines.extend(ixward_routes.iter().map(|route| format!("  ixward   {route}")));
            }
        }
        lines.push(String::new());
        lines
    }
}

impl Report for Comparisons {
    fn lines(&self) -> Vec<String> {
        let verdict = self.ok.then(|| "The tables agree, but for any intended differences.".to_owned());
        self.servers.iter().flat_map(|server| server.lines(self.detail)).chain(verdict).collect()
    }
}
