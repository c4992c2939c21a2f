//! How much a server is willing to do.

use std::{fmt, time::Duration};

use ixward_proto::routes::SelectionTerms;

use crate::{Fault, MAX_PERIOD, MAX_RANKINGS, PROTOCOL_VERSION, check_version, milliseconds};

const MIN_PERIOD: Duration = Duration::from_millis(100);
const LONGEST_POLL: Duration = Duration::from_secs(5);

/// One server's limits on the cost of epochs, and on the rate at which members can compare loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    pub(super) rankings: u32,
    pub(super) period: Duration,
    busy_percent: u32,
}

impl fmt::Display for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rankings, period, busy_percent } = self;
        write!(f, "{rankings} rankings, at least {period:?} apart, computing for at most {busy_percent}% of the time")
    }
}

impl Terms {
    /// At most `rankings` for each member, at least `period` between epochs, and computing for at most `busy_percent`
    /// of the time.
    pub fn new(rankings: u32, period: Duration, busy_percent: u32) -> Result<Self, Fault> {
        if !(1..=MAX_RANKINGS).contains(&rankings) {
            return Err(Fault::Range("rankings must be from 1 to 32"));
        }
        if !(MIN_PERIOD..=MAX_PERIOD).contains(&period) {
            return Err(Fault::Range("period must be from 100ms to 1h"));
        }
        if !(1..=100).contains(&busy_percent) {
            return Err(Fault::Range("busy-percent must be from 1 to 100"));
        }
        Ok(Self { rankings, period, busy_percent })
    }

    pub(super) fn to_message(self) -> SelectionTerms {
        let Self { rankings, period, busy_percent } = self;
        SelectionTerms { protocol_version: PROTOCOL_VERSION, rankings, period_ms: milliseconds(period), busy_percent }
    }

    /// The stricter of each figure.
    pub(super) fn meet(self, other: SelectionTerms) -> Result<Self, Fault> {
        check_version(other.protocol_version)?;
        Self::new(
            self.rankings.min(other.rankings),
            self.period.max(Duration::from_millis(other.period_ms.into())),
            self.busy_percent.min(other.busy_percent),
        )
    }

    /// How long ballots may take. It is within the period, so a silent member does not slow the epochs.
    pub(super) fn poll_time(self) -> Duration {
        (self.period / 2).min(LONGEST_POLL)
    }

    /// The rest that is due after computing for `busy`.
    pub(super) fn rest_after(self, busy: Duration) -> Duration {
        busy * (100 - self.busy_percent) / self.busy_percent
    }
}
