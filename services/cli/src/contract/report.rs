//! Contracts and stops, for people and for scripts.

use ixward_directory::Asn;
use ixward_proto::registry as proto;
use serde::Serialize;

use crate::{
    output::{Report, Row, joined, table},
    quota::GIGABIT,
    values::{optional_time_in, present, time_in},
};

#[derive(Serialize)]
pub struct Contract {
    number: u64,
    id: String,
    asn: u32,
    port: String,
    prefix: String,
    state: String,
    rules: u32,
    reserve_gbps: f64,
    standby: bool,
    started: String,
    expires: String,
    ended: Option<String>,
    instances: Vec<String>,
    problem: Option<String>,
    stop: Option<Stop>,
    verified: u64,
    violated: u64,
    unverified: u64,
    /// A list has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    violations: Vec<Violation>,
}

impl From<proto::Contract> for Contract {
    fn from(proto::Contract { number, record, stop, state }: proto::Contract) -> Self {
        let record = record.unwrap_or_default();
        Self {
            number,
            state,
            id: hex::encode(&record.id),
            asn: record.asn,
            port: record.address,
            prefix: record.prefix,
            rules: record.rules,
            reserve_gbps: record.reserve / GIGABIT,
            standby: record.standby,
            started: time_in(record.started),
            expires: time_in(record.expires),
            ended: optional_time_in(record.ended),
            instances: record.instances,
            problem: present(record.problem),
            stop: stop.map(Into::into),
            verified: record.verified,
            violated: record.violated,
            unverified: record.unverified,
            violations: record.violations.into_iter().map(Into::into).collect(),
        }
    }
}

impl Row for Contract {
    const HEADINGS: &[&str] =
        &["NUMBER", "MEMBER", "PORT", "PREFIX", "STATE", "RULES", "UNTIL", "VERIFIED", "VIOLATED", "UNVERIFIED"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.number.to_string(),
            Asn(self.asn).to_string(),
            self.port.clone(),
            self.prefix.clone(),
            self.state.clone(),
            self.rules.to_string(),
            self.ended.as_ref().unwrap_or(&self.expires).clone(),
            self.verified.to_string(),
            self.violated.to_string(),
            self.unverified.to_string(),
        ]
    }
}

impl Report for Contract {
    fn lines(&self) -> Vec<String> {
        let Self { verified, violated, unverified, .. } = self;
        let mut lines = vec![
            format!("Contract   {}, with the ID {}", self.number, self.id),
            format!("Member     {} at {}", Asn(self.asn), self.port),
            format!("Prefix     {}", self.prefix),
            format!("State      {}", self.state),
        ];
        // Placement's problem with a stopped contract only repeats the stop.
        lines.extend(match (&self.stop, &self.problem) {
            (Some(stop), _) => Some(format!("Stop       {}", stop.text())),
            (None, problem) => problem.as_ref().map(|problem| format!("Problem    {problem}")),
        });
        let rules = if self.rules == 1 { "rule" } else { "rules" };
        lines.extend([
            format!("Size       {} {rules}, {} Gb/s reserved", self.rules, self.reserve_gbps),
            format!("Instances  {}", joined(&self.instances)),
            format!("Started    {}", self.started),
            format!("Expires    {}", self.expires),
        ]);
        lines.extend(self.ended.iter().map(|ended| format!("Ended      {ended}")));
        lines.push(format!("Audits     {verified} verified, {violated} violated, {unverified} unverified"));
        if !self.violations.is_empty() {
            lines.push(String::new());
            lines.extend(table(&self.violations));
        }
        lines
    }
}

#[derive(Serialize)]
struct Violation {
    number: u64,
    time: String,
    /// Lower bounds, in packets.
    lost: u64,
    injected: u64,
    /// Report keys, in hexadecimal.
    instances: Vec<String>,
}

impl From<proto::ContractViolation> for Violation {
    fn from(proto::ContractViolation { number, time, instances, lost, injected }: proto::ContractViolation) -> Self {
        Self { number, time: time_in(time), lost, injected, instances: instances.iter().map(hex::encode).collect() }
    }
}

impl Row for Violation {
    const HEADINGS: &[&str] = &["VIOLATION", "TIME", "LOST", "INJECTED", "INSTANCES"];

    fn cells(&self) -> Vec<String> {
        let Self { number, time, lost, injected, instances } = self;
        vec![number.to_string(), time.clone(), lost.to_string(), injected.to_string(), joined(instances)]
    }
}

#[derive(Serialize)]
pub struct Stop {
    contract: u64,
    asn: u32,
    prefix: String,
    reason: String,
    until: Option<String>,
}

impl From<proto::Stop> for Stop {
    fn from(proto::Stop { asn, prefix, reason, until, contract }: proto::Stop) -> Self {
        Self { contract, asn, prefix, reason, until: optional_time_in(until) }
    }
}

impl Stop {
    fn text(&self) -> String {
        let until = self.until.clone().unwrap_or_else(|| format!("contract {} is resumed", self.contract));
        format!("all of {} that overlaps {}, until {until}: {}", Asn(self.asn), self.prefix, self.reason)
    }
}

impl Report for Stop {
    fn lines(&self) -> Vec<String> {
        vec![format!("Stopped {}", self.text())]
    }
}

#[derive(Serialize)]
pub struct Resumed {
    pub lifted: Stop,
    pub remaining: Option<Stop>,
}

impl Report for Resumed {
    fn lines(&self) -> Vec<String> {
        let lifted = format!("Lifted the stop on {} of {}", self.lifted.prefix, Asn(self.lifted.asn));
        [lifted]
            .into_iter()
            .chain(self.remaining.iter().map(|stop| format!("Still stopped: {}", stop.text())))
            .collect()
    }
}
