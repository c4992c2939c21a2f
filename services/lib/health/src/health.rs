//! What is said of a path.

use std::time::Duration;

use ixward_probing::CLASSES;

use crate::{
    Alarm,
    tally::{Tally, Z},
};

/// On the way to the peer. The peer judges the way back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    /// There is too little evidence, as when it is idle.
    #[default]
    Unknown,
    /// It carries traffic, and is not in alarm.
    Healthy,
    /// It is in alarm, or held down after one, and avoided.
    Bad,
    /// It has behaved since its alarm, and traffic is returning.
    Recovering,
    /// It is in alarm, but in use, since no other path is clearly better.
    Tolerated,
}

/// A path's state, with all that [a new monitor needs](crate::Link::restore).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    /// On the way to the peer.
    pub verdict: Verdict,
    /// In both directions, the forward ones first.
    pub alarms: Vec<Alarm>,
    /// From 0 to 1.
    pub weight: f64,
    /// What remains of the hold-down.
    pub held: Duration,
    /// How often it was left lately.
    pub strikes: u32,
}

/// A figure, with its 99% confidence bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// As measured.
    pub value: f64,
    /// At most the value.
    pub lower: f64,
    /// At least the value.
    pub upper: f64,
}

impl Estimate {
    /// The share of `packets` that were lost.
    pub fn of_loss(packets: u64, lost: u64) -> Self {
        Tally { trials: packets as f64, faults: lost as f64 }.estimate()
    }

    /// Their median, with the order statistics that bound it. Of fewer than eight those are the extremes, and less sure.
    pub fn of_median(mut values: Vec<f64>) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        let (last, count) = (values.len().checked_sub(1)?, values.len() as f64);
        let outside = ((count - 1.0 - Z * count.sqrt()) / 2.0) as usize;
        Some(Self { value: values[last / 2], lower: values[outside], upper: values[last - outside] })
    }
}

/// A path's last ten seconds. Delays are medians in seconds, of at most 512 probes. None means nothing was measured.
#[derive(Clone, Debug, PartialEq)]
pub struct Figures {
    /// Of our packets.
    pub loss: Option<Estimate>,
    /// Of the peer's.
    pub reverse_loss: Option<Estimate>,
    /// Without the time for which the peer held the acknowledgement.
    pub round_trip: Option<Estimate>,
    /// On the way to the peer, beyond the link's quickest path.
    pub extra_delay: Option<Estimate>,
    /// The same on the way back.
    pub reverse_extra_delay: Option<Estimate>,
    /// `loss`, for each size class.
    pub size_loss: [Option<Estimate>; CLASSES],
    /// `extra_delay`, for each size class.
    pub size_extra_delay: [Option<Estimate>; CLASSES],
}

/// A moment of a path's history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// Our packets whose fate became known.
    pub packets: u64,
    /// Those of them that were lost.
    pub lost: u64,
    /// The peer's packets.
    pub reverse_packets: u64,
    /// Those of them that were lost.
    pub reverse_lost: u64,
    /// As in [`Figures`].
    pub round_trip: Option<f64>,
    /// As in [`Figures`].
    pub extra_delay: Option<f64>,
}
