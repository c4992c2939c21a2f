//! A filter's packets outside the enclave: from one queue of the port to one ring, and back.

use std::{collections::VecDeque, net::IpAddr};

use ixward_packetio::{Frame, Queue};
use ixward_rings::{Backoff, HostSide, Ring};
pub use ixward_station::Announcements;
use ixward_station::{IPV4, IPV6, Mac, resolution};

const HEADER: usize = 14;

/// What became of frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// They came from the port.
    pub received: usize,
    /// The enclave passed them.
    pub passed: usize,
    /// The enclave dropped them.
    pub dropped: usize,
    /// The port had no room to send them.
    pub unsent: usize,
}

/// Moves the frames of one queue. It also answers ARP and neighbour discovery for the instance's addresses.
pub struct Forwarder<'a> {
    queue: Queue,
    ring: HostSide<'a>,
    backoff: Backoff,
    mac: Mac,
    addresses: &'a [IpAddr],
    /// The bursts that are in the ring, the oldest first.
    waiting: VecDeque<Vec<Frame>>,
    /// Empty bursts, kept for their memory.
    spare: Vec<Vec<Frame>>,
}

impl<'a> Forwarder<'a> {
    /// For an instance at `mac` and `addresses`.
    pub fn new(queue: Queue, ring: &'a Ring, mac: Mac, addresses: &'a [IpAddr]) -> Self {
        let (backoff, waiting, spare) = Default::default();
        Self { queue, ring: HostSide::new(ring), backoff, mac, addresses, waiting, spare }
    }

    /// Hands the enclave a burst, and forwards one that it has judged. While the ring is full, frames wait in the port.
    #[inline]
    pub fn poll(&mut self) -> Counts {
        let received = if self.ring.is_full() { 0 } else { self.receive() };
        Counts { received, ..self.forward() }
    }

    /// Tells the LAN's routers the instance's MAC, since they keep that of the host's last instance for hours.
    pub fn announce(&mut self) {
        for &address in self.addresses {
            self.say(&resolution::announcement(self.mac, address));
        }
    }

    /// Follows each poll, and sleeps when there has been no work for a while.
    #[inline]
    pub fn pause(&mut self, worked: bool) {
        // If it slept on a full ring, it and the enclave could sleep in turns while the port overflows.
        if self.ring.is_full() { self.backoff.awake_after(worked) } else { self.backoff.after(worked) }
    }

    /// Whether frames are with the enclave.
    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// The second half of [`Self::poll`], to empty the ring before a stop.
    #[inline]
    pub fn forward(&mut self) -> Counts {
        let Some(verdicts) = self.ring.collect() else { return Counts::default() };
        let mut burst = self.waiting.pop_front().expect("each burst in the ring is here too");
        let (mut wanted, mut passed) = (0, 0);
        for (place, destination) in verdicts {
            readdress(&mut burst[place], self.mac, destination);
            wanted |= 1 << place;
            passed += 1;
        }
        let counts =
            Counts { received: 0, passed, dropped: burst.len() - passed, unsent: self.queue.send(&mut burst, wanted) };
        self.spare.push(burst);
        counts
    }

    fn receive(&mut self) -> usize {
        let mut burst = self.spare.pop().unwrap_or_default();
        self.queue.receive(&mut burst);
        let received = burst.len();
        let (mac, addresses) = (self.mac, self.addresses);
        let for_enclave =
            |frame: &Frame| frame.as_ref().first_chunk() == Some(&mac) && !resolution::asks(frame.as_ref(), addresses);
        if !burst.iter().all(for_enclave) {
            for frame in burst.extract_if(.., |frame| !for_enclave(frame)) {
                if let Some(answer) = resolution::answer(frame.as_ref(), mac, addresses) {
                    self.say(&answer);
                }
            }
        }
        if burst.is_empty() {
            self.spare.push(burst);
        } else {
            self.ring.submit(&burst);
            self.waiting.push_back(burst);
        }
        received
    }

    /// If the port has no room, the frame is lost, and whoever needs it asks again.
    fn say(&mut self, frame: &[u8]) {
        self.queue.send(&mut Vec::from_iter(self.queue.new_frame(frame)), 1);
    }
}

/// The IP packet stays as it is, TTL included, since the victim audits every byte.
#[inline]
fn readdress(frame: &mut Frame, source: Mac, destination: Mac) {
    // A neighbour's VLAN tags could take the frame to another network than the peering LAN.
    if ![IPV4, IPV6].iter().any(|kind| frame.as_ref()[12..HEADER] == *kind)
        && let Ok(packet) = ixward_packet::parse(frame.as_ref())
    {
        frame.advance(packet.ip.start - HEADER);
    }
    frame.as_mut()[..6].copy_from_slice(&destination);
    frame.as_mut()[6..12].copy_from_slice(&source);
}
