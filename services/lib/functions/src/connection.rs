//! One connection's translation and state.

use std::time::Duration;

use ixward_packet::protocol::TCP;

use crate::{
    flow::{ACK, FIN, Flow, RST, Signal},
    layout::Direction,
};

/// How far beyond what the inside host has acknowledged an inbound reset is believed.
const RESET_WINDOW: u32 = 1 << 16;

/// How long a connection is kept, and whether it gives way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Closed,
    /// The remote end has not shown that it hears the inside host.
    Unconfirmed,
    Datagrams,
    /// TCP that the remote end opened, or may have.
    Stream,
    /// TCP that the inside host was seen to open.
    OwnStream,
}

impl Stage {
    pub const ALL: [Self; 5] = [Self::Closed, Self::Unconfirmed, Self::Datagrams, Self::Stream, Self::OwnStream];

    pub fn timeout(self) -> Duration {
        Duration::from_secs(match self {
            Self::Closed => 30,
            // RFC 4787, REQ-5: its least, and what it recommends.
            Self::Unconfirmed => 120,
            Self::Datagrams => 300,
            // RFC 5382, REQ-5.
            Self::Stream | Self::OwnStream => 7440,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Connection {
    pub outside: Flow,
    pub inside: Flow,
    pub vlan: Option<u16>,
    /// The direction of its first packet.
    pub opened: Direction,
    /// The inside host has sent something other than a refusal.
    pub accepted: bool,
    /// The inside host has sent a SYN.
    is_own: bool,
    confirmed: bool,
    reset: bool,
    finished_inside: bool,
    finished_outside: bool,
    /// From the inside host's last segment.
    sent: u32,
    acknowledged: u32,
}

impl Connection {
    pub fn new(outside: Flow, inside: Flow, vlan: Option<u16>, opened: Direction) -> Self {
        Self {
            outside,
            inside,
            vlan,
            opened,
            accepted: false,
            is_own: false,
            confirmed: false,
            reset: false,
            finished_inside: false,
            finished_outside: false,
            sent: 0,
            acknowledged: 0,
        }
    }

    pub fn stage(&self) -> Stage {
        match self.outside.protocol {
            _ if self.reset || self.finished_inside && self.finished_outside => Stage::Closed,
            _ if !self.confirmed => Stage::Unconfirmed,
            TCP if self.is_own => Stage::OwnStream,
            TCP => Stage::Stream,
            _ => Stage::Datagrams,
        }
    }

    /// Whether the packet starts another connection between the same ports.
    pub fn is_superseded_by(&self, signal: Signal) -> bool {
        signal.is_syn() && self.stage() == Stage::Closed
    }

    /// Whether only the inside host has spoken.
    pub fn is_unanswered(&self) -> bool {
        self.opened == Direction::Outbound && self.stage() == Stage::Unconfirmed
    }

    /// Whether an inbound packet is `established`. A SYN is that only in a simultaneous open (RFC 5382, REQ-2).
    pub fn expects(&self, signal: Signal) -> bool {
        self.accepted && (!signal.is_syn() || self.is_unanswered())
    }

    /// Takes a packet that is forwarded, and says whether it keeps the connection alive.
    pub fn observe(&mut self, direction: Direction, signal: Signal) -> bool {
        let before = self.stage();
        match (direction, signal) {
            (Direction::Outbound, Signal::Segment { flags, .. }) if flags & RST != 0 => self.reset = true,
            (Direction::Outbound, Signal::Segment { flags, end, acknowledged, .. }) => {
                // A host that goes on talking did not believe the reset.
                (self.accepted, self.reset) = (true, false);
                (self.sent, self.acknowledged) = (end, acknowledged);
                self.is_own |= signal.is_syn() && self.opened == Direction::Outbound;
                self.finished_inside |= flags & FIN != 0;
            }
            (Direction::Outbound, _) => self.accepted = true,
            (Direction::Inbound, Signal::Segment { flags, sequence, .. }) if flags & RST != 0 => {
                self.reset |= !self.confirmed || sequence.wrapping_sub(self.acknowledged) < RESET_WINDOW;
            }
            (Direction::Inbound, Signal::Segment { flags, acknowledged, .. }) => {
                // A forged source cannot know the number.
                self.confirmed |= self.accepted && flags & ACK != 0 && acknowledged == self.sent;
                self.finished_outside |= flags & FIN != 0;
            }
            (Direction::Inbound, _) => self.confirmed |= self.accepted,
        }
        match before {
            Stage::Closed => self.stage() != before,
            Stage::Stream | Stage::OwnStream => !signal.is_syn(),
            Stage::Unconfirmed | Stage::Datagrams => true,
        }
    }
}
