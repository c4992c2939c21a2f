//! `ixward surelink history`: what members have shared with a registry.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use ixward_directory::Asn;
use ixward_proto::registry as proto;
use serde::Serialize;

use crate::{
    output::{Output, Removed, Row, joined, or_dash},
    registry::{Client, Connection, PAGE_SIZE, print_pages},
    values::{time_in, word_in},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only links to this peer
    peer: Option<Asn>,
    /// Only what this member has shared
    #[arg(long)]
    asn: Option<Asn>,
    /// Only this path, as in fabric or via-AS64502
    #[arg(long, value_name = "NAME")]
    path: Option<String>,
    /// Only so far back, as in 12h
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
    /// Only intervals with an alarm
    #[arg(long)]
    alarms: bool,
    /// Only the newest N intervals
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Delete it at this registry. An admin names the member with --asn, and a port's key deletes that port's
    #[arg(long, conflicts_with_all = ["path", "since", "alarms", "limit"])]
    delete: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let Arguments { peer, asn, path, since, alarms, limit, delete, output, connection } = arguments;
    let registry = connection.open().await?;
    let [asn, peer_asn] = [asn, peer].map(|asn| asn.map_or(0, |asn| asn.0));
    if delete {
        let answer = registry.ask(Client::delete_path_health, proto::DeletePathHealthRequest { asn, peer_asn }).await?;
        return Ok(output.print(&Removed::new(format!("{} of the history's records", answer.deleted)))?);
    }
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?;
    let since = since.map_or(0, |since| now.saturating_sub(since).as_secs());
    let (path, mut left) = (path.unwrap_or_default(), limit.unwrap_or(u32::MAX));
    let page = async |page_token| {
        let (page_size, path) = (left.min(PAGE_SIZE), path.clone());
        let request =
            proto::ListPathHealthRequest { page_size, page_token, asn, peer_asn, path, since, alarmed: alarms };
        let page = registry.ask(Client::list_path_health, request).await?;
        left = left.saturating_sub(page.records.len().try_into()?);
        Ok((page.records, if left == 0 { String::new() } else { page.next_page_token }))
    };
    print_pages::<_, Interval>(output, page).await
}

#[derive(Serialize)]
struct Interval {
    asn: u32,
    port: String,
    peer_asn: u32,
    path: String,
    start: String,
    end: String,
    state: String,
    forward: Option<Loss>,
    reverse: Option<Loss>,
    round_trip_seconds: Option<Delay>,
    alarms: Vec<Alarm>,
}

#[derive(Serialize)]
struct Loss {
    packets: u64,
    lost: u64,
    lower: f64,
    upper: f64,
}

#[derive(Serialize)]
struct Delay {
    median: f64,
    lower: Option<f64>,
    upper: Option<f64>,
}

#[derive(Serialize)]
struct Alarm {
    time: String,
    cause: String,
    direction: Option<String>,
}

impl From<proto::SharedPathHealth> for Interval {
    fn from(proto::SharedPathHealth { asn, address, health }: proto::SharedPathHealth) -> Self {
        let health = health.unwrap_or_default();
        let loss = |proto::PathLoss { packets, lost, lower, upper }| Loss { packets, lost, lower, upper };
        Self {
            asn,
            port: address,
            peer_asn: health.peer_asn,
            path: health.path,
            start: time_in(health.start),
            end: time_in(health.end),
            state: health.state,
            forward: health.forward.map(loss),
            reverse: health.reverse.map(loss),
            round_trip_seconds: health.round_trip.map(Into::into),
            alarms: health.alarms.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<proto::PathDelay> for Delay {
    fn from(proto::PathDelay { median, lower, upper }: proto::PathDelay) -> Self {
        let seconds = |microseconds| f64::from(microseconds) / 1e6;
        let bound = |microseconds| (upper > 0).then(|| seconds(microseconds));
        Self { median: seconds(median), lower: bound(lower), upper: bound(upper) }
    }
}

impl From<proto::PathAlarm> for Alarm {
    fn from(alarm: proto::PathAlarm) -> Self {
        let direction = Some(alarm.direction()).filter(|&direction| direction != proto::PathDirection::Unspecified);
        let direction = direction.map(|direction| word_in(direction.as_str_name(), "PATH_DIRECTION_"));
        Self { time: time_in(alarm.time), cause: alarm.cause, direction }
    }
}

impl Loss {
    /// As in `1.00% (0.80-1.20)`.
    fn cell(loss: Option<&Self>) -> String {
        let text = loss.filter(|loss| loss.packets > 0).map(|Self { packets, lost, lower, upper }| {
            let [rate, lower, upper] = [*lost as f64 / *packets as f64, *lower, *upper].map(|share| 100.0 * share);
            format!("{rate:.2}% ({lower:.2}-{upper:.2})")
        });
        or_dash(&text.unwrap_or_default())
    }
}

impl Row for Interval {
    const HEADINGS: &[&str] =
        &["END", "MEMBER", "PORT", "PEER", "PATH", "STATE", "PACKETS", "LOSS", "REVERSE LOSS", "ROUND TRIP", "ALARMS"];

    fn cells(&self) -> Vec<String> {
        let delay = self.round_trip_seconds.as_ref().map(|delay| format!("{:.2} ms", 1e3 * delay.median));
        let alarms = self.alarms.iter().map(|Alarm { cause, direction, .. }| match direction {
            Some(direction) => format!("{cause}:{direction}"),
            None => cause.clone(),
        });
        vec![
            self.end.clone(),
            Asn(self.asn).to_string(),
            self.port.clone(),
            Asn(self.peer_asn).to_string(),
            self.path.clone(),
            self.state.clone(),
            joined(self.forward.as_ref().map(|loss| loss.packets).as_slice()),
            Loss::cell(self.forward.as_ref()),
            Loss::cell(self.reverse.as_ref()),
            joined(delay.as_slice()),
            joined(&alarms.collect::<Vec<_>>()),
        ]
    }
}
