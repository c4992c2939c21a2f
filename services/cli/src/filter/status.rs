//! `ixward filter status`.

use std::cmp::Reverse;

use anyhow::Result;
use ixward_proto::agent::{self as proto, ListContractsRequest, ListContractsResponse};
use serde::Serialize;

use super::audit::Summary;
use super::contract::{Contract, detail};
use super::outcome::connect;
use crate::agent::Agent;
use crate::output::{Report, Row, or_dash, table};
use crate::values::present;

/// The rules of one contract that people are shown. JSON has all.
const BUSIEST: usize = 20;

pub async fn run(agent: Agent) -> Result<()> {
    let socket = agent.socket();
    let answer = connect(&socket).await?.list_contracts(ListContractsRequest {}).await;
    let ListContractsResponse { contracts, refused_flows, placement_error } = socket.answer(answer)?;
    let refused = |proto::RefusedFlow { name, reason }| RefusedFlow { name, reason };
    let status = Status {
        contracts: contracts.into_iter().map(Detailed::from).collect(),
        refused_flows: refused_flows.into_iter().map(refused).collect(),
        placement_error: present(placement_error),
    };
    Ok(agent.output.print(&status)?)
}

#[derive(Serialize)]
struct Status {
    contracts: Vec<Detailed>,
    refused_flows: Vec<RefusedFlow>,
    placement_error: Option<String>,
}

#[derive(Serialize)]
struct Detailed {
    #[serde(flatten)]
    contract: Contract,
    passed: Volume,
    dropped: Volume,
    rules: Vec<Rule>,
    audit: Option<Summary>,
}

#[derive(Serialize)]
struct Volume {
    packets: u64,
    bytes: u64,
    packets_per_second: f64,
    bytes_per_second: f64,
}

#[derive(Clone, Serialize)]
struct Rule {
    number: usize,
    name: Option<String>,
    action: String,
    flowspec: bool,
    packets: u64,
    bytes: u64,
}

#[derive(Serialize)]
struct RefusedFlow {
    name: String,
    reason: String,
}

impl From<proto::Contract> for Detailed {
    fn from(mut contract: proto::Contract) -> Self {
        let volume = |volume: Option<proto::Volume>| {
            let proto::Volume { packets, bytes, packets_per_second, bytes_per_second } = volume.unwrap_or_default();
            Volume { packets, bytes, packets_per_second, bytes_per_second }
        };
        let rule = |(number, proto::RuleHits { name, action, flowspec, packets, bytes })| Rule {
            number,
            name: present(name),
            action,
            flowspec,
            packets,
            bytes,
        };
        Self {
            passed: volume(contract.passed),
            dropped: volume(contract.dropped),
            rules: (1..).zip(contract.rules.drain(..)).map(rule).collect(),
            audit: contract.audit.take().map(Summary::from),
            contract: contract.into(),
        }
    }
}

/// As in "1.25 Gb/s".
fn scaled(value: f64, unit: &str) -> String {
    match [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(factor, _)| value >= *factor) {
        Some((factor, prefix)) => format!("{:.2} {prefix}{unit}", value / factor),
        None => format!("{value:.0} {unit}"),
    }
}

impl Volume {
    fn text(&self) -> String {
        let (bits, packets) = (scaled(8.0 * self.bytes_per_second, "b/s"), scaled(self.packets_per_second, "pps"));
        format!("{bits}, {packets} ({} packets and {} in all)", self.packets, scaled(self.bytes as f64, "B"))
    }
}

impl Detailed {
    fn lines(&self) -> Vec<String> {
        let mut lines = vec![self.contract.headline()];
        lines.extend(self.contract.advice());
        lines.extend([detail("Passed", self.passed.text()), detail("Dropped", self.dropped.text())]);
        match &self.audit {
            Some(summary) => lines.extend(summary.lines().iter().map(|line| format!("  {line}"))),
            None if self.contract.is_filtering() => lines.push(detail("Audit", "none: no tap is configured")),
            None => {}
        }

        let mut busiest: Vec<_> = self.rules.iter().collect();
        busiest.sort_by_key(|rule| Reverse(rule.packets));
        let mut busiest: Vec<_> = busiest.into_iter().take(BUSIEST).cloned().collect();
        busiest.sort_by_key(|rule| rule.number);
        for rows in [table(&self.contract.instances), table(&busiest)].into_iter().filter(|rows| rows.len() > 1) {
            lines.push(String::new());
            lines.extend(rows.iter().map(|row| format!("  {row}")));
        }
        if self.rules.len() > BUSIEST {
            lines.push(format!("  These are the {BUSIEST} busiest of {} rules. JSON has all.", self.rules.len()));
        }
        lines
    }
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let mut paragraphs: Vec<_> = self.contracts.iter().map(Detailed::lines).collect();
        if paragraphs.is_empty() {
            paragraphs.push(vec!["There are no contracts.".into()]);
        }
        if !self.refused_flows.is_empty() {
            paragraphs.push(table(&self.refused_flows));
        }
        paragraphs
            .extend(self.placement_error.iter().map(|error| vec![format!("Placement cannot be reached: {error}")]));
        paragraphs.join(&String::new())
    }
}

impl Row for Rule {
    const HEADINGS: &[&str] = &["RULE", "FROM", "ACTION", "PACKETS", "BYTES", "NAME"];

    fn cells(&self) -> Vec<String> {
        let Self { number, name, action, flowspec, packets, bytes } = self;
        let (source, name) =
            (if *flowspec { "FlowSpec" } else { "file" }, or_dash(name.as_deref().unwrap_or_default()));
        vec![number.to_string(), source.into(), action.clone(), packets.to_string(), bytes.to_string(), name]
    }
}

impl Row for RefusedFlow {
    const HEADINGS: &[&str] = &["REFUSED FLOWSPEC ROUTE", "REASON"];

    fn cells(&self) -> Vec<String> {
        vec![self.name.clone(), self.reason.clone()]
    }
}
