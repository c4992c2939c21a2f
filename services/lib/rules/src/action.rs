//! What a rule does with the packets that it matches.

use std::fmt;

/// What a rule of the filter does. Whatever that is, no later rule sees the packet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    /// Forward it.
    #[default]
    Pass,
    /// Discard it.
    Drop,
    /// Discard this share of the flows, and forward the rest.
    DropShare(Share),
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pass => f.write_str("pass"),
            Self::Drop => f.write_str("drop"),
            Self::DropShare(share) => write!(f, "drop {}", share.fraction()),
        }
    }
}

/// A fraction from 0 to 1, in billionths, so that it encodes exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share(pub(crate) u32);

impl Share {
    pub(crate) const WHOLE: u32 = 1_000_000_000;

    /// The nearest share, unless `fraction` is outside 0 to 1.
    pub fn new(fraction: f64) -> Option<Self> {
        (0.0..=1.0).contains(&fraction).then(|| Self((fraction * f64::from(Self::WHOLE)).round() as u32))
    }

    /// From 0 to 1.
    pub fn fraction(self) -> f64 {
        f64::from(self.0) / f64::from(Self::WHOLE)
    }

    /// Whether a uniformly random `draw` falls in the share. If it does, it falls in every larger one.
    #[inline]
    pub fn takes(self, draw: u32) -> bool {
        (u64::from(draw) * u64::from(Self::WHOLE)) >> 32 < u64::from(self.0)
    }
}
