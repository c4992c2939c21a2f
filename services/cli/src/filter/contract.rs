//! A contract, for people and for scripts.

use ixward_proto::agent::{self as proto, ContractState};
use serde::Serialize;

use crate::output::{Row, or_dash};
use crate::values::{optional_time_in, present};

#[derive(Serialize)]
pub struct Contract {
    pub prefix: String,
    state: &'static str,
    pub problem: Option<String>,
    pub settled: bool,
    expires: Option<String>,
    standby_expires: Option<String>,
    applied_rules: u32,
    flowspec_rules: u32,
    announced: bool,
    next_hop: Option<String>,
    pub instances: Vec<Instance>,
}

#[derive(Serialize)]
pub struct Instance {
    id: String,
    endpoint: String,
    next_hop: String,
    weight: f64,
    installed: bool,
    attestation: Option<String>,
    simulated: bool,
    error: Option<String>,
}

/// A line below a contract's headline.
pub fn detail(label: &str, value: impl std::fmt::Display) -> String {
    format!("  {label:<10}{value}")
}

impl From<proto::Contract> for Contract {
    fn from(contract: proto::Contract) -> Self {
        let instance = |it: proto::ContractInstance| Instance {
            id: hex::encode(it.id),
            endpoint: it.endpoint,
            next_hop: it.next_hop,
            weight: it.weight,
            installed: it.installed,
            attestation: present(it.attestation),
            simulated: it.simulated,
            error: present(it.error),
        };
        Self {
            state: match contract.state() {
                ContractState::Unspecified => "unknown",
                ContractState::Starting => "starting",
                ContractState::Filtering => "filtering",
                ContractState::Standby => "standby",
                ContractState::Refused => "refused",
                ContractState::Stopped => "stopped",
                ContractState::Ending => "ending",
            },
            prefix: contract.prefix,
            problem: present(contract.problem),
            settled: contract.settled,
            expires: optional_time_in(contract.expires),
            standby_expires: optional_time_in(contract.standby_expires),
            applied_rules: contract.applied_rules,
            flowspec_rules: contract.flowspec_rules,
            announced: contract.announced,
            next_hop: present(contract.next_hop),
            instances: contract.instances.into_iter().map(instance).collect(),
        }
    }
}

impl Contract {
    pub fn is_filtering(&self) -> bool {
        self.next_hop.is_some()
    }

    pub fn headline(&self) -> String {
        let mut line = format!("{}: {}", self.prefix, self.state);
        if self.instances.iter().any(|instance| instance.simulated) {
            line.push_str(" (simulated)");
        }
        let until = match (&self.expires, &self.standby_expires) {
            (Some(expires), Some(standby)) if standby > expires => format!("until {expires}, then standby"),
            (Some(expires), _) | (None, Some(expires)) => format!("until {expires}"),
            (None, None) if self.settled => "traffic takes the direct path".into(),
            (None, None) => return line,
        };
        format!("{line}, {until}")
    }

    /// What the member may have to act on.
    pub fn advice(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.expires.is_some() {
            lines.push(detail(
                "Rules",
                format!("{} applied, {} from FlowSpec", self.applied_rules, self.flowspec_rules),
            ));
        }
        lines.extend(
            self.next_hop.iter().map(|hop| detail("Next hop", format!("{hop}, for bilateral and classic sessions"))),
        );
        if self.state == "ending" {
            lines.push(detail("Next hop", "your own again: the instances soon drop what is still sent to them"));
        } else if !self.announced {
            lines.push(detail(
                "Warning",
                "it is not announced through the agent, so only a next hop set by hand steers it",
            ));
        }
        lines.extend(self.problem.iter().map(|problem| detail("Problem", problem)));
        lines
    }
}

/// Shortens the measurement, whose 64 digits would wrap the row.
fn abridged(attestation: &str) -> String {
    let word = |word: &str| match word.split_at_checked(64) {
        Some((digits, rest)) if digits.is_ascii() => format!("{}…{rest}", &digits[..12]),
        _ => word.to_owned(),
    };
    attestation.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

impl Row for Instance {
    const HEADINGS: &[&str] = &["INSTANCE", "NEXT HOP", "WEIGHT", "RULES", "ATTESTATION"];

    fn cells(&self) -> Vec<String> {
        let weight = if self.weight > 0.0 { format!("{:.0}%", 100.0 * self.weight) } else { "-".into() };
        let rules = if self.installed { "installed" } else { "pending" };
        let said = self.error.as_ref().map(|error| format!("error: {error}"));
        let attestation = self.attestation.iter().map(|text| abridged(text)).chain(said).collect::<Vec<_>>().join("; ");
        vec![self.endpoint.clone(), or_dash(&self.next_hop), weight, rules.into(), or_dash(&attestation)]
    }
}
