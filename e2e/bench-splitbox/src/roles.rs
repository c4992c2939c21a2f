//! An entry, two processors and a client, which take turns on one thread and are timed apart.

use std::{ops::Range, time::Instant};

use anyhow::{Context, Result, ensure};
use ixward_functions::{Fate, Functions, Limits};
use ixward_matching::{BATCH_TIME, Client, Entry, Processor, Recipient, set_up};
use rand::{SeedableRng, rngs::StdRng};

use crate::{
    timed,
    traffic::{SEED, Traffic},
};

pub const PROCESSORS: usize = 2;
/// The packets that one role handles before the next takes its turn.
pub const ROUND: usize = 1024;
/// The frames that the entry takes from its port at once.
const BURST: usize = 64;
const LONE_PACKETS: usize = 51;
const IPV4_AND_UDP_HEADERS: usize = 28;

/// Nanoseconds of CPU.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub entry: f64,
    /// The mean of the processors, which do the same work.
    pub processor: f64,
    pub client: f64,
}

impl Times {
    pub const NEVER: Self = Self { entry: f64::INFINITY, processor: f64::INFINITY, client: f64::INFINITY };

    pub fn least(self, other: Self) -> Self {
        self.zip(other, f64::min)
    }

    pub fn slowest(self) -> f64 {
        self.entry.max(self.processor).max(self.client)
    }

    fn zip(self, other: Self, with: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            entry: with(self.entry, other.entry),
            processor: with(self.processor, other.processor),
            client: with(self.client, other.client),
        }
    }
}

/// One round's datagrams on a link. The sender pays for a copy, as it does into a port's buffer.
#[derive(Default)]
struct Link {
    bytes: Vec<u8>,
    datagrams: Vec<Range<usize>>,
}

impl Link {
    fn clear(&mut self) {
        self.bytes.clear();
        self.datagrams.clear();
    }

    fn send(&mut self, datagram: &[u8]) {
        self.datagrams.push(self.bytes.len()..self.bytes.len() + datagram.len());
        self.bytes.extend_from_slice(datagram);
    }

    fn deliver<E>(&mut self, mut receive: impl FnMut(&mut [u8]) -> Result<(), E>) -> Result<(), E> {
        self.datagrams.iter().try_for_each(|datagram| receive(&mut self.bytes[datagram.clone()]))
    }
}

pub struct Roles<'a> {
    traffic: &'a Traffic,
    frames: Vec<u8>,
    frame_length: usize,
    entry: Entry,
    processors: Vec<Processor>,
    client: Client,
    functions: Functions,
    packets: Link,
    tokens: [Link; PROCESSORS],
    shares: [Link; PROCESSORS],
    /// It stands still within a pass, so that every batch fills however busy the machine is.
    now: Instant,
}

impl<'a> Roles<'a> {
    pub fn new(traffic: &'a Traffic) -> Result<Self> {
        let setups = set_up(&traffic.program.table, PROCESSORS, &mut StdRng::seed_from_u64(3))?;
        let mut functions = Functions::new(Limits::default(), &SEED);
        functions.prepare(&traffic.program.verdicts);
        let (frames, frame_length) = traffic.frames();
        Ok(Self {
            traffic,
            frames,
            frame_length,
            entry: Entry::for_cores(setups.entry, 1).remove(0),
            processors: setups.processors.into_iter().flat_map(|setup| Processor::for_cores(setup, 1)).collect(),
            client: Client::new(setups.client),
            functions,
            packets: Link::default(),
            tokens: Default::default(),
            shares: Default::default(),
            now: Instant::now(),
        })
    }

    /// Each role's time for each packet, over all the flows.
    pub fn pass(&mut self) -> Result<Times> {
        let (flows, mut mean) = (self.traffic.flows.len(), Times::default());
        for first in (0..flows).step_by(ROUND) {
            mean = mean.zip(self.round(first..flows.min(first + ROUND))?, |mean, time| mean + time / flows as f64);
        }
        Ok(mean)
    }

    /// The median time of a packet that starts a batch, through the entry, one processor and the client.
    pub fn lone(&mut self) -> Result<f64> {
        let mut sums = Vec::new();
        for flow in 0..LONE_PACKETS.min(self.traffic.flows.len()) {
            self.now += BATCH_TIME;
            let Times { entry, processor, client } = self.round(flow..flow + 1)?;
            sums.push(entry + processor + client);
        }
        sums.sort_by(f64::total_cmp);
        Ok(sums[sums.len() / 2])
    }

    /// The IP bytes for each packet when so many are sent together: to the client, to a processor, and from one.
    pub fn bytes(&mut self, packets: usize) -> Result<[f64; 3]> {
        self.round(0..packets)?;
        let bytes = |link: &Link| link.bytes.len() + link.datagrams.len() * IPV4_AND_UDP_HEADERS;
        Ok([&self.packets, &self.tokens[0], &self.shares[0]].map(|link| bytes(link) as f64 / packets as f64))
    }

    /// Takes these flows through every role, and checks each verdict.
    fn round(&mut self, flows: Range<usize>) -> Result<Times> {
        self.tokens.iter_mut().chain(&mut self.shares).chain([&mut self.packets]).for_each(Link::clear);
        let mut judged = Vec::with_capacity(flows.len());
        let times = Times {
            entry: timed(|| self.enter(flows.clone()))?,
            processor: timed(|| self.process())? / PROCESSORS as f64,
            client: timed(|| self.judge(&mut judged))?,
        };
        ensure!(judged.len() == flows.len(), "{} of {} packets got a verdict", judged.len(), flows.len());
        for (flow, (verdict, fate)) in self.traffic.flows[flows].iter().zip(judged) {
            let rule = self.traffic.program.verdicts[verdict as usize].new.rules[0].rule;
            ensure!(rule == flow.rule, "{:?} hit rule {rule:?}, and not {:?}", flow.header, flow.rule);
            ensure!(matches!(fate, Fate::Forward { .. }) == rule.is_some(), "{:?} met {fate:?}", flow.header);
        }
        Ok(times)
    }

    fn enter(&mut self, flows: Range<usize>) -> Result<()> {
        let mut send = |recipient, datagram: &[u8]| match recipient {
            Recipient::Client => self.packets.send(datagram),
            Recipient::Processor(index) => self.tokens[index].send(datagram),
        };
        let (length, mut packets) = (self.frame_length, Vec::with_capacity(BURST));
        for burst in self.frames[flows.start * length..flows.end * length].chunks(BURST * length) {
            packets.clear();
            for frame in burst.chunks(length) {
                let packet = ixward_packet::parse(frame).ok().context("a frame cannot be parsed")?;
                packets.push((packet.header, &frame[packet.ip]));
            }
            self.entry.push(&packets, self.now, &mut send);
        }
        self.entry.flush(&mut send);
        Ok(())
    }

    fn process(&mut self) -> Result<()> {
        for ((processor, tokens), shares) in self.processors.iter_mut().zip(&mut self.tokens).zip(&mut self.shares) {
            let mut send = |datagram: &[u8]| shares.send(datagram);
            tokens.deliver(|datagram| processor.receive(datagram, &mut send))?;
            processor.flush(&mut send);
        }
        Ok(())
    }

    fn judge(&mut self, judged: &mut Vec<(u32, Fate)>) -> Result<()> {
        let verdicts = &self.traffic.program.verdicts;
        let mut apply = |verdict: u32, ip: &mut [u8]| {
            judged.push((verdict, self.functions.inbound(&verdicts[verdict as usize], ip, self.now).fate));
        };
        for link in [&mut self.packets].into_iter().chain(&mut self.shares) {
            link.deliver(|datagram| self.client.receive(datagram, &mut apply))?;
        }
        Ok(())
    }
}
