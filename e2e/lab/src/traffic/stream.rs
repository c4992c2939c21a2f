//! Packets from one host to another, counted where they leave and where they arrive.

use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ixward_sandbox::{eventually, eventually_after};
use socket2::{Domain, Protocol, Socket, Type};

use super::{Pacer, TICK, packets};
use crate::network::Host;

const IPPROTO_RAW: i32 = 255;
/// Each stream is known by a TTL of its own, which no hop on a peering LAN changes.
static NEXT_TTL: AtomicU8 = AtomicU8::new(100);

/// It runs until it is dropped or finished. The receiver discards the packets at its port, so nothing answers them.
pub struct Stream {
    pacer: Pacer,
    per_second: u64,
    receiver: Host,
    counter: String,
}

impl Stream {
    /// Sends `packets` over and over to `target`, which is behind `receiver`, at up to so many a second.
    pub fn start(
        sender: &Host,
        receiver: &Host,
        target: IpAddr,
        mut packets: Vec<Vec<u8>>,
        per_second: u64,
    ) -> Result<Self> {
        let ttl = NEXT_TTL.fetch_add(1, Relaxed);
        packets.iter_mut().for_each(|packet| packets::address(packet, target, ttl));
        let field = if target.is_ipv4() { "ip ttl" } else { "ip6 hoplimit" };
        let chain =
            format!("type filter hook ingress device eth0 priority 0; {field} {ttl} counter name arrived drop;");
        receiver
            .run(&format!("nft 'table netdev ttl{ttl} {{ counter arrived {{}}; chain ingress {{ {chain} }}; }}'"))?;

        let target = SocketAddr::new(target, 0);
        let socket =
            sender.open(|| Socket::new(Domain::for_address(target), Type::RAW, Some(Protocol::from(IPPROTO_RAW))))?;
        socket.set_nonblocking(true)?;
        let burst = (per_second * TICK.as_millis() as u64).div_ceil(1000);
        let pacer = Pacer::start(move |sent| {
            for number in sent..sent + burst {
                // One that finds no route counts as sent, and so as lost.
                let _ = socket.send_to(&packets[number as usize % packets.len()], &target.into());
            }
            Ok(burst)
        });
        Ok(Self { pacer, per_second, receiver: receiver.clone(), counter: format!("netdev ttl{ttl} arrived") })
    }

    /// Lets it run for so much longer than a test may.
    pub fn prolong(&self, extension: Duration) {
        *self.pacer.state.extension.lock() = extension;
    }

    /// Has it send nothing, or go on.
    pub fn set_paused(&self, paused: bool) {
        self.pacer.state.paused.store(paused, Relaxed);
    }

    /// How many have crossed the receiver's port.
    pub fn arrived(&self) -> Result<u64> {
        let listing = self.receiver.run(&format!("nft list counter {}", self.counter))?;
        let count = listing.split_whitespace().skip_while(|&word| word != "packets").nth(1);
        Ok(count.with_context(|| format!("no count in {listing}"))?.parse()?)
    }

    /// How many are sent, and how many arrive, while it sends the packets of so many seconds.
    pub fn sample(&self, seconds: u64) -> Result<(u64, u64)> {
        let read = || {
            let paused = self.pacer.sent();
            self.arrived().map(|arrived| (*paused, arrived))
        };
        let (sent, arrived) = read()?;
        eventually_after(Duration::from_secs(seconds), "packets to be sent", || {
            ensure!(*self.pacer.sent() >= sent + seconds * self.per_second, "the stream has ended");
            Ok(())
        })?;
        read().map(|after| (after.0 - sent, after.1 - arrived))
    }

    /// Waits for a second of packets of which none arrives.
    pub fn await_silence(&self) -> Result<()> {
        eventually("a flood to stop", || {
            let (sent, arrived) = self.sample(1)?;
            ensure!(arrived == 0, "{arrived} of {sent} packets arrive");
            Ok(())
        })
    }

    /// Waits for a second of packets of which nearly all arrive.
    pub fn await_arrival(&self) -> Result<()> {
        eventually("packets to arrive", || {
            let (sent, arrived) = self.sample(1)?;
            ensure!(arrived * 10 >= sent * 9, "{arrived} of {sent} do");
            Ok(())
        })
    }

    /// Ends it, and fails unless as many packets arrive as were ever sent. Returns that number.
    pub fn finish_without_loss(mut self) -> Result<u64> {
        let sent = self.pacer.stop()?;
        eventually("every packet to arrive", || {
            let arrived = self.arrived()?;
            ensure!(arrived == sent, "{arrived} of {sent} have");
            Ok(sent)
        })
    }
}
