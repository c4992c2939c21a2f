//! The contracts' log lines and metrics.

use std::collections::HashSet;
use std::fmt;

use ixward_proto::agent::{Contract, ContractState, WatchContractsResponse};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge, gauge::Gauge};
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use tracing::{info, warn};

use crate::machine::Flows;

/// A detector can send thousands of flows at once. The status has them all.
const LOGGED_FLOWS: usize = 20;

fn is_simulated(contract: &Contract) -> bool {
    contract.instances.iter().any(|instance| instance.simulated)
}

fn state(contract: &Contract) -> String {
    let name = ContractState::as_str_name(&contract.state());
    name.trim_start_matches("CONTRACT_STATE_").to_ascii_lowercase()
}

pub fn log_changes(old: &WatchContractsResponse, new: &WatchContractsResponse) {
    for contract @ Contract { prefix, problem, next_hop, .. } in &new.contracts {
        let before = old.contracts.iter().find(|it| it.prefix == *prefix);
        if before.is_none_or(|it| (it.state, &it.next_hop) != (contract.state, next_hop)) {
            info!(prefix, state = state(contract), next_hop, simulated = is_simulated(contract), "a contract changed");
        }
        if !problem.is_empty() && before.is_none_or(|it| it.problem != *problem) {
            warn!(prefix, problem, "a contract does not run as asked");
        }
    }
    if !new.placement_error.is_empty() && new.placement_error != old.placement_error {
        warn!(error = new.placement_error, "cannot follow placement, so the contracts stay where they are");
    }
}

/// The flows that no contract can take.
#[derive(Default)]
pub struct Unplaced {
    names: HashSet<String>,
    gauge: Gauge,
}

impl Unplaced {
    pub fn new(registry: &mut Registry) -> Self {
        let unplaced = Self::default();
        registry.register("flowspec_unplaced_flows", "Valid flows that no contract can take", unplaced.gauge.clone());
        unplaced
    }

    pub fn follow(&mut self, flows: &Flows) {
        for (flow, reason) in flows.unplaced().filter(|(name, _)| !self.names.contains(*name)).take(LOGGED_FLOWS) {
            warn!(flow, "refused a flow: {reason}");
        }
        self.names = flows.unplaced().map(|(name, _)| name.to_owned()).collect();
        self.gauge.set(self.names.len() as i64);
    }
}

#[derive(Debug)]
pub struct Metrics(pub watch::Receiver<WatchContractsResponse>);

/// A metric's name and help, and its value for a contract.
type Series = (&'static str, &'static str, fn(&Contract) -> u64);

const GAUGES: [Series; 5] = [
    ("contract_problem", "Whether it does not run as asked", |it| (!it.problem.is_empty()).into()),
    ("contract_simulated", "Whether an instance of it is simulated", |it| is_simulated(it).into()),
    ("contract_expiry_seconds", "When it ends, since the Unix epoch", |it| it.expires.max(it.standby_expires)),
    ("contract_rules", "Its applied and FlowSpec rules", |it| (it.applied_rules + it.flowspec_rules).into()),
    ("contract_instances", "Those in its roster", |it| it.instances.iter().filter(|it| it.weight > 0.0).count() as u64),
];

const COUNTERS: [Series; 4] = [
    ("contract_passed_packets", "Packets that its instances passed", |it| it.passed.unwrap_or_default().packets),
    ("contract_passed_bytes", "Their bytes", |it| it.passed.unwrap_or_default().bytes),
    ("contract_dropped_packets", "Packets that its rules dropped", |it| it.dropped.unwrap_or_default().packets),
    ("contract_dropped_bytes", "Their bytes", |it| it.dropped.unwrap_or_default().bytes),
];

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let WatchContractsResponse { contracts, placement_error } = self.0.borrow().clone();
        let help = "Whether contracts need placement and it cannot be reached";
        let lost = encoder.encode_descriptor("placement_unreachable", help, None, MetricType::Gauge)?;
        ConstGauge::new(u64::from(!placement_error.is_empty())).encode(lost)?;
        let mut states = encoder.encode_descriptor("contract_state", "1 for each contract", None, MetricType::Gauge)?;
        for contract in &contracts {
            let labels = [("prefix", contract.prefix.clone()), ("state", state(contract))];
            ConstGauge::new(1).encode(states.encode_family(&labels)?)?;
        }
        for (kind, all) in [(MetricType::Gauge, &GAUGES[..]), (MetricType::Counter, &COUNTERS)] {
            for (name, help, value) in all {
                let mut family = encoder.encode_descriptor(name, help, None, kind)?;
                for contract in &contracts {
                    let labels = [("prefix", contract.prefix.as_str())];
                    match kind {
                        MetricType::Gauge => ConstGauge::new(value(contract)).encode(family.encode_family(&labels)?)?,
                        _ => ConstCounter::new(value(contract)).encode(family.encode_family(&labels)?)?,
                    }
                }
            }
        }
        Ok(())
    }
}
