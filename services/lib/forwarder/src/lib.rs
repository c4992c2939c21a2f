//! A filter's packets outside the enclave: from one queue of the port to one ring, and back.

mod resolution;

use std::{collections::VecDeque, net::IpAddr};

use ixward_packetio::{Frame, Queue, discard};
use ixward_rings::{HostSide, Ring};

type Mac = [u8; 6];

const HEADER: usize = 14;
const IPV4: [u8; 2] = [0x08, 0x00];
const IPV6: [u8; 2] = [0x86, 0xdd];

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
    mac: Mac,
    addresses: &'a [IpAddr],
    /// The bursts that are in the ring, the oldest first.
    waiting: VecDeque<Vec<Frame>>,
    /// Empty bursts, kept for their memory.
    spare: Vec<Vec<Frame>>,
    outgoing: Vec<Frame>,
    unwanted: Vec<Frame>,
}

impl<'a> Forwarder<'a> {
    /// For an instance at `mac` and `addresses`.
    pub fn new(queue: Queue, ring: &'a Ring, mac: Mac, addresses: &'a [IpAddr]) -> Self {
        let (waiting, spare, outgoing, unwanted) = Default::default();
        Self { queue, ring: HostSide::new(ring), mac, addresses, waiting, spare, outgoing, unwanted }
    }

    /// Hands the enclave a burst, and forwards one that it has judged. While the ring is full, frames wait in the port.
    pub fn poll(&mut self) -> Counts {
        let received = if self.ring.is_full() { 0 } else { self.receive() };
        Counts { received, ..self.forward() }
    }

    /// Whether frames are with the enclave.
    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// The second half of [`Self::poll`], to empty the ring before a stop.
    pub fn forward(&mut self) -> Counts {
        let mut counts = Counts::default();
        if let Some(verdicts) = self.ring.collect() {
            let mut burst = self.waiting.pop_front().expect("each burst in the ring is here too");
            for (mut frame, verdict) in burst.drain(..).zip(verdicts) {
                if let Some(destination) = verdict {
                    readdress(&mut frame, self.mac, destination);
                    self.outgoing.push(frame);
                    counts.passed += 1;
                } else {
                    self.unwanted.push(frame);
                    counts.dropped += 1;
                }
            }
            self.spare.push(burst);
        }
        self.queue.send(&mut self.outgoing);
        counts.unsent = self.outgoing.len();
        self.unwanted.append(&mut self.outgoing);
        discard(&mut self.unwanted);
        counts
    }

    fn receive(&mut self) -> usize {
        let mut burst = self.spare.pop().unwrap_or_default();
        self.queue.receive(&mut burst);
        let received = burst.len();
        let (mac, addresses) = (self.mac, self.addresses);
        let for_enclave = |frame: &[u8]| frame.first_chunk() == Some(&mac) && !resolution::asks(frame, addresses);
        for mut frame in burst.extract_if(.., |frame| !for_enclave(frame.as_ref())) {
            if let Some(answer) = resolution::answer(frame.as_ref(), mac, addresses) {
                frame.replace(&answer);
                self.outgoing.push(frame);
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
