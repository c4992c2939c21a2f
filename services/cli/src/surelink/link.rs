//! One link, for people and for scripts.

use std::convert::Infallible;
use std::fmt::Display;

use ixward_directory::Asn;
use ixward_proto::surelink as proto;
use serde::Serialize;

use crate::output::{Report, Row, table};
use crate::values::word_in;

/// The prefixes of one link that people are shown.
const NAMED: usize = 4;

#[derive(Serialize)]
pub struct Link {
    name: String,
    /// Absent for a stock peer.
    peer_asn: Option<u32>,
    peer_name: String,
    state: String,
    reason: String,
    via: Vec<String>,
    prefixes: Vec<String>,
    prefix_count: u32,
    withheld: Vec<String>,
    withheld_count: u32,
    warnings: Vec<String>,
    paths: Vec<Path>,
}

#[derive(Serialize)]
struct Path {
    name: String,
    local: String,
    remote: String,
    relay_asn: Option<u32>,
    established: bool,
    reason: String,
    share: f64,
    sent_packets: u64,
    sent_bytes: u64,
    received_packets: u64,
    received_bytes: u64,
    health: Option<Health>,
}

#[derive(Serialize)]
struct Health {
    verdict: String,
    reason: String,
    alarms: Vec<Alarm>,
    loss: Option<Estimate>,
    reverse_loss: Option<Estimate>,
    round_trip_seconds: Option<Estimate>,
    extra_delay_seconds: Option<Estimate>,
}

#[derive(Serialize)]
struct Alarm {
    cause: String,
    direction: String,
    description: String,
}

#[derive(Serialize)]
struct Estimate {
    value: f64,
    lower: f64,
    upper: f64,
}

/// A link's name, from an AS number in any spelling or a stock peer's name.
pub fn parse_name(text: &str) -> Result<String, Infallible> {
    Ok(text.parse::<Asn>().map_or_else(|_| text.trim().to_ascii_lowercase(), |asn| asn.to_string()))
}

pub fn detail(label: &str, text: impl Display) -> String {
    format!("  {label:<11} {text}")
}

impl Link {
    pub fn is_measured(&self) -> bool {
        self.peer_asn.is_some()
    }
}

impl From<proto::Link> for Link {
    fn from(link: proto::Link) -> Self {
        let state = word_in(link.state().as_str_name(), "LINK_STATE_");
        let proto::Link { name, peer_name, reason, prefixes, prefix_count, withheld, withheld_count, .. } = link;
        Self {
            name,
            peer_asn: link.spec.as_ref().map(|spec| spec.peer_asn),
            peer_name,
            state,
            reason,
            via: link.spec.iter().flat_map(|spec| &spec.via).map(|relay| Asn(relay.asn).to_string()).collect(),
            prefixes,
            prefix_count,
            withheld,
            withheld_count,
            warnings: link.warnings,
            paths: link.paths.into_iter().map(Path::from).collect(),
        }
    }
}

impl From<proto::Path> for Path {
    fn from(path: proto::Path) -> Self {
        Self {
            name: path.name,
            local: path.local,
            remote: path.remote,
            relay_asn: Some(path.relay_asn).filter(|&asn| asn != 0),
            established: path.established,
            reason: path.reason,
            share: path.share,
            sent_packets: path.sent_packets,
            sent_bytes: path.sent_bytes,
            received_packets: path.received_packets,
            received_bytes: path.received_bytes,
            health: path.health.map(Health::from),
        }
    }
}

impl From<proto::Health> for Health {
    fn from(health: proto::Health) -> Self {
        let estimate = |proto::Estimate { value, lower, upper }| Estimate { value, lower, upper };
        let alarm = |alarm: &proto::Alarm| Alarm {
            cause: word_in(alarm.cause().as_str_name(), "CAUSE_"),
            direction: word_in(alarm.direction().as_str_name(), "DIRECTION_"),
            description: alarm.description.clone(),
        };
        Self {
            verdict: word_in(health.verdict().as_str_name(), "VERDICT_"),
            alarms: health.alarms.iter().map(alarm).collect(),
            reason: health.reason,
            loss: health.loss.map(estimate),
            reverse_loss: health.reverse_loss.map(estimate),
            round_trip_seconds: health.round_trip_seconds.map(estimate),
            extra_delay_seconds: health.extra_delay_seconds.map(estimate),
        }
    }
}

fn excerpt(prefixes: &[String], count: u32) -> String {
    let named = prefixes[..prefixes.len().min(NAMED)].join(", ");
    match (count as usize).saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

impl Report for Link {
    fn lines(&self) -> Vec<String> {
        let Self { name, peer_name, state, reason, .. } = self;
        let known_as = if peer_name.is_empty() { String::new() } else { format!(" ({peer_name})") };
        let mut lines = vec![format!("{name}{known_as}: {state}")];
        // The reasons of single paths stand below.
        let is_for_all = self.paths.iter().all(|path| path.reason == *reason);
        if is_for_all && state == "waiting" {
            lines.push(detail("Because", reason));
        }
        if self.prefix_count > 0 {
            let fate = if state == "waiting" { ", dropped meanwhile" } else { "" };
            lines.push(detail("Prefixes", excerpt(&self.prefixes, self.prefix_count) + fate));
        }
        if self.withheld_count > 0 {
            lines.push(detail("Withheld", excerpt(&self.withheld, self.withheld_count)));
        }
        lines.extend(self.warnings.iter().map(|warning| detail("Warning", warning)));
        if !self.paths.is_empty() {
            lines.push(String::new());
            lines.extend(table(&self.paths).iter().map(|row| format!("  {row}")));
        }
        let remarks = self.paths.iter().filter_map(|path| match &path.health {
            _ if !path.established => Some((&path.name, &path.reason)).filter(|_| !is_for_all),
            Some(health) if health.verdict != "unknown" || !health.alarms.is_empty() => {
                Some((&path.name, &health.reason))
            }
            _ => None,
        });
        let remarks: Vec<_> = remarks.filter(|(_, remark)| !remark.is_empty()).collect();
        for alike in remarks.chunk_by(|first, second| first.1 == second.1) {
            let paths: Vec<_> = alike.iter().map(|(path, _)| path.as_str()).collect();
            lines.push(format!("  {}: {}", paths.join(", "), alike[0].1));
        }
        lines
    }
}

impl Row for Path {
    const HEADINGS: &[&str] = &["PATH", "TO", "IKE", "HEALTH", "SHARE", "LOSS", "LOSS BACK", "RTT", "SENT", "RECEIVED"];

    fn cells(&self) -> Vec<String> {
        let health = self.health.as_ref();
        let figure = |pick: fn(&Health) -> &Option<Estimate>, scale: f64, unit: &str| {
            health.and_then(|it| pick(it).as_ref()).map_or("-".into(), |it| format!("{:.2}{unit}", scale * it.value))
        };
        let ike = match (self.established, self.reason.is_empty()) {
            (true, _) => "up",
            (false, true) => "connecting",
            (false, false) => "down",
        };
        vec![
            self.name.clone(),
            self.remote.clone(),
            ike.into(),
            health.map_or("-".into(), |health| health.verdict.clone()),
            format!("{:.0}%", 100.0 * self.share),
            figure(|health| &health.loss, 100.0, "%"),
            figure(|health| &health.reverse_loss, 100.0, "%"),
            figure(|health| &health.round_trip_seconds, 1000.0, " ms"),
            self.sent_packets.to_string(),
            self.received_packets.to_string(),
        ]
    }
}
