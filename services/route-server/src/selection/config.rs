//! The `selection` section of the configuration.

use std::time::Duration;

use anyhow::ensure;
use ixward_directory::PublicKey;
use ixward_selection::{load::Thresholds, server::Terms};
use serde::{Deserialize, Deserializer, de::Error};

use super::prometheus;

/// On server A it turns selection on. On server B it only sets limits.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    rankings: u32,
    #[serde(with = "humantime_serde")]
    period: Duration,
    busy_percent: u32,
    pub(super) load: Option<Load>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Load {
    #[serde(with = "humantime_serde")]
    pub max_age: Duration,
    #[serde(deserialize_with = "thresholds")]
    pub thresholds: Thresholds,
    /// The keys that may report load over the network.
    pub feed_keys: Vec<PublicKey>,
    pub prometheus: Option<prometheus::Config>,
}

impl Default for Config {
    fn default() -> Self {
        Self { rankings: 16, period: Duration::from_secs(30), busy_percent: 25, load: None }
    }
}

impl Default for Load {
    fn default() -> Self {
        Self {
            max_age: Duration::from_secs(300),
            thresholds: Thresholds::default(),
            feed_keys: Vec::new(),
            prometheus: None,
        }
    }
}

impl Config {
    /// Reads and checks the section. An empty one, which YAML reads as null, is still there.
    pub fn section<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        let config = Option::<Self>::deserialize(deserializer)?.unwrap_or_default();
        config.check().map_err(|error| D::Error::custom(format!("selection: {error}")))?;
        Ok(Some(config))
    }

    pub(super) fn terms(&self) -> anyhow::Result<Terms> {
        Ok(Terms::new(self.rankings, self.period, self.busy_percent)?)
    }

    fn check(&self) -> anyhow::Result<()> {
        if let Some(Load { max_age, prometheus, .. }) = &self.load {
            ensure!(!max_age.is_zero(), "max-age must be above 0, or no load would ever count");
            prometheus.iter().try_for_each(|prometheus| prometheus.check(*max_age))?;
        }
        self.terms().map(drop)
    }
}

fn thresholds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Thresholds, D::Error> {
    <[f64; 3]>::deserialize(deserializer)?.try_into().map_err(D::Error::custom)
}
