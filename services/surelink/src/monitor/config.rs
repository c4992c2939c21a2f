//! The `monitor` section of the configuration.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use ixward_directory::Endpoint;
use ixward_health::Settings;
use ixward_transport::RegistryAddress;
use serde::Deserialize;

use crate::config::fraction;

/// A registry takes a call each five seconds, and summaries are made from the history.
const SHARING_INTERVALS: std::ops::RangeInclusive<Duration> = Duration::from_secs(5)..=Duration::from_secs(600);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, default)]
pub struct Config {
    socket: Option<PathBuf>,
    pub monitoring: Option<SocketAddr>,
    #[serde(deserialize_with = "fraction")]
    pub loss_threshold: f64,
    #[serde(with = "humantime_serde")]
    pub delay_bound: Duration,
    #[serde(with = "humantime_serde")]
    false_alarm_interval: Duration,
    #[serde(with = "humantime_serde")]
    hold_down: Duration,
    #[serde(with = "humantime_serde")]
    longest_hold_down: Option<Duration>,
    #[serde(with = "humantime_serde")]
    return_over: Duration,
    cover: u32,
    trial_cover: Option<u32>,
    pub share: Option<Share>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Share {
    /// Among `directory.registries`.
    pub with: Vec<Endpoint>,
    #[serde(default = "default_sharing_interval", with = "humantime_serde")]
    pub every: Duration,
}

fn default_sharing_interval() -> Duration {
    Duration::from_secs(300)
}

impl Default for Config {
    fn default() -> Self {
        let Settings { loss_threshold, delay_bound, false_alarm_interval, hold_down, return_over, cover, .. } =
            Settings::default();
        Self {
            socket: None,
            monitoring: None,
            loss_threshold,
            delay_bound,
            false_alarm_interval,
            hold_down,
            longest_hold_down: None,
            return_over,
            cover,
            trial_cover: None,
            share: None,
        }
    }
}

impl Config {
    pub fn settings(&self) -> Settings {
        let &Self { loss_threshold, delay_bound, false_alarm_interval, hold_down, return_over, cover, .. } = self;
        let usual = Settings::default();
        Settings {
            loss_threshold,
            delay_bound,
            false_alarm_interval,
            hold_down,
            longest_hold_down: self.longest_hold_down.unwrap_or(usual.longest_hold_down.max(hold_down)),
            return_over,
            cover,
            trial_cover: self.trial_cover.unwrap_or(usual.trial_cover.max(cover)),
        }
    }

    /// `whole` is the file that it is part of.
    pub fn check(&self, whole: &crate::config::Config) -> Result<()> {
        self.settings().check()?;
        ensure!(socket(whole) != whole.socket, "socket is the tunnel's, and the monitor needs its own");
        let is_taken = self.monitoring.is_some_and(|address| address.port() != 0 && whole.monitoring == Some(address));
        ensure!(!is_taken, "monitoring is the tunnel's address, and the monitor needs its own");
        self.share.iter().try_for_each(|share| share.check(&whole.directory.registries))
    }
}

impl Share {
    fn check(&self, registries: &[RegistryAddress]) -> Result<()> {
        ensure!(SHARING_INTERVALS.contains(&self.every), "share.every must be from 5s to 10m");
        ensure!(!self.with.is_empty(), "share.with names no registry: to share nothing, remove share");
        for endpoint in &self.with {
            let is_known = registries.iter().any(|registry| registry.endpoint == *endpoint);
            ensure!(is_known, "share.with names {endpoint}, which is not among directory.registries");
        }
        Ok(())
    }
}

/// The monitor's own. By default `surelink-monitor.sock` beside `surelink.sock`.
pub fn socket(whole: &crate::config::Config) -> PathBuf {
    let mut name = whole.socket.file_stem().unwrap_or_default().to_owned();
    name.push("-monitor.sock");
    whole.monitor.socket.as_ref().map_or_else(|| whole.socket.with_file_name(name), |path| whole.folder.join(path))
}
