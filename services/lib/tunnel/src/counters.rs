//! What was carried, and what was dropped and why.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::PathId;

macro_rules! reasons {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// Why a packet was dropped.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Reason { $($(#[$doc])* $variant,)* }

        impl Reason {
            /// Every reason.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// Its label in metrics.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

reasons! {
    /// Its sequence number was seen before, or is too old.
    Replayed "replayed",
    /// It failed the integrity check.
    Corrupt "corrupt",
    /// It is not what its headers say.
    Malformed "malformed",
    /// No SA has its SPI.
    UnknownSpi "unknown_spi",
    /// Its SA has reached a hard limit.
    Expired "expired",
    /// Its source does not belong to the end that sent it.
    ForeignSource "foreign_source",
    /// The peer sent it to an address that is not ours.
    ForeignDestination "foreign_destination",
    /// No link has its destination.
    NoLink "no_link",
    /// No path of its link has an SA.
    NoPath "no_path",
    /// It does not fit the link, and may not be fragmented.
    TooBig "too_big",
    /// The socket was full. This is not held against the path.
    Congested "congested",
    /// The kernel has no way to send it. This counts as the path's loss.
    SendFailed "send_failed",
    /// The TUN device refused it.
    Undelivered "undelivered",
    /// Too many IKE messages came.
    IkeRate "ike_rate",
    /// It asked to be relayed between members for which this one does not relay.
    RelayRefused "relay_refused",
    /// Its sender is over the relay's rate.
    RelayRate "relay_rate",
}

/// Dropped packets, by reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Drops([u64; Reason::ALL.len()]);

impl Drops {
    /// Those of one reason.
    pub fn get(&self, reason: Reason) -> u64 {
        self.0[reason as usize]
    }

    /// Those of every reason, zeros included.
    pub fn iter(&self) -> impl Iterator<Item = (Reason, u64)> + use<> {
        Reason::ALL.into_iter().zip(self.0)
    }
}

/// An amount of traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// How many packets.
    pub packets: u64,
    /// Their lengths together.
    pub bytes: u64,
}

impl Traffic {
    pub(crate) fn count(&mut self, length: usize) {
        self.packets += 1;
        self.bytes += length as u64;
    }
}

/// The plane's own counts.
#[derive(Clone, Debug)]
pub struct Status {
    /// Packets that belong to no link.
    pub drops: Drops,
    /// Datagrams forwarded for other members.
    pub relayed: Traffic,
    /// False once a thread has ended, as when the device is deleted.
    pub running: bool,
}

/// A link's counts.
#[derive(Clone, Debug)]
pub struct LinkStatus {
    /// The largest inner packet.
    pub mtu: u16,
    /// Packets that were given no path.
    pub drops: Drops,
    /// In the order in which they were added.
    pub paths: Vec<PathStatus>,
}

/// A path's counts, over all of its SAs.
#[derive(Clone, Debug)]
pub struct PathStatus {
    /// Which path.
    pub id: PathId,
    /// As last set.
    pub weight: f64,
    /// Whether it can send.
    pub has_sa: bool,
    /// Inner packets that the kernel took.
    pub sent: Traffic,
    /// Inner packets that passed every check.
    pub received: Traffic,
    /// In either direction.
    pub drops: Drops,
}

#[derive(Default)]
pub struct DropCounters([AtomicU64; Reason::ALL.len()]);

impl DropCounters {
    pub fn add(&self, reason: Reason, packets: usize) {
        self.0[reason as usize].fetch_add(packets as u64, Relaxed);
    }

    pub fn read(&self) -> Drops {
        Drops(self.0.each_ref().map(|count| count.load(Relaxed)))
    }
}

#[derive(Default)]
pub struct TrafficCounters {
    packets: AtomicU64,
    bytes: AtomicU64,
}

impl TrafficCounters {
    pub fn add(&self, traffic: Traffic) {
        self.packets.fetch_add(traffic.packets, Relaxed);
        self.bytes.fetch_add(traffic.bytes, Relaxed);
    }

    pub fn read(&self) -> Traffic {
        Traffic { packets: self.packets.load(Relaxed), bytes: self.bytes.load(Relaxed) }
    }
}
