//! Summaries for the registries that the member has chosen to tell.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::fmt;
use std::future::pending;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::future::join_all;
use ixward_directory::SecretKey;
use ixward_health::Estimate;
use ixward_proto::registry::registry_service_client::RegistryServiceClient;
use ixward_proto::registry::{PathAlarm, PathDelay, PathDirection, PathHealth, PathLoss, RecordPathHealthRequest};
use ixward_proto::surelink::health_event::Change;
use ixward_proto::surelink::{self, Direction, HealthPoint, WatchHealthResponse};
use ixward_transport::{RegistryAddress, describe};
use tokio::time::{sleep, timeout};

use super::Shared;
use super::wire::word;

/// The registry's limits.
const RECORDS_IN_A_CALL: usize = 100;
const ALARMS_IN_A_RECORD: usize = 8;
/// For each registry that cannot be reached. Beyond it the oldest go.
const MAX_WAITING: usize = 5000;
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Sharing {
    key: SecretKey,
    registries: Vec<RegistryAddress>,
    every: Duration,
}

impl Sharing {
    /// The key is read only if something is to be shared.
    pub fn new(config: &crate::config::Config) -> Result<Option<Self>> {
        let Some(share) = &config.monitor.share else { return Ok(None) };
        let key = ixward_service::read_key(&config.key).context("`monitor.share` needs the port's key")?;
        let chosen = config.directory.registries.iter().filter(|registry| share.with.contains(&registry.endpoint));
        let registries = chosen.map(|registry| registry.relative_to(&config.folder)).collect();
        Ok(Some(Self { key, registries, every: share.every }))
    }

    async fn keep_telling(&self, registry: &RegistryAddress, state: &Shared) -> Infallible {
        let (mut start, mut waiting, name) = (state.borrow().clock.now(), VecDeque::new(), registry.endpoint.as_str());
        loop {
            sleep(self.every).await;
            let news = state.borrow().news("", start, true);
            start = news.until;
            waiting.extend(summaries(&news.response));
            waiting.drain(..waiting.len().saturating_sub(MAX_WAITING));
            if waiting.is_empty() {
                continue;
            }
            if let Err(error) =
                timeout(PATIENCE, self.tell(registry, &mut waiting)).await.context("no answer").flatten()
            {
                let (error, waiting) = (format!("{error:#}"), waiting.len());
                tracing::warn!(registry = name, error, waiting, "cannot share the paths' health yet");
            }
        }
    }

    async fn tell(&self, registry: &RegistryAddress, waiting: &mut VecDeque<PathHealth>) -> Result<()> {
        let mut client = RegistryServiceClient::new(registry.connect(Some(&self.key)).await?.channel);
        while !waiting.is_empty() {
            let count = waiting.len().min(RECORDS_IN_A_CALL);
            let request = RecordPathHealthRequest { records: waiting.range(..count).cloned().collect() };
            let answer = client.record_path_health(request).await.map_err(|status| anyhow!(describe(&status)))?;
            if let [reason, ..] = &answer.get_ref().skipped[..] {
                tracing::warn!(registry = registry.endpoint.as_str(), reason, "a registry has refused some summaries");
            }
            waiting.drain(..count);
        }
        Ok(())
    }
}

impl fmt::Display for Sharing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.registries.iter().map(|registry| registry.endpoint.as_str()).collect();
        write!(f, "Each path's health is shared with {} every {:?}", names.join(" and "), self.every)
    }
}

pub async fn run(sharing: Option<Sharing>, state: &Shared) -> Infallible {
    if let Some(sharing) = &sharing {
        join_all(sharing.registries.iter().map(|registry| sharing.keep_telling(registry, state))).await;
    }
    pending().await
}

fn summaries(news: &WatchHealthResponse) -> impl Iterator<Item = PathHealth> {
    news.links.iter().flat_map(move |link| link.paths.iter().filter_map(move |path| summary(news, link, path)))
}

fn summary(news: &WatchHealthResponse, link: &surelink::LinkHealth, path: &surelink::PathHealth) -> Option<PathHealth> {
    let (first, last) = (path.points.first()?, path.points.last()?);
    let loss = |counts: fn(&HealthPoint) -> (u64, u64)| {
        let (packets, lost) = path.points.iter().map(counts).fold((0, 0), |sum, more| (sum.0 + more.0, sum.1 + more.1));
        let Estimate { lower, upper, .. } = Estimate::of_loss(packets, lost);
        (packets > 0).then_some(PathLoss { packets, lost, lower, upper })
    };
    let round_trip = Estimate::of_median(path.points.iter().filter_map(|point| point.round_trip_seconds).collect());
    let micros = |seconds: f64| (seconds * 1e6) as u32;
    let events = news.events.iter().filter(|event| event.link == link.name && event.path == path.name);
    let alarms = events.filter_map(|event| {
        let Some(Change::Raised(alarm)) = &event.change else { return None };
        let direction = match alarm.direction() {
            Direction::Forward => PathDirection::Forward,
            Direction::Reverse => PathDirection::Reverse,
            Direction::Either | Direction::Unspecified => PathDirection::Unspecified,
        };
        Some(PathAlarm {
            time: event.at_ms / 1000,
            cause: word(alarm.cause().as_str_name()),
            direction: direction.into(),
        })
    });
    let alarms: Vec<_> = alarms.take(ALARMS_IN_A_RECORD).collect();
    let times = || alarms.iter().map(|alarm| alarm.time);
    Some(PathHealth {
        peer_asn: link.peer_asn,
        path: path.name.clone(),
        start: times().fold((first.at_ms / 1000).saturating_sub(1), u64::min),
        end: times().fold(last.at_ms / 1000, u64::max),
        state: word(path.health.as_ref()?.verdict().as_str_name()),
        forward: loss(|point| (point.packets, point.lost)),
        reverse: loss(|point| (point.reverse_packets, point.reverse_lost)),
        round_trip: round_trip.map(|it| PathDelay {
            median: micros(it.value),
            lower: micros(it.lower),
            upper: micros(it.upper),
        }),
        alarms,
    })
}
