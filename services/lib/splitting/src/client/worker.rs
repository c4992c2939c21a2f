//! The client's thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ixward_functions::{Fate, Functions};
use ixward_icmp::Problem;
use ixward_matching::{Client, ClientCounts, Epoch};
use ixward_packet::Packet;
use ixward_packetio::Frame;
use ixward_station::Sorted;

use crate::router::Link;
use crate::{ClientTotals, Rules, threads::Worker};

/// A packet waits for its shares for one to two of these.
const SWEEP: Duration = Duration::from_millis(400);

pub struct Held {
    pub client: Client,
    pub rules: Arc<Rules>,
    pub last_probe: Option<Instant>,
    pub end: Option<Instant>,
}

pub struct ClientWorker {
    epochs: Vec<Held>,
    /// Freeing these would hold packets up, so they go back with the next answer.
    pub ended: Vec<Held>,
    /// They outlive their epoch, since the direct path needs them when no epoch works.
    adopted: Option<Arc<Rules>>,
    admits_direct: bool,
    next_sweep: Instant,
    router: Router,
}

/// What follows a verdict.
struct Router {
    outside: Link,
    inside: Link,
    functions: Functions,
    totals: ClientTotals,
}

impl ClientWorker {
    pub fn new(outside: Link, inside: Link, functions: Functions) -> Self {
        let router = Router { outside, inside, functions, totals: ClientTotals::default() };
        let (epochs, ended) = Default::default();
        Self { epochs, ended, adopted: None, admits_direct: false, next_sweep: Instant::now(), router }
    }

    pub fn install(&mut self, held: Held) {
        self.epochs.push(held);
        self.prepare();
    }

    /// Gives back the rules before.
    pub fn adopt(&mut self, rules: Arc<Rules>, admits_direct: bool) -> Option<Arc<Rules>> {
        let old = self.adopted.replace(rules);
        self.admits_direct = admits_direct;
        self.prepare();
        old
    }

    pub fn held(&mut self, epoch: Epoch) -> Option<&mut Held> {
        self.epochs.iter_mut().find(|held| held.client.epoch() == epoch)
    }

    pub fn totals(&self) -> ClientTotals {
        let Router { outside, inside, functions, totals } = &self.router;
        let (outside, inside) = (outside.station.counts(), inside.station.counts());
        ClientTotals { outside, inside, functions: functions.counts(), ..*totals }
    }

    fn prepare(&mut self) {
        let rules = self.epochs.iter().map(|held| &held.rules).chain(&self.adopted);
        let mut live: Vec<_> = rules.map(|rules| rules.needs.clone()).collect();
        live.dedup_by(|a, b| Arc::ptr_eq(a, b));
        self.router.functions.provide_for(live);
    }

    fn take_datagram(&mut self, datagram: &mut [u8], now: Instant) {
        let (epoch, router) = (Epoch::of(datagram), &mut self.router);
        let mut live = self.epochs.iter_mut().filter(|held| !held.has_ended(now));
        let Some(held) = live.find(|held| Some(held.client.epoch()) == epoch) else {
            return router.totals.unknown_epoch += 1;
        };
        let taken = held.client.receive(datagram, &mut |verdict, ip| router.inbound(&held.rules, verdict, ip, now));
        router.totals.rejected += u64::from(taken.is_err());
        held.collect(&mut router.totals, now);
    }

    fn take_plain(&mut self, frame: &mut [u8], Packet { header, ip }: Packet, now: Instant) {
        match &self.adopted {
            Some(rules) if self.admits_direct => {
                self.router.totals.direct_judged += 1;
                self.router.inbound(rules, rules.verdict_in_clear(&header), &mut frame[ip], now);
            }
            _ => self.router.totals.direct_dropped += 1,
        }
    }
}

impl Held {
    fn has_ended(&self, now: Instant) -> bool {
        self.end.is_some_and(|end| end <= now)
    }

    fn collect(&mut self, totals: &mut ClientTotals, now: Instant) {
        let ClientCounts { judged, probes, incomplete, unknown_label } = self.client.take_counts();
        totals.judged += judged;
        totals.probes += probes;
        totals.incomplete += incomplete;
        totals.unknown_label += unknown_label;
        if probes > 0 {
            self.last_probe = Some(now);
        }
    }
}

impl Router {
    #[inline]
    fn inbound(&mut self, rules: &Rules, verdict: u32, ip: &mut [u8], now: Instant) {
        // Before the verdict has any effect, or the error would tell its sender what the rules pass.
        if let Some(problem) = self.inside.obstacle(ip) {
            self.count(problem);
            self.outside.error(problem, ip, now).map(|mut error| self.outside.forward(&mut error, None));
            return;
        }
        let outcome = self.functions.inbound(&rules.verdicts[verdict as usize], ip, now);
        rules.count(verdict, outcome.established, ip.len());
        if let Fate::Forward { vlan } = outcome.fate {
            self.totals.no_route += u64::from(!self.inside.forward(ip, vlan));
        }
    }

    fn outbound(&mut self, frame: &mut [u8], now: Instant) {
        match self.inside.station.sort(frame) {
            Sorted::Packet(packet, vlan) if !self.inside.station.host.has(packet.header.destination_address()) => {
                let ip = &mut frame[packet.ip];
                if let Some(problem) = self.outside.obstacle(ip) {
                    self.count(problem);
                    self.inside.error(problem, ip, now).map(|mut error| self.inside.forward(&mut error, vlan));
                } else if self.functions.outbound(ip, vlan, now) {
                    self.totals.no_route += u64::from(!self.outside.forward(ip, None));
                }
            }
            Sorted::Handled => {}
            _ => self.inside.station.host.ignore(),
        }
    }

    fn count(&mut self, problem: Problem) {
        match problem {
            Problem::Expired => self.totals.expired += 1,
            Problem::TooBig(_) => self.totals.too_big += 1,
        }
    }
}

impl Worker for ClientWorker {
    fn poll(&mut self, frames: &mut Vec<Frame>, now: Instant) -> bool {
        self.router.outside.station.receive(frames, now);
        let had_inbound = !frames.is_empty();
        for frame in frames.iter_mut().map(Frame::as_mut) {
            match self.router.outside.station.sort(frame) {
                Sorted::Datagram(payload) => self.take_datagram(&mut frame[payload], now),
                Sorted::Packet(packet, _) => self.take_plain(frame, packet, now),
                Sorted::Handled => {}
            }
        }
        self.router.inside.station.flush();

        self.router.inside.station.receive(frames, now);
        frames.iter_mut().for_each(|frame| self.router.outbound(frame.as_mut(), now));
        self.router.outside.station.flush();
        had_inbound || !frames.is_empty()
    }

    /// The client fills no datagrams.
    fn flush(&mut self) {}

    fn tick(&mut self, now: Instant) {
        self.router.functions.expire(now);
        if now < self.next_sweep {
            return;
        }
        self.next_sweep = now + SWEEP;
        for held in &mut self.epochs {
            held.client.sweep();
            held.collect(&mut self.router.totals, now);
        }
        let before = self.epochs.len();
        self.ended.extend(self.epochs.extract_if(.., |held| held.has_ended(now)));
        if self.epochs.len() < before {
            self.prepare();
        }
    }
}
