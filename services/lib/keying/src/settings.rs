//! What an operator can set.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use crate::Error;

const PROGRAM: &str = "ixward-charon";
const DAY: Duration = Duration::from_secs(24 * 3600);

/// How to run charon.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The program that services/surelink/plugin builds.
    pub charon: PathBuf,
    /// A writable folder, which holds a private one while charon starts.
    pub scratch: PathBuf,
    /// The same for every path.
    pub timers: Timers,
}

impl Default for Settings {
    /// Looks for charon beside this program or, for a test, one folder up.
    fn default() -> Self {
        let beside = env::current_exe().unwrap_or_default().with_file_name(PROGRAM);
        let above = beside.ancestors().nth(2).map(|folder| folder.join(PROGRAM));
        let charon = above.filter(|above| !beside.exists() && above.exists()).unwrap_or(beside);
        Self { charon, scratch: env::temp_dir(), timers: Timers::default() }
    }
}

/// Lifetimes and timeouts. The two ends of a path need not agree on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Timers {
    /// The age at which an ESP SA is replaced.
    #[serde(with = "humantime_serde")]
    pub rekey_after: Duration,
    /// The volume, in either direction, at which an ESP SA is replaced.
    pub rekey_bytes: u64,
    /// The age at which an IKE SA is replaced.
    #[serde(with = "humantime_serde")]
    pub ike_rekey_after: Duration,
    /// How long IKE may be silent before the path counts as failed.
    #[serde(with = "humantime_serde")]
    pub ike_timeout: Duration,
    /// How long IKE may be silent before the path loses its SAs.
    #[serde(with = "humantime_serde")]
    pub dead_after: Duration,
}

impl Default for Timers {
    fn default() -> Self {
        Self {
            rekey_after: Duration::from_secs(3600),
            rekey_bytes: 1 << 40,
            ike_rekey_after: Duration::from_secs(4 * 3600),
            ike_timeout: Duration::from_secs(3),
            dead_after: Duration::from_secs(20),
        }
    }
}

impl Timers {
    /// Names the first setting that is out of range.
    pub fn check(&self) -> Result<(), Error> {
        let between = |value: Duration, least: Duration, most: Duration| (least..=most).contains(&value);
        let (two_seconds, hour) = (Duration::from_secs(2), DAY / 24);
        let rules = [
            (between(self.rekey_after, two_seconds, DAY), "rekey-after must be from 2s to 24h"),
            (self.rekey_bytes >= 1 << 20, "rekey-bytes must be at least 1048576"),
            (between(self.ike_rekey_after, two_seconds, 7 * DAY), "ike-rekey-after must be from 2s to 7days"),
            // charon counts in whole seconds, so two seconds can pass between its probes.
            (between(self.ike_timeout, Duration::from_millis(2500), hour), "ike-timeout must be from 2500ms to 1h"),
            (between(self.dead_after, self.ike_timeout, hour), "dead-after must be from ike-timeout to 1h"),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(Error::Setting((*rule).into())))
    }

    /// How long an SA may outlive the time for its rekey.
    pub(crate) fn grace(&self, rekey_after: Duration) -> Duration {
        (rekey_after / 10).max(self.dead_after)
    }
}
