//! Numbered datagrams from one site to another, in many flows and two sizes.

use std::collections::HashSet;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ixward_sandbox::eventually;
use parking_lot::Mutex;

use super::{Middlebox, Site, receiver};
use crate::traffic::Pacer;

/// Fills every datagram, after its number.
pub const PAYLOAD_MARK: &[u8; 8] = b"private!";
const FLOWS: usize = 300;
const SIZES: [usize; 2] = [64, 1200];
/// After a longer pause, the sender does not make up for it.
const LONGEST_BURST: Duration = Duration::from_millis(40);

/// What has reached the receiver.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Different datagrams, intact.
    pub arrived: u64,
    /// Datagrams that came again, or changed.
    pub false_arrivals: u64,
}

/// It runs until it is dropped.
pub struct Flows {
    pacer: Pacer,
    per_second: u64,
    tally: Arc<Mutex<Tally>>,
}

fn datagram(number: u64) -> Vec<u8> {
    let size = SIZES[number as usize / FLOWS % SIZES.len()];
    [&number.to_be_bytes()[..], &PAYLOAD_MARK.repeat(size / 8 - 1)].concat()
}

impl Flows {
    /// Half of the flows are IPv4, and half IPv6.
    pub fn start(from: &Site, to: &Site, per_second: u64) -> Result<Self> {
        let input = to.host.open(|| receiver("[::]:0".parse().map_err(io::Error::other)?))?;
        let port = input.local_addr()?.port();
        let flow = |flow: usize| {
            let socket = UdpSocket::bind((from.inside()[flow % 2], 0))?;
            socket.set_nonblocking(true)?;
            Ok((socket, SocketAddr::new(to.inside()[flow % 2], port)))
        };
        let flows: Vec<_> = from.host.open(|| (0..FLOWS).map(flow).collect())?;

        let tally = Arc::<Mutex<Tally>>::default();
        let shared = Arc::downgrade(&tally);
        thread::spawn(move || {
            let (mut buffer, mut seen) = ([0; 2048], HashSet::new());
            while let Some(tally) = shared.upgrade() {
                let Ok(length) = input.recv(&mut buffer) else { continue };
                let number = buffer.first_chunk().map_or(0, |&bytes| u64::from_be_bytes(bytes));
                match buffer[..length] == datagram(number) && seen.insert(number) {
                    true => tally.lock().arrived += 1,
                    false => tally.lock().false_arrivals += 1,
                }
            }
        });

        let mut last = Instant::now();
        let pacer = Pacer::start(move |sent| {
            let elapsed = std::mem::replace(&mut last, Instant::now()).elapsed().min(LONGEST_BURST);
            let burst = (elapsed.as_secs_f64() * per_second as f64).round() as u64;
            for number in sent..sent + burst {
                let (socket, target) = &flows[number as usize % FLOWS];
                // One that finds no route counts as sent, and so as lost.
                let _ = socket.send_to(&datagram(number), target);
            }
            Ok(burst)
        });
        Ok(Self { pacer, per_second, tally })
    }

    /// How many have been sent.
    pub fn sent(&self) -> u64 {
        *self.pacer.sent()
    }

    /// What has become of them.
    pub fn tally(&self) -> Tally {
        *self.tally.lock()
    }

    /// Waits while it sends the datagrams of so long a time, which takes longer on a busy machine.
    pub fn run_for(&self, time: Duration) -> Result<()> {
        let end = self.sent() + (time.as_secs_f64() * self.per_second as f64) as u64;
        eventually("datagrams to be sent", || {
            thread::sleep(Duration::from_secs_f64(end.saturating_sub(self.sent()) as f64 / self.per_second as f64));
            ensure!(self.sent() >= end, "the flows have stopped");
            Ok(())
        })
    }

    /// Ends them, and gives how many were sent.
    pub fn stop(&mut self) -> Result<u64> {
        self.pacer.stop()
    }

    /// Whether the first site sends the middlebox no more than cover, during the next tenth of a second's datagrams.
    fn avoid(&self, middlebox: &Middlebox) -> Result<bool> {
        // Of the full rate: cover goes by the clock, even while a busy machine slows the flows.
        const COVER: f64 = 0.15;
        let (start, carried) = (Instant::now(), middlebox.carried(0));
        self.run_for(Duration::from_millis(100))?;
        Ok((middlebox.carried(0) - carried) as f64 <= COVER * self.per_second as f64 * start.elapsed().as_secs_f64())
    }

    /// Waits for the flows from the first site to leave the middlebox, and gives the time that this took at their full
    /// rate.
    pub fn time_to_leave(&self, from: &Site, middlebox: &Middlebox) -> Result<Duration> {
        const QUIET_TENTHS: u32 = 5;
        let start = self.sent();
        let time = |sent: u64| Duration::from_secs_f64((sent - start) as f64 / self.per_second as f64);
        let (mut left, mut quiet) = (start, 0);
        while quiet < QUIET_TENTHS {
            quiet += 1;
            // A stalled tunnel is quiet too, so it has to agree.
            if !self.avoid(middlebox)? || quiet == QUIET_TENTHS && from.path("transit")?["share"] != 0.0 {
                (left, quiet) = (self.sent(), 0);
            }
            ensure!(time(left) < Duration::from_secs(30), "the traffic stays on the path");
        }
        Ok(time(left))
    }
}
