//! What is wrong with a path, and in which direction.

use std::{fmt, time::Duration};

use ixward_probing::{CLASSES, Class};

use crate::Sizes;

/// What a path does wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It loses packets of any size.
    Loss,
    /// It loses some sizes, and not others.
    SizeLoss,
    /// It is slower than the quickest path by more than the bound.
    Delay,
    /// It is so for larger packets, and not for the smallest.
    SmallFavoured,
    /// Probes arrive, and their acknowledgements do not come back.
    AcknowledgementsLost,
    /// The peer does not answer IKE by it.
    IkeBlocked,
    /// Nothing gets through.
    Silence,
    /// Packets come twice.
    Replay,
    /// Packets fail the integrity check.
    Corruption,
}

/// Which way of a path is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From us to the peer.
    Forward,
    /// From the peer to us.
    Reverse,
    /// One or both: the evidence does not tell.
    Either,
}

/// One fault of one path. It displays as a sentence without its full stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Alarm {
    /// It can become more exact while the alarm lasts.
    pub cause: Cause,
    /// Traffic moves only for the forward direction and for IKE.
    pub direction: Direction,
    /// The sizes that suffer.
    pub sizes: Sizes,
    /// When it was raised.
    pub since: Duration,
    /// A share of packets, seconds of delay, or a number of rejected packets.
    pub amount: f64,
}

impl fmt::Display for Alarm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let way = match self.direction {
            Direction::Forward => "to the peer",
            Direction::Reverse | Direction::Either => "from the peer",
        };
        let (sizes, amount) = (lengths(self.sizes), self.amount);
        let (percent, ms) = (amount * 100.0, amount * 1e3);
        let digits = if percent < 0.95 { 2 } else { usize::from(percent < 9.95) };
        match self.cause {
            Cause::Loss | Cause::SizeLoss => write!(f, "{percent:.digits$}% of the packets{sizes} {way} are lost"),
            Cause::Delay => write!(f, "packets{sizes} {way} are {ms:.0} ms late"),
            Cause::SmallFavoured => write!(f, "packets{sizes} {way} are {ms:.0} ms late, and small ones are not"),
            Cause::AcknowledgementsLost => write!(f, "{percent:.0}% of the acknowledgements {way} are lost"),
            Cause::IkeBlocked => write!(f, "IKE does not get through"),
            Cause::Silence if self.direction == Direction::Either => write!(f, "nothing is heard of the peer"),
            Cause::Silence => write!(f, "no packet {way} arrives"),
            Cause::Replay => write!(f, "{amount:.0} replayed packets were rejected"),
            Cause::Corruption => write!(f, "{amount:.0} corrupt packets were rejected"),
        }
    }
}

/// As in " of up to 128 or over 512 bytes". Nothing for all sizes.
fn lengths(sizes: Sizes) -> String {
    if sizes == Sizes::ALL {
        return String::new();
    }
    let longest = |class: usize| Class::ALL[class].padded(usize::MAX);
    let firsts = sizes.classes().filter(|&class| class == 0 || !sizes.has(class - 1));
    let lasts = sizes.classes().filter(|&class| !sizes.has(class + 1));
    let range = |(first, last)| match first {
        0 => format!("up to {}", longest(last)),
        _ if last == CLASSES - 1 => format!("over {}", longest(first - 1)),
        _ => format!("{} to {}", longest(first - 1) + 1, longest(last)),
    };
    format!(" of {} bytes", firsts.zip(lasts).map(range).collect::<Vec<_>>().join(" or "))
}
