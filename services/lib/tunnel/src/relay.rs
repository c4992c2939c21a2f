//! Forwarding other members' datagrams, which are opaque here.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use crate::Reason;
use crate::bucket::Bucket;
use crate::kernel::wire::Wire;

/// A reserved SPI, so neither ESP nor IKE starts this way.
const MARKER: [u8; 4] = [0, 0, 0, 255];
const BURST_SECONDS: f64 = 0.05;
/// Two of the largest trains that offload makes.
const LEAST_BURST: f64 = 131_072.0;

/// The two ends of a relayed path, by their positions in the directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Via {
    /// This end.
    pub own: u16,
    /// The far end.
    pub peer: u16,
}

impl Via {
    pub(crate) const HEADER: usize = 8;

    pub(crate) fn overhead(via: Option<Self>) -> usize {
        via.map_or(0, |_| Self::HEADER)
    }

    /// The marker, the sender's position and the recipient's.
    pub(crate) fn header(self) -> [u8; Self::HEADER] {
        let ([a, b, c, d], [e, f], [g, h]) = (MARKER, self.own.to_be_bytes(), self.peer.to_be_bytes());
        [a, b, c, d, e, f, g, h]
    }

    /// As the datagram's recipient sees it.
    #[inline]
    pub(crate) fn read(datagram: &[u8]) -> Option<Self> {
        let &[a, b, c, d] = datagram.strip_prefix(&MARKER)?.first_chunk()?;
        Some(Self { peer: u16::from_be_bytes([a, b]), own: u16::from_be_bytes([c, d]) })
    }
}

/// For whom a plane relays.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Relaying {
    /// A member's datagrams are accepted on any of its legs, and those for it are sent on its first.
    pub legs: Vec<Leg>,
    /// For each sending member, counting UDP payloads.
    pub bits_per_second: u64,
}

/// A way between the relay and a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leg {
    /// The member's.
    pub position: u16,
    /// The relay's endpoint.
    pub local: SocketAddr,
    /// The member's endpoint.
    pub remote: SocketAddr,
}

struct Member {
    legs: Vec<Leg>,
    wire: Arc<Wire>,
    rate: Bucket,
}

#[derive(Default)]
pub struct Relay(BTreeMap<u16, Member>);

impl Relay {
    pub fn new<E>(relaying: &Relaying, mut open: impl FnMut(&Leg) -> Result<Arc<Wire>, E>) -> Result<Self, E> {
        let per_second = relaying.bits_per_second as f64 / 8.0;
        let mut members = BTreeMap::<u16, Member>::new();
        for &leg in &relaying.legs {
            if let Some(member) = members.get_mut(&leg.position) {
                member.legs.push(leg);
            } else {
                let rate = Bucket::new(per_second, LEAST_BURST.max(per_second * BURST_SECONDS));
                members.insert(leg.position, Member { legs: vec![leg], wire: open(&leg)?, rate });
            }
        }
        Ok(Self(members))
    }

    /// Where `length` bytes that came from `remote` go next.
    pub fn next(
        &self,
        local: SocketAddr,
        remote: SocketAddr,
        via: Via,
        length: usize,
        now: Duration,
    ) -> Result<&Wire, Reason> {
        let sender =
            self.0.get(&via.peer).filter(|member| member.legs.contains(&Leg { position: via.peer, local, remote }));
        let (sender, recipient) =
            sender.zip(self.0.get(&via.own)).filter(|_| via.own != via.peer).ok_or(Reason::RelayRefused)?;
        if sender.rate.take(length, now) { Ok(&recipient.wire) } else { Err(Reason::RelayRate) }
    }

    pub fn wires(&self) -> impl Iterator<Item = &Arc<Wire>> {
        self.0.values().map(|member| &member.wire)
    }
}
