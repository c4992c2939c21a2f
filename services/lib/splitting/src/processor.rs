//! A processor's plane.

use std::collections::HashMap;
use std::{mem, net::IpAddr, ops::Add, time::Instant};

use ixward_matching::{Epoch, Processor, ProcessorCounts, ProcessorSetup};
use ixward_packetio::{Frame, Opened};
use ixward_station::{Flow, Interface, Sorted, Station};
use parking_lot::Mutex;

use crate::threads::{Threads, Worker};
use crate::{AFTERLIFE, Destination, Error, PortCounts, UDP_PORT, lan, turns::Turns};

/// The rows and tokens that an epoch which is behind may work through between two bursts.
const TURN: usize = 4096;

/// What a processor has done. None of it depends on which rows were hit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EpochCounts {
    /// Packets and probes for which it sent a share.
    pub packets: u64,
    /// Batches that it began.
    pub batches: u64,
    /// Datagrams that were repeated, or followed a gap.
    pub out_of_order: u64,
    /// Datagrams that came faster than the epoch's share of a thread could read them.
    pub overloaded: u64,
    /// Datagrams that were not authentic, or were malformed.
    pub rejected: u64,
}

impl Add for EpochCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            packets: self.packets + other.packets,
            batches: self.batches + other.batches,
            out_of_order: self.out_of_order + other.out_of_order,
            overloaded: self.overloaded + other.overloaded,
            rejected: self.rejected + other.rejected,
        }
    }
}

/// What a processor has done since its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProcessorTotals {
    /// The sum over all epochs, past ones too.
    pub all: EpochCounts,
    /// Datagrams of an epoch that it does not hold.
    pub unknown_epoch: u64,
    /// The port's frames.
    pub port: PortCounts,
}

/// A processor's threads, one for each queue of its port. `M` names a member.
pub struct ProcessorPlane<M> {
    threads: Threads<ProcessorWorker<M>>,
    interface: Interface,
    installing: Mutex<()>,
}

impl<M: Copy + Eq + Send + 'static> ProcessorPlane<M> {
    /// On a port with these addresses, and with no epoch.
    pub fn start(port: Opened, addresses: &[IpAddr]) -> Result<Self, Error> {
        // An entry's cores differ only in their source ports.
        port.0.hash_udp_ports();
        let (interface, stations) = lan::stations(port, addresses, Some(UDP_PORT))?;
        let workers = stations.into_iter().enumerate().map(|(core, station)| {
            let (epochs, behind, unflushed, totals) = Default::default();
            ProcessorWorker { station, source_port: lan::source_port(core), epochs, behind, unflushed, totals }
        });
        Ok(Self { threads: Threads::start("processor", workers)?, interface, installing: Mutex::default() })
    }

    /// Adds an epoch. Names travel in clear, so one that is in use is refused, or a member could end another's service.
    pub fn install(&self, member: M, setup: ProcessorSetup, client: Destination) -> Result<(), Error> {
        let (epoch, client) = (setup.epoch(), client.flow(&self.interface)?);
        let _alone = self.installing.lock();
        if self.counts(epoch)?.is_some() {
            return Err(Error::EpochTaken);
        }
        let order = |processor| {
            let held =
                Held { member, processor, client, counts: EpochCounts::default(), is_unflushed: false, end: None };
            move |worker: &mut ProcessorWorker<M>| _ = worker.epochs.insert(epoch, Box::new(held))
        };
        self.threads.each(Processor::for_cores(setup, self.threads.count()).into_iter().map(order)).map(drop)
    }

    /// The most bytes that an epoch would come to hold.
    pub fn memory(&self, setup: &ProcessorSetup) -> usize {
        Processor::memory(setup, self.threads.count())
    }

    /// Ends an epoch, after 2 seconds more for the datagrams that are on their way.
    pub fn remove(&self, epoch: Epoch) -> Result<(), Error> {
        let end = Instant::now() + AFTERLIFE;
        self.threads.all(move |worker| worker.epochs.get_mut(&epoch).map(|held| *held.end.get_or_insert(end))).map(drop)
    }

    /// What it has done in an epoch, if it holds that.
    pub fn counts(&self, epoch: Epoch) -> Result<Option<EpochCounts>, Error> {
        let counts = self.threads.all(move |worker| worker.epochs.get(&epoch).map(|held| held.counts))?;
        Ok(counts.into_iter().flatten().reduce(Add::add))
    }

    /// What it has done since its start.
    pub fn totals(&self) -> Result<ProcessorTotals, Error> {
        let totals = self.threads.all(|worker| ProcessorTotals { port: worker.station.counts(), ..worker.totals })?;
        Ok(totals.into_iter().fold(ProcessorTotals::default(), |a, b| ProcessorTotals {
            all: a.all + b.all,
            unknown_epoch: a.unknown_epoch + b.unknown_epoch,
            port: a.port + b.port,
        }))
    }
}

struct Held<M> {
    member: M,
    processor: Processor,
    client: Flow,
    counts: EpochCounts,
    is_unflushed: bool,
    end: Option<Instant>,
}

impl<M> Held<M> {
    fn account(&mut self, rejected: u64, totals: &mut ProcessorTotals) {
        let ProcessorCounts { packets, batches, out_of_order, overloaded } = self.processor.take_counts();
        let done = EpochCounts { packets, batches, out_of_order, overloaded, rejected };
        (self.counts, totals.all) = (self.counts + done, totals.all + done);
    }
}

struct ProcessorWorker<M> {
    station: Station,
    source_port: u16,
    epochs: HashMap<Epoch, Box<Held<M>>>,
    /// The epochs whose datagrams wait.
    behind: Turns<M>,
    unflushed: Vec<Epoch>,
    totals: ProcessorTotals,
}

impl<M: Copy + Eq> ProcessorWorker<M> {
    /// Gives nothing if the epoch is unknown.
    fn take(&mut self, datagram: &mut [u8]) -> Option<()> {
        let epoch = Epoch::of(datagram)?;
        let held = self.epochs.get_mut(&epoch)?;
        let mut send = |shares: &[u8]| self.station.host.send_datagram(&held.client, self.source_port, shares);
        let was_behind = held.processor.is_behind();
        let rejected = held.processor.accept(datagram, &mut send).is_err().into();
        if held.processor.is_behind() && !was_behind {
            self.behind.push(held.member, epoch);
        }
        held.account(rejected, &mut self.totals);
        if !mem::replace(&mut held.is_unflushed, true) {
            self.unflushed.push(epoch);
        }
        Some(())
    }

    /// One turn's work, for the members that have waited longest. Says whether there was any.
    fn catch_up(&mut self) -> bool {
        let mut spent = 0;
        while spent < TURN
            && let Some(epoch) = self.behind.pop()
        {
            let Some(held) = self.epochs.get_mut(&epoch) else { continue };
            let mut send = |shares: &[u8]| self.station.host.send_datagram(&held.client, self.source_port, shares);
            spent += held.processor.work(TURN, &mut send);
            if held.processor.is_behind() {
                self.behind.push(held.member, epoch);
            }
            held.account(0, &mut self.totals);
            if !mem::replace(&mut held.is_unflushed, true) {
                self.unflushed.push(epoch);
            }
        }
        spent > 0
    }
}

impl<M: Copy + Eq + Send + 'static> Worker for ProcessorWorker<M> {
    fn poll(&mut self, frames: &mut Vec<Frame>, now: Instant) -> bool {
        self.station.receive(frames, now);
        for frame in frames.iter_mut().map(Frame::as_mut) {
            match self.station.sort(frame) {
                Sorted::Datagram(payload) => {
                    self.totals.unknown_epoch += u64::from(self.take(&mut frame[payload]).is_none());
                }
                Sorted::Packet(..) => self.station.host.ignore(),
                Sorted::Handled => {}
            }
        }
        let caught_up = self.catch_up();
        self.station.flush();
        caught_up || !frames.is_empty()
    }

    fn flush(&mut self) {
        for epoch in self.unflushed.drain(..) {
            let Some(held) = self.epochs.get_mut(&epoch) else { continue };
            held.is_unflushed = false;
            held.processor.flush(&mut |shares| self.station.host.send_datagram(&held.client, self.source_port, shares));
        }
        self.station.flush();
    }

    fn tick(&mut self, now: Instant) {
        self.flush();
        self.epochs.retain(|_, held| held.end.is_none_or(|end| now < end));
    }
}
