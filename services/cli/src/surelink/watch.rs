//! `ixward surelink watch`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use ixward_proto::surelink::health_event::Change;
use ixward_proto::surelink::monitor_service_client::MonitorServiceClient;
use ixward_proto::surelink::{self as proto, WatchHealthRequest, WatchHealthResponse};
use serde::Serialize;

use super::link::parse_name;
use crate::output::{Output, Report, Unwritable, note};
use crate::socket::{MAX_PAGE_BYTES, Socket};
use crate::values::{fine_time_in, word_in};

const MONITOR_SOCKET: &str = "/run/ixward/surelink-monitor.sock";

#[derive(clap::Args)]
pub struct Arguments {
    /// Show only the link with this member
    #[arg(value_name = "AS", value_parser = parse_name)]
    link: Option<String>,
    /// Begin this long ago. The monitor keeps 15 minutes
    #[arg(long, value_name = "TIME", default_value = "15m", value_parser = humantime::parse_duration)]
    since: Duration,
    /// Also show each path's loss and delay, every second
    #[arg(long, requires = "link")]
    figures: bool,
    /// Show what has happened, and do not wait for more
    #[arg(long)]
    once: bool,
    /// The monitor's socket
    #[arg(long, value_name = "PATH", env = "IXWARD_SURELINK_MONITOR_SOCKET", default_value = MONITOR_SOCKET)]
    socket: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub async fn run(Arguments { link, since, figures, once, socket, output }: Arguments) -> Result<()> {
    let socket = Socket { path: &socket, service: "monitor" };
    let mut client = MonitorServiceClient::new(socket.connect().await?).max_decoding_message_size(MAX_PAGE_BYTES);
    let history_seconds = since.as_secs().try_into().unwrap_or(u32::MAX);
    let request = WatchHealthRequest { link: link.clone().unwrap_or_default(), history_seconds };
    let (mut stream, mut last_lack) = (socket.answer(client.watch_health(request).await)?, None);
    while let Some(news) = socket.answer(stream.message().await.map(tonic::Response::new))? {
        let lack = match (news.following, &link) {
            (false, _) => Some("No samples come from the tunnel".to_owned()),
            _ if !news.links.is_empty() => None,
            (_, Some(link)) => Some(format!("There is no measured link with {link}")),
            (_, None) => Some("There is no measured link".to_owned()),
        };
        lack.iter().filter(|_| lack != last_lack).for_each(|lack| note(lack));
        last_lack = lack;
        entries(news, figures).iter().try_for_each(|entry| entry.print(output))?;
        if once {
            return Ok(());
        }
    }
    bail!("the monitor has stopped")
}

#[derive(Serialize)]
struct Entry {
    at_ms: u64,
    link: String,
    path: String,
    #[serde(flatten)]
    what: What,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum What {
    Raised { cause: String, direction: String, description: String },
    Cleared { cause: String, direction: String },
    Verdict { verdict: String },
    Figures(Figures),
}

#[derive(Serialize)]
struct Figures {
    weight: f64,
    packets: u64,
    lost: u64,
    reverse_packets: u64,
    reverse_lost: u64,
    round_trip_seconds: Option<f64>,
    extra_delay_seconds: Option<f64>,
}

fn entries(news: WatchHealthResponse, has_figures: bool) -> Vec<Entry> {
    let event =
        |proto::HealthEvent { at_ms, link, path, change }| Some(Entry { at_ms, link, path, what: change?.into() });
    let mut entries: Vec<_> = news.events.into_iter().filter_map(event).collect();
    for link in news.links.iter().filter(|_| has_figures) {
        for (path, point) in link.paths.iter().flat_map(|path| path.points.iter().map(move |point| (path, point))) {
            entries.push(Entry {
                at_ms: point.at_ms,
                link: link.name.clone(),
                path: path.name.clone(),
                what: (*point).into(),
            });
        }
    }
    entries.sort_by_key(|entry| entry.at_ms);
    entries
}

impl From<Change> for What {
    fn from(change: Change) -> Self {
        let cause = |alarm: &proto::Alarm| word_in(alarm.cause().as_str_name(), "CAUSE_");
        let direction = |alarm: &proto::Alarm| word_in(alarm.direction().as_str_name(), "DIRECTION_");
        match change {
            Change::Raised(it) => {
                Self::Raised { cause: cause(&it), direction: direction(&it), description: it.description }
            }
            Change::Cleared(it) => Self::Cleared { cause: cause(&it), direction: direction(&it) },
            Change::Verdict(it) => Self::Verdict {
                verdict: word_in(proto::Verdict::try_from(it).unwrap_or_default().as_str_name(), "VERDICT_"),
            },
        }
    }
}

impl From<proto::HealthPoint> for What {
    fn from(point: proto::HealthPoint) -> Self {
        let proto::HealthPoint { weight, packets, lost, reverse_packets, reverse_lost, .. } = point;
        let proto::HealthPoint { round_trip_seconds, extra_delay_seconds, .. } = point;
        Self::Figures(Figures {
            weight,
            packets,
            lost,
            reverse_packets,
            reverse_lost,
            round_trip_seconds,
            extra_delay_seconds,
        })
    }
}

impl Entry {
    /// JSON takes one line, so that a script can read it as it comes.
    fn print(&self, output: Output) -> Result<(), Unwritable> {
        if !output.is_json() {
            return output.print(self);
        }
        Ok(writeln!(io::stdout(), "{}", serde_json::to_string(self).map_err(io::Error::from)?)?)
    }
}

impl Report for Entry {
    fn lines(&self) -> Vec<String> {
        let ms = |seconds: Option<f64>| seconds.map_or("-".into(), |seconds| format!("{:.2} ms", seconds * 1e3));
        let what = match &self.what {
            What::Raised { cause, direction, description } => format!("alarm ({cause}, {direction}): {description}"),
            What::Cleared { cause, direction } => format!("alarm over ({cause}, {direction})"),
            What::Verdict { verdict } => verdict.clone(),
            What::Figures(it @ Figures { weight, packets, lost, reverse_packets, reverse_lost, .. }) => format!(
                "weight {weight}, lost {lost} of {packets}, back {reverse_lost} of {reverse_packets}, round trip {}, extra {}",
                ms(it.round_trip_seconds),
                ms(it.extra_delay_seconds)
            ),
        };
        let at = fine_time_in(self.at_ms);
        vec![format!("{at}  {} {}: {what}", self.link, self.path)]
    }
}
