//! What a client says of itself.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use ixward_firewall::{Chain, Cost, ShownMask};
use ixward_proto::splitbox::{self as proto, AppliedRules, GetStatusResponse, State};
use serde::Serialize;

use super::actions;
use crate::output::{Report, Row, or_dash, table};

#[derive(Serialize)]
pub struct Status {
    state: &'static str,
    #[serde(skip)]
    meaning: &'static str,
    pub problem: Option<String>,
    epoch: Option<String>,
    entry: Option<String>,
    processors: Vec<String>,
    prefixes: Vec<String>,
    cost: Option<Cost>,
    #[serde(skip)]
    shows_full_cost: bool,
    functions: Vec<Function>,
    packets: BTreeMap<String, u64>,
    drops: BTreeMap<String, u64>,
    connections: u64,
}

#[derive(Serialize)]
struct Function {
    name: Option<String>,
    /// The last is the default.
    rules: Vec<Rule>,
}

#[derive(Serialize)]
struct Rule {
    /// A default has no number.
    rule: Option<usize>,
    name: Option<String>,
    action: String,
    packets: u64,
    bytes: u64,
}

fn explain(state: State) -> (&'static str, &'static str) {
    match state {
        State::Idle => ("idle", "no rules are applied, and inbound packets are dropped"),
        State::Serving => ("serving", "traffic is steered to the entry, and probes come through every party"),
        State::Unsteered => ("unsteered", "probes come through every party, but the agent has not taken the steering"),
        State::Down => ("down", "steered traffic is lost until the client has set the parties up again"),
        State::Direct => ("direct", "the service is down, so the client applies the rules on the direct path"),
        State::Stopped => ("stopped", "the client applies the rules on the direct path"),
        State::Unspecified => ("unknown", "the client is newer than this command"),
    }
}

impl Status {
    pub fn new(answer: GetStatusResponse) -> Result<Self> {
        let (state, meaning) = explain(answer.state());
        let GetStatusResponse { problem, epoch, entry, processors, prefixes, rules, packets, drops, .. } = answer;
        let (cost, functions) = rules.map(read_rules).transpose()?.unzip();
        Ok(Self {
            state,
            meaning,
            problem,
            epoch: epoch.map(|epoch| format!("{epoch:016x}")),
            entry,
            processors,
            prefixes,
            cost,
            shows_full_cost: false,
            functions: functions.unwrap_or_default(),
            packets: packets.into_iter().collect(),
            drops: drops.into_iter().collect(),
            connections: answer.connections,
        })
    }

    /// The text then tells what each party learns, in place of the counters.
    pub fn with_full_cost(self) -> Self {
        Self { shows_full_cost: true, ..self }
    }
}

fn read_rules(
    AppliedRules { text, rows, ipv4_masks, ipv6_masks, hits }: AppliedRules,
) -> Result<(Cost, Vec<Function>)> {
    let chain = Chain::parse(&text).context("this command cannot read the client's rules: upgrade it")?;
    let shown = |masks: Vec<proto::ShownMask>| {
        masks.into_iter().map(|it| ShownMask { fields: it.fields, decoy: it.decoy }).collect()
    };
    let cost = Cost::new(&chain, rows as usize, shown(ipv4_masks), shown(ipv6_masks));
    let hits: HashMap<_, _> = hits.into_iter().map(|it| ((it.function, it.rule), it)).collect();
    let functions = chain.functions.iter().zip(0..).map(|(function, number)| {
        let rules = actions(function).zip(0..).map(|((label, action), index)| {
            let hits = hits.get(&(number, label.is_some().then_some(index))).copied().unwrap_or_default();
            let (rule, name) = label.map_or((None, None), |label| (Some(label.number), label.name));
            Rule { rule, name, action, packets: hits.packets, bytes: hits.bytes }
        });
        Function { name: function.name.clone(), rules: rules.collect() }
    });
    Ok((cost, functions.collect()))
}

impl Row for Rule {
    const HEADINGS: &[&str] = &["RULE", "NAME", "ACTION", "HITS", "BYTES"];

    fn cells(&self) -> Vec<String> {
        let rule = self.rule.map_or("default".into(), |number| number.to_string());
        let name = or_dash(self.name.as_deref().unwrap_or_default());
        vec![rule, name, self.action.clone(), self.packets.to_string(), self.bytes.to_string()]
    }
}

fn nonzero(counts: &BTreeMap<String, u64>) -> String {
    let shown = counts.iter().filter(|(_, count)| **count > 0).map(|(name, count)| format!("{name} {count}"));
    shown.reduce(|all, next| format!("{all}, {next}")).unwrap_or("none".into())
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let field = |name: &str, value: String| (!value.is_empty()).then(|| format!("{name:<13}{value}"));
        let mut lines = Vec::new();
        lines.extend(field("State", format!("{}: {}", self.state, self.meaning)));
        lines.extend(field("Problem", self.problem.clone().unwrap_or_default()));
        lines.extend(field("Prefixes", self.prefixes.join(", ")));
        lines.extend(field("Entry", self.entry.clone().unwrap_or_default()));
        lines.extend(field("Processors", self.processors.join(", ")));
        lines.extend(field("Epoch", self.epoch.clone().unwrap_or_default()));
        if let (Some(cost), true) = (&self.cost, self.shows_full_cost) {
            return [lines, vec![String::new()], cost.lines()].concat();
        }
        if let Some(Cost { masks, rows, token_bytes, .. }) = self.cost {
            lines.extend(field(
                "Cost",
                format!("{masks} masks, {rows} rows, {token_bytes} bytes of tokens for each packet"),
            ));
        }
        lines.extend(field("Packets", nonzero(&self.packets)));
        lines.extend(field("Drops", nonzero(&self.drops)));
        lines.extend(field("Connections", self.connections.to_string()));
        for (number, Function { name, rules }) in (1..).zip(&self.functions) {
            let name = name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
            lines.push(String::new());
            lines.extend((self.functions.len() > 1).then(|| format!("Function {number}{name}")));
            lines.extend(table(rules));
        }
        lines
    }
}
