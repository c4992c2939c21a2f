//! The `audit` section of an agent's configuration.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ixward_audit::{Instance, Role, Scope, Terms};
use ixward_directory::{Mac, Member};
use ixward_tap::{Attachment, Port, Tap};
use serde::Deserialize;

const LONGEST_WAIT: Duration = Duration::from_hours(1);
const SHORTEST_PERIOD: Duration = Duration::from_millis(100);
const MOST_NEIGHBOUR_AUDITS: usize = 1024;

/// How a member audits. The default taps nothing.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Config {
    /// The peering port, or the interface that receives its mirror.
    pub interface: Option<String>,
    mirror: bool,
    vlan: Option<u16>,
    port_speed: Option<Speed>,
    mac: Option<Mac>,
    #[serde(with = "humantime_serde")]
    pub(crate) period: Duration,
    loss_budget: f64,
    #[serde(with = "humantime_serde")]
    max_delay: Duration,
    #[serde(with = "humantime_serde")]
    deadline: Duration,
    pub(crate) neighbour_audits: usize,
    pub(crate) retention: Retention,
}

/// How much evidence is kept.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Retention {
    /// For each audit, besides its violations.
    pub reports: usize,
    /// For all audits together.
    pub megabytes: u32,
}

/// In bits a second.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct Speed(u64);

impl Default for Config {
    fn default() -> Self {
        Self {
            interface: None,
            mirror: false,
            vlan: None,
            port_speed: None,
            mac: None,
            period: Duration::from_secs(10),
            loss_budget: 0.005,
            max_delay: Duration::from_millis(250),
            deadline: Duration::from_secs(3),
            neighbour_audits: 32,
            retention: Retention::default(),
        }
    }
}

impl Default for Retention {
    fn default() -> Self {
        Self { reports: 10, megabytes: 1000 }
    }
}

impl TryFrom<String> for Speed {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let scale = match unit.trim().to_lowercase().as_str() {
            "m" | "mb/s" | "mbit/s" | "mbit" | "mbps" => 1e6,
            "g" | "gb/s" | "gbit/s" | "gbit" | "gbps" => 1e9,
            _ => 0.0,
        };
        let bits = number.trim().parse().map(|number: f64| number * scale).ok().filter(|bits| *bits >= 1e6);
        bits.map(|bits| Self(bits as u64)).ok_or_else(|| format!("{text:?} is no port speed, such as 10G or 500M"))
    }
}

impl Config {
    /// Refuses settings that no audit can run with. It opens nothing.
    pub fn check(&self) -> Result<()> {
        ensure!(self.vlan.is_none_or(|id| (1..4095).contains(&id)), "`audit.vlan` is from 1 to 4094");
        ensure!(!self.mirror || self.interface.is_some(), "`audit.mirror` needs `interface`");
        ensure!(
            !self.mirror || self.port_speed.is_some(),
            "`audit.mirror` needs `port-speed`, since a mirror does not show how fast the port is"
        );
        ensure!((SHORTEST_PERIOD..=LONGEST_WAIT).contains(&self.period), "`audit.period` is from 100ms to 1h");
        ensure!(
            (0.0..0.5).contains(&self.loss_budget),
            "`audit.loss-budget` is a share from 0 to below 0.5, such as 0.005 for half a percent"
        );
        for (name, wait) in [("max-delay", self.max_delay), ("deadline", self.deadline)] {
            ensure!(!wait.is_zero() && wait <= LONGEST_WAIT, "`audit.{name}` is above zero and at most 1h");
        }
        ensure!(
            self.neighbour_audits <= MOST_NEIGHBOUR_AUDITS,
            "`audit.neighbour-audits` is at most {MOST_NEIGHBOUR_AUDITS}"
        );
        ensure!(self.retention.megabytes > 0, "`audit.retention.megabytes` is at least 1");
        Ok(())
    }

    /// The router's MAC. An enclave accepts only one that the directory lists.
    pub(crate) fn mac(&self, member: &Member) -> Result<[u8; 6]> {
        let mac = self.mac.or(member.macs.first().copied());
        let mac =
            mac.context("the directory lists no MAC for this port, and the filter needs one: ask the exchange")?;
        ensure!(member.macs.contains(&mac), "the directory does not list `audit.mac`, {mac}, for this port");
        Ok(mac.0)
    }

    pub(crate) fn port(&self, role: Role, mac: [u8; 6]) -> Result<Port> {
        let bits_per_second = match (self.port_speed, &self.interface) {
            (Some(Speed(bits)), _) => bits,
            (None, interface) => {
                let interface = interface.as_ref().context("set `audit.port-speed`, to tell when the port was full")?;
                ixward_tap::speed(interface).map_err(|error| match error {
                    ixward_tap::Error::NoSpeed(_) => anyhow::anyhow!("{error}: set `audit.port-speed`"),
                    other => other.into(),
                })?
            }
        };
        Ok(Port { role, mac, vlan: self.vlan, bits_per_second })
    }

    pub(crate) fn open_tap(&self, role: Role, member: &Member) -> Result<Option<Tap>> {
        let is_wanted = role == Role::Victim || self.neighbour_audits > 0;
        let Some(interface) = self.interface.as_ref().filter(|_| is_wanted) else { return Ok(None) };
        let attachment = if self.mirror { Attachment::Mirror } else { Attachment::Direct };
        Ok(Some(Tap::open(interface, attachment, self.port(role, self.mac(member)?)?)?))
    }

    pub(crate) fn terms(&self, scope: Scope, roster: Vec<Instance>, attestation: Vec<u8>) -> Terms {
        let Self { loss_budget, max_delay, deadline, .. } = *self;
        Terms { scope, roster, attestation, loss_budget, max_delay, deadline }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_speed_has_a_unit() {
        let read = |text: &str| Speed::try_from(text.to_owned()).ok().map(|speed| speed.0 / 1_000_000);
        assert_eq!(["10G", "2.5 Gb/s", "500m", " 100Gbps "].map(read), [10_000, 2_500, 500, 100_000].map(Some));
        assert_eq!(["10", "10T", "G", "-1G", "0M", "nanG", ""].map(read), [None; 7]);
    }

    #[test]
    fn impossible_settings_are_named() {
        for (json, name) in [
            (r#"{"interface": "eth1", "mirror": true}"#, "port-speed"),
            (r#"{"vlan": 4095}"#, "vlan"),
            (r#"{"period": "1ms"}"#, "period"),
            (r#"{"loss-budget": 0.5}"#, "loss-budget"),
            (r#"{"max-delay": "0s"}"#, "max-delay"),
        ] {
            let refusal = serde_json::from_str::<Config>(json).expect("it parses").check().expect_err(json);
            assert!(refusal.to_string().contains(name), "{refusal}");
        }
        Config::default().check().expect("the defaults hold");
    }
}
