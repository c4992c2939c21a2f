//! The `rpki:` section of a configuration file.

use std::time::Duration;

use ixward_directory::Endpoint;
use serde::Deserialize;

const MAX_CACHES: usize = 4;

/// Which caches to follow, and for how long to believe them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Config(Unchecked);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Unchecked {
    caches: Vec<Endpoint>,
    #[serde(default, with = "humantime_serde")]
    expire_after: Option<Duration>,
    #[serde(default = "default_frozen_after", with = "humantime_serde")]
    frozen_after: Duration,
}

/// The age at which StayRTR itself calls a validator's file stale.
fn default_frozen_after() -> Duration {
    Duration::from_secs(24 * 3600)
}

impl TryFrom<Unchecked> for Config {
    type Error = String;

    fn try_from(config: Unchecked) -> Result<Self, String> {
        if !(1..=MAX_CACHES).contains(&config.caches.len()) {
            return Err(format!("rpki needs 1 to {MAX_CACHES} caches, and has {}", config.caches.len()));
        }
        let sensible = Duration::from_secs(2)..=Duration::from_secs(366 * 24 * 3600);
        if !config.expire_after.iter().chain([&config.frozen_after]).all(|time| sensible.contains(time)) {
            return Err("rpki's expire-after and frozen-after must be from 2s to 1year".into());
        }
        Ok(Self(config))
    }
}

impl Config {
    pub(crate) fn caches(&self) -> &[Endpoint] {
        &self.0.caches
    }

    /// Replaces the caches' own Expire Interval.
    pub(crate) fn expire_after(&self) -> Option<Duration> {
        self.0.expire_after
    }

    /// How long a cache's data may go without a change.
    pub(crate) fn frozen_after(&self) -> Duration {
        self.0.frozen_after
    }
}
