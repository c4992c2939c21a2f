//! Each link's judge, and the recent history of what they found.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use anyhow::Result;
use ixward_health::{Health, Link, Path, Settings};
use ixward_proto::surelink as proto;
use ixward_proto::surelink::health_event::Change;

use super::clock::Clock;
use super::wire::{self, word};

const HISTORY: Duration = Duration::from_secs(900);
const MAX_EVENTS: usize = 8192;
/// A little under a second, so that it is every tenth sample.
const POINT_INTERVAL: Duration = Duration::from_millis(950);
/// A tunnel that restarts may lack a link at first. One that is missing from so many samples is forgotten.
const ABSENCES: u32 = 300;

pub struct State {
    pub clock: Clock,
    pub is_following: bool,
    pub links: BTreeMap<String, Watched>,
    settings: Settings,
    events: VecDeque<(Duration, proto::HealthEvent)>,
    /// The time of the last event that was pushed out.
    forgotten: Duration,
    last_point: Duration,
    /// Of the last sample.
    now: Duration,
}

pub struct Watched {
    peer_asn: u32,
    judge: Link,
    absences: u32,
    pub paths: BTreeMap<String, Record>,
}

#[derive(Default)]
pub struct Record {
    pub health: proto::Health,
    /// By the words for cause and direction.
    pub raised: BTreeMap<(String, String), u64>,
    told: (Health, u32),
    points: VecDeque<(Duration, proto::HealthPoint)>,
}

/// What a reader has not had yet.
pub struct News {
    pub response: proto::WatchHealthResponse,
    /// Where to go on from.
    pub until: Duration,
    pub has_gap: bool,
}

impl State {
    pub fn new(settings: Settings) -> Self {
        let (clock, links, events, forgotten) = (Clock::new(), BTreeMap::new(), VecDeque::new(), Duration::ZERO);
        let now = clock.now();
        Self { clock, is_following: false, links, settings, events, forgotten, last_point: now, now }
    }

    /// Gives what the tunnel must be told, if it is time to: all paths each second, and otherwise those that changed.
    pub fn take(&mut self, samples: &[proto::LinkSamples]) -> Result<Option<Vec<proto::PathWeight>>> {
        self.now = self.clock.now();
        let point_from = (self.now >= self.last_point + POINT_INTERVAL).then_some(self.last_point);
        if point_from.is_some() {
            self.clock.adjust();
            self.last_point = self.now;
        }
        self.links.values_mut().for_each(|link| link.absences += 1);
        let mut weights = Vec::new();
        for link in samples {
            self.take_link(link, point_from, &mut weights)?;
        }
        self.links.retain(|_, link| link.absences < ABSENCES);
        while self.events.len() > MAX_EVENTS || self.events.front().is_some_and(|(at, _)| *at + HISTORY < self.now) {
            self.forgotten = self.events.pop_front().map_or(self.forgotten, |(at, _)| at);
        }
        Ok((point_from.is_some() || !weights.is_empty()).then_some(weights))
    }

    fn take_link(
        &mut self,
        samples: &proto::LinkSamples,
        point_from: Option<Duration>,
        weights: &mut Vec<proto::PathWeight>,
    ) -> Result<()> {
        let (now, clock, peer_asn) = (self.now, &self.clock, samples.peer_asn);
        let new = || Watched { peer_asn, judge: Link::new(self.settings), absences: 0, paths: BTreeMap::new() };
        let Watched { judge, absences, paths, .. } = self.links.entry(samples.name.clone()).or_insert_with(new);
        *absences = 0;
        let mut observations = Vec::new();
        for path in &samples.paths {
            observations.push((path.name.as_str(), wire::observation(path)?));
            if let Some(health) = path.health.as_ref().filter(|_| !paths.contains_key(&path.name)) {
                judge.restore(&path.name, &wire::remembered(health, clock), now);
                paths.insert(path.name.clone(), Record { health: health.clone(), ..Record::default() });
            }
        }
        judge.observe(&observations, now);
        for (path, sample) in judge.paths().iter().zip(&samples.paths) {
            let record = paths.entry(sample.name.clone()).or_default();
            let has_changed = record.has_changed(path);
            if !has_changed && point_from.is_none() && sample.weight == path.weight() {
                continue;
            }
            let (link, name, at_ms) = (&samples.name, &sample.name, clock.unix_ms(now));
            for change in record.update(wire::health(path, clock)) {
                log(link, name, &change);
                let event = proto::HealthEvent { at_ms, link: link.clone(), path: name.clone(), change: Some(change) };
                self.events.push_back((now, event));
            }
            record.points.extend(point_from.map(|from| (now, wire::point(path.point(from), &record.health, at_ms))));
            while record.points.pop_front_if(|(at, _)| *at + HISTORY < now).is_some() {}
            let (weight, cover, health) = (path.weight(), path.cover(), Some(record.health.clone()));
            weights.push(proto::PathWeight { link: link.clone(), path: name.clone(), weight, cover, health });
        }
        paths.retain(|_, record| record.points.back().is_none_or(|(at, _)| *at + HISTORY >= now));
        Ok(())
    }

    /// The links that the tunnel has, by name.
    pub fn present(&self) -> impl Iterator<Item = (&String, &Watched)> {
        self.links.iter().filter(|(_, link)| link.absences == 0)
    }

    /// All that came after `start`, of one link or, if its name is empty, of all.
    pub fn news(&self, link: &str, start: Duration, has_points: bool) -> News {
        let is_wanted = |name: &str| link.is_empty() || link.eq_ignore_ascii_case(name);
        let path = |(name, record): (&str, &Record)| proto::PathHealth {
            name: name.to_owned(),
            health: Some(record.health.clone()),
            points: after(&record.points, start).filter(|_| has_points).copied().collect(),
        };
        let links = self.present().filter(|(name, _)| is_wanted(name)).map(|(name, link)| proto::LinkHealth {
            name: name.clone(),
            peer_asn: link.peer_asn,
            paths: link.present().map(path).collect(),
        });
        let response = proto::WatchHealthResponse {
            following: self.is_following,
            links: links.collect(),
            events: after(&self.events, start).filter(|event| is_wanted(&event.link)).cloned().collect(),
            loss_threshold: self.settings.loss_threshold,
            delay_bound_seconds: self.settings.delay_bound.as_secs_f64(),
        };
        News { response, until: self.now, has_gap: self.forgotten > start }
    }
}

fn after<T>(entries: &VecDeque<(Duration, T)>, start: Duration) -> impl Iterator<Item = &T> {
    entries.range(entries.partition_point(|(at, _)| *at <= start)..).map(|(_, entry)| entry)
}

impl Watched {
    /// The paths that the tunnel has, by name.
    pub fn present(&self) -> impl Iterator<Item = (&str, &Record)> {
        self.judge.paths().iter().filter_map(|path| Some((path.name(), self.paths.get(path.name())?)))
    }
}

impl Record {
    /// Since the last call, in a way that should not wait for the next second.
    fn has_changed(&mut self, path: &Path) -> bool {
        let (before, cover) = std::mem::replace(&mut self.told, (path.health(), path.cover()));
        let outline = |health: &Health| {
            let alarms = health.alarms.iter().map(|alarm| (alarm.cause, alarm.direction));
            (health.verdict, health.weight, alarms.collect::<Vec<_>>())
        };
        outline(&before) != outline(&self.told.0) || cover != self.told.1
    }

    fn update(&mut self, health: proto::Health) -> Vec<Change> {
        let before = std::mem::replace(&mut self.health, health);
        let only =
            |these: &[proto::Alarm], those: &[proto::Alarm], is_same: fn(&proto::Alarm, &proto::Alarm) -> bool| {
                let is_in_both =
                    |it: &proto::Alarm| those.iter().any(|other| it.direction == other.direction && is_same(it, other));
                these.iter().filter(|alarm| !is_in_both(alarm)).cloned().collect::<Vec<_>>()
            };
        // An alarm whose cause becomes more exact is raised again, and has not ended.
        let cleared = only(&before.alarms, &self.health.alarms, |old, new| {
            old.cause == new.cause || old.since_ms == new.since_ms
        });
        let raised = only(&self.health.alarms, &before.alarms, |new, old| new.cause == old.cause);
        for alarm in &raised {
            let words = (word(alarm.cause().as_str_name()), word(alarm.direction().as_str_name()));
            *self.raised.entry(words).or_default() += 1;
        }
        let verdict = (before.verdict != self.health.verdict).then_some(Change::Verdict(self.health.verdict));
        cleared.into_iter().map(Change::Cleared).chain(raised.into_iter().map(Change::Raised)).chain(verdict).collect()
    }
}

fn log(link: &str, path: &str, change: &Change) {
    let words = |alarm: &proto::Alarm| [alarm.cause().as_str_name(), alarm.direction().as_str_name()].map(word);
    match change {
        Change::Raised(alarm) => {
            let [cause, direction] = words(alarm);
            tracing::warn!(link, path, cause, direction, "alarm: {}", alarm.description);
        }
        Change::Cleared(alarm) => {
            let [cause, direction] = words(alarm);
            tracing::info!(link, path, cause, direction, "an alarm has ended");
        }
        &Change::Verdict(verdict) => {
            let verdict = word(proto::Verdict::try_from(verdict).unwrap_or_default().as_str_name());
            tracing::info!(link, path, verdict, "a path has a new verdict");
        }
    }
}
