//! One end of a link.

use std::{collections::BTreeMap, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

use crate::{
    Class, Malformed, PathId, Run, Sample, TICK,
    class::add,
    cover::Mix,
    inbound::Inbound,
    message::{MAX_TALLIES, Message, Report, Stamp},
    outbound::Outbound,
    path::Path,
    sampler::ProbeKey,
};

const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// How far a packet may fall behind later ones, and not count as lost for a while.
const REORDERING: Duration = Duration::from_millis(50);
/// How long an SA is kept after its end, for its last reports and acknowledgements.
const AFTERLIFE: Duration = Duration::from_secs(3);

/// A message to pad to its class and send with next header 59. It is then [sent](Meter::sent) like any packet.
pub struct Outgoing {
    /// It has an outbound SA.
    pub path: PathId,
    /// At least that of the payload.
    pub class: Class,
    /// It may hold a secret.
    pub payload: Vec<u8>,
}

/// Measures every path of one link.
pub struct Meter {
    rng: StdRng,
    threshold: u32,
    clock: u32,
    paths: BTreeMap<PathId, Path>,
    outbound: BTreeMap<u32, Outbound>,
    inbound: BTreeMap<u32, Inbound>,
    mix: Mix,
    /// When the peer made its latest report, and when that came.
    last_report: Option<(Stamp, Duration)>,
    last_poll: Option<Duration>,
    next_report: Duration,
    marked: Option<Duration>,
}

impl Meter {
    /// With no path. The probe keys come from `seed`, so it must be secret and fresh.
    pub fn new(sampling_rate: f64, seed: [u8; 32]) -> Self {
        let mut rng = StdRng::from_seed(seed);
        Self {
            threshold: (sampling_rate * 2f64.powi(32)) as u32,
            clock: rng.random_range(1..=u32::MAX),
            rng,
            paths: BTreeMap::new(),
            outbound: BTreeMap::new(),
            inbound: BTreeMap::new(),
            mix: Mix::default(),
            last_report: None,
            last_poll: None,
            next_report: Duration::ZERO,
            marked: None,
        }
    }

    /// A path that is known already keeps its counts.
    pub fn add_path(&mut self, path: PathId, now: Duration) {
        self.last_poll.get_or_insert(now);
        self.paths.entry(path).or_default();
    }

    /// Forgets a path and its SAs.
    pub fn remove_path(&mut self, path: PathId) {
        self.paths.remove(&path);
        self.outbound.retain(|_, sa| sa.path != path);
        self.inbound.retain(|_, sa| sa.path != path);
    }

    /// Names the path's outbound SA from now on.
    pub fn start_sending(&mut self, path: PathId, spi: u32, now: Duration) {
        self.stop_sending(path, now);
        let Some(state) = self.paths.get_mut(&path) else { return };
        state.spi = Some(spi);
        let key = ProbeKey { key: self.rng.random(), threshold: self.threshold };
        // A path can return to an SA that it had left, when two rekeys cross.
        self.outbound.entry(spi).or_insert_with(|| Outbound::new(path, key)).ended = None;
    }

    /// Leaves the path with no outbound SA.
    pub fn stop_sending(&mut self, path: PathId, now: Duration) {
        if let Some(sa) = self.paths.get_mut(&path).and_then(|path| self.outbound.get_mut(&path.spi.take()?)) {
            sa.ended = Some(now);
        }
    }

    /// Adds an inbound SA.
    pub fn start_receiving(&mut self, path: PathId, spi: u32) {
        self.inbound.insert(spi, Inbound::new(path));
    }

    /// Ends an inbound SA. Its counts are reported for a while longer.
    pub fn stop_receiving(&mut self, spi: u32, now: Duration) {
        if let Some(sa) = self.inbound.get_mut(&spi) {
            sa.ended.get_or_insert(now);
        }
    }

    /// Sets the least that a path carries, up to 10,000. It is 50 at first.
    pub fn set_cover(&mut self, path: PathId, packets_per_second: u32) {
        if let Some(path) = self.paths.get_mut(&path) {
            path.cover.set_rate(packets_per_second);
        }
    }

    /// Call it after the send, so that timing marks no probe, with the time from just before. Runs may be out of order.
    pub fn sent(&mut self, path: PathId, run: Run, now: Duration) {
        let (Some(path), Some(sa)) = (self.paths.get_mut(&path), self.outbound.get_mut(&run.spi)) else { return };
        path.totals.sent[run.class.index()] += u64::from(run.count);
        path.cover.pay(run.count);
        self.mix.count(run.class, run.count.into());
        sa.sent(run, now, |probe| path.keep(probe, &mut self.rng));
    }

    /// Call it only after the integrity and replay checks, or a path could find the probes with damaged copies.
    pub fn received(&mut self, run: Run, now: Duration) {
        let Some(sa) = self.inbound.get_mut(&run.spi) else { return };
        sa.received(run, now);
        if let Some(path) = self.paths.get_mut(&sa.path) {
            path.heard = path.heard.max(Some(now));
        }
    }

    /// Reads the plaintext of a packet with next header 59, which has been [received](Self::received) too.
    pub fn message(&mut self, payload: &[u8], now: Duration) -> Result<(), Malformed> {
        match Message::decode(payload)? {
            Message::Cover => {}
            Message::Keys(keys) => {
                for (spi, key) in keys {
                    self.inbound.get_mut(&spi).into_iter().for_each(|sa| sa.set_key(key));
                }
            }
            Message::Acknowledgements { spi, made, probes } => {
                if let Some(sa) = self.outbound.get_mut(&spi)
                    && let Some(path) = self.paths.get_mut(&sa.path)
                {
                    let settled = probes.into_iter().filter_map(|probe| sa.acknowledged(probe, made, now));
                    settled.for_each(|probe| path.keep(probe, &mut self.rng));
                }
            }
            Message::Report(report) => self.read_report(&report, now),
        }
        Ok(())
    }

    fn read_report(&mut self, report: &Report, now: Duration) {
        if self.last_report.is_some_and(|(last, _)| last.clock == report.made.clock && last.time >= report.made.time) {
            return;
        }
        self.last_report = Some((report.made, now));
        let made = report.echo.filter(|echo| echo.clock == self.clock).map(|echo| echo.time.min(now));
        for (spi, sa) in &mut self.outbound {
            let tally = report.tallies.iter().find(|tally| tally.spi == *spi);
            // What is sent in an SA that the peer lacks is lost. One that has ended may only have been forgotten.
            let is_covered = tally.is_some() || report.is_complete && sa.ended.is_none();
            if let Some(path) = self.paths.get_mut(&sa.path).filter(|_| is_covered) {
                let (due, arrived) = sa.reported(tally, made, now);
                add(&mut path.totals.due, due);
                add(&mut path.totals.arrived, arrived);
            }
        }
    }

    /// The messages to send now. Call it every [`TICK`].
    pub fn poll(&mut self, now: Duration) -> Vec<Outgoing> {
        let elapsed = now.saturating_sub(self.last_poll.replace(now).unwrap_or(now));
        self.mix.age(elapsed);
        let mut messages = Vec::new();
        for (&spi, sa) in &mut self.inbound {
            messages.extend(sa.acknowledgements(spi, now).iter().map(|message| (sa.path, message.encode())));
        }
        // Half a tick early, or each wait would be rounded up by a whole one.
        let soon = now + TICK / 2;
        match self.marked {
            None if soon + REORDERING >= self.next_report => {
                self.inbound.values_mut().for_each(Inbound::move_mark);
                self.marked = Some(now);
            }
            Some(marked) if soon >= marked + REORDERING => {
                self.expire(now);
                let keys = self.outbound.iter().filter_map(|(&spi, sa)| Some((spi, sa.key_to_send()?)));
                let keys: Vec<_> = keys.take(MAX_TALLIES).collect();
                let keys = (!keys.is_empty()).then_some(Message::Keys(keys));
                // Over every path, so that none can escape its probes or its counts by dropping these.
                for message in keys.into_iter().chain([Message::Report(self.report(now))]) {
                    let payload = message.encode();
                    messages.extend(self.paths.keys().map(|&path| (path, payload.clone())));
                }
                (self.marked, self.next_report) = (None, now + REPORT_INTERVAL);
            }
            _ => {}
        }
        let sized = |(path, payload): (PathId, Vec<u8>)| Outgoing { path, class: Class::of(payload.len()), payload };
        let mut outgoing: Vec<Outgoing> = messages.into_iter().map(sized).collect();
        for (&path, state) in self.paths.iter_mut().filter(|(_, state)| state.spi.is_some()) {
            for _ in 0..state.cover.due(elapsed, &mut self.rng) {
                outgoing.push(Outgoing { path, class: self.mix.draw(&mut self.rng), payload: Message::Cover.encode() });
            }
        }
        outgoing.retain(|message| self.paths.get(&message.path).is_some_and(|path| path.spi.is_some()));
        outgoing.iter().for_each(|message| self.mix.count(message.class, -1.0));
        outgoing.shuffle(&mut self.rng);
        outgoing
    }

    fn expire(&mut self, now: Duration) {
        let lives = |ended: Option<Duration>| ended.is_none_or(|ended| now < ended + AFTERLIFE);
        self.inbound.retain(|_, sa| lives(sa.ended));
        self.outbound.retain(|_, sa| lives(sa.ended));
        for sa in self.outbound.values_mut() {
            if let Some(path) = self.paths.get_mut(&sa.path) {
                sa.expire(now, |probe| path.keep(probe, &mut self.rng));
            }
        }
    }

    fn report(&mut self, now: Duration) -> Report {
        let mut tallies = Vec::new();
        for (&spi, sa) in &mut self.inbound {
            tallies.push(sa.tally(spi));
            if let Some(Path { totals, .. }) = self.paths.get_mut(&sa.path) {
                let (due, arrived) = sa.credit();
                totals.reverse_due = totals.reverse_due.saturating_add(due);
                totals.reverse_arrived += arrived;
            }
        }
        let is_complete = tallies.len() <= MAX_TALLIES;
        tallies.shuffle(&mut self.rng);
        tallies.truncate(MAX_TALLIES);
        let echo = self.last_report.map(|(made, came)| Stamp { time: made.time + now.saturating_sub(came), ..made });
        Report { made: Stamp { clock: self.clock, time: now }, echo, is_complete, tallies }
    }

    /// A path's counts, and its probes since the last call.
    pub fn sample(&mut self, path: PathId, now: Duration) -> Option<Sample> {
        Some(self.paths.get_mut(&path)?.sample(self.last_report.map(|(_, came)| came), now))
    }
}
