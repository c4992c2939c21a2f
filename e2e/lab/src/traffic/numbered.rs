//! UDP datagrams whose every arrival is noted: which one it was, and where.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv6Addr, SocketAddr, UdpSocket};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use ixward_sandbox::{Namespace, eventually};
use parking_lot::Mutex;
use socket2::SockRef;

use super::Pacer;

const ROUNDS_PER_TICK: u64 = 4;
/// One datagram in so many fills an IP packet of 1,500 bytes.
const FULL_EVERY: u64 = 8;

/// Sends numbered rounds of one datagram to each target, 200 rounds a second, until it is dropped.
pub struct Numbered {
    pacer: Pacer,
    targets: Vec<SocketAddr>,
    inbox: Arc<Mutex<Inbox>>,
}

struct Inbox {
    targets: Vec<SocketAddr>,
    listeners: Vec<(SocketAddr, UdpSocket)>,
    /// For each target, the rounds that have arrived, and where.
    arrivals: Vec<Vec<(u64, SocketAddr)>>,
}

/// No two are alike, and neither are their lengths from one round to the next.
fn payload(round: u64, index: usize, target: IpAddr) -> Vec<u8> {
    let full = if target.is_ipv4() { 1472 } else { 1452 };
    let length = if round.is_multiple_of(FULL_EVERY) { full } else { 9 + round as usize * 37 % 200 };
    round.to_be_bytes().into_iter().chain([index as u8]).cycle().take(length).collect()
}

impl Inbox {
    fn collect(&mut self) -> Result<()> {
        let mut buffer = [0; 2048];
        for (address, listener) in &self.listeners {
            loop {
                let datagram = match listener.recv(&mut buffer) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                    length => &buffer[..length?],
                };
                let Some((round, [index, ..])) = datagram.split_first_chunk() else { bail!("a datagram is cut short") };
                let (round, index) = (u64::from_be_bytes(*round), usize::from(*index));
                let target = self.targets.get(index).context("a datagram is not of this stream")?;
                ensure!(datagram == payload(round, index, target.ip()), "datagram {round} to {target} is damaged");
                self.arrivals[index].push((round, *address));
            }
        }
        Ok(())
    }
}

impl Numbered {
    /// Starts to send to `targets`, and listens at these addresses of `receiver`.
    pub fn start(sender: &Namespace, targets: &[SocketAddr], receiver: &Namespace, at: &[SocketAddr]) -> Result<Self> {
        let listen = |&address| {
            let socket = receiver.open(|| UdpSocket::bind(address))?;
            SockRef::from(&socket).set_recv_buffer_size(4 << 20)?;
            socket.set_nonblocking(true)?;
            Ok((address, socket))
        };
        let (listeners, arrivals) = (at.iter().map(listen).collect::<Result<_>>()?, vec![Vec::new(); targets.len()]);
        let inbox = Arc::new(Mutex::new(Inbox { targets: targets.into(), listeners, arrivals }));
        let (socket, shared) = (sender.open(|| UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)))?, inbox.clone());
        socket.set_nonblocking(true)?;
        let pacer = Pacer::start(move |sent| {
            let mut inbox = shared.lock();
            for round in sent..sent + ROUNDS_PER_TICK {
                for (index, target) in inbox.targets.iter().enumerate() {
                    // One that finds no route counts as sent, and so as lost.
                    let _ = socket.send_to(&payload(round, index, target.ip()), target);
                }
            }
            inbox.collect().map(|()| ROUNDS_PER_TICK)
        });
        Ok(Self { pacer, targets: targets.into(), inbox })
    }

    /// The number of the next round.
    pub fn now(&self) -> u64 {
        *self.pacer.sent()
    }

    /// Waits for so many more rounds, and gives their numbers.
    pub fn next(&self, rounds: u64) -> Result<Range<u64>> {
        let start = self.now();
        eventually("datagrams to be sent", || (self.now() >= start + rounds).then_some(()).context("none are"))?;
        Ok(start..start + rounds)
    }

    /// The rounds in which a target's datagram has arrived, each with where. Fails if one has arrived twice.
    pub fn arrivals(&self, target: SocketAddr) -> Result<Vec<(u64, SocketAddr)>> {
        let index = self.targets.iter().position(|it| *it == target).context("that is no target")?;
        self.pacer.check()?;
        let mut arrivals = self.inbox.lock().arrivals[index].clone();
        arrivals.sort();
        let twice = arrivals.windows(2).find(|pair| pair[0].0 == pair[1].0);
        ensure!(twice.is_none(), "a datagram to {target} arrived twice: {twice:?}");
        Ok(arrivals)
    }

    /// Those of `rounds` in which it has not.
    pub fn missing(&self, target: SocketAddr, rounds: Range<u64>) -> Result<Vec<u64>> {
        let arrivals = self.arrivals(target)?;
        Ok(rounds.filter(|round| arrivals.binary_search_by_key(round, |(round, _)| *round).is_err()).collect())
    }

    /// Waits until a target's datagrams have arrived in all of `rounds`.
    pub fn await_all(&self, target: SocketAddr, rounds: Range<u64>) -> Result<()> {
        eventually(&format!("every datagram to {target}"), || {
            let missing = self.missing(target, rounds.clone())?;
            ensure!(
                missing.is_empty(),
                "{} of {rounds:?} are missing: {:?}",
                missing.len(),
                &missing[..missing.len().min(20)]
            );
            Ok(())
        })
    }

    /// Waits until a target's datagram arrives in a new round, and gives that.
    pub fn await_arrival(&self, target: SocketAddr) -> Result<u64> {
        self.await_run(target, 1)
    }

    /// Waits until a target's datagrams arrive in 20 new rounds running.
    pub fn await_flow(&self, target: SocketAddr) -> Result<()> {
        self.await_run(target, 20).map(drop)
    }

    fn await_run(&self, target: SocketAddr, length: usize) -> Result<u64> {
        let start = self.now();
        eventually(&format!("datagrams to reach {target}"), || {
            let arrivals = self.arrivals(target)?;
            let mut runs = arrivals.windows(length).map(|run| (run[0].0, run[length - 1].0));
            let run = runs.rfind(|&(first, last)| first >= start && last - first + 1 == length as u64);
            run.map(|(_, last)| last).with_context(|| format!("the last is {:?}, of {}", arrivals.last(), self.now()))
        })
    }
}
