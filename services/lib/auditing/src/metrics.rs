//! The audits' metrics. They name no prefix, so their number is fixed.

use ipnet::IpNet;
use ixward_proto::agent::AuditOutcome;
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use crate::{audit::Subject, describe::outcome_name};

type Labels = [(&'static str, &'static str); 2];

#[derive(Default)]
pub struct Metrics {
    rounds: Family<Labels, Counter>,
    pub waiting: Gauge,
    pub unkept: Counter,
    pub kept_bytes: Gauge,
}

fn labels(subject: Subject, outcome: AuditOutcome) -> Labels {
    [("role", subject.role_name()), ("outcome", outcome_name(outcome))]
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        // A counter that first appears at 1 shows no increase, and the first violation would raise no alert.
        for subject in [Subject::own, Subject::sent_to].map(|subject| subject(IpNet::default())) {
            for outcome in [AuditOutcome::Verified, AuditOutcome::Violated, AuditOutcome::Unverified] {
                drop(metrics.rounds.get_or_create(&labels(subject, outcome)));
            }
        }
        let Self { rounds, waiting, unkept, kept_bytes } = &metrics;
        registry.register("audit_rounds", "Rounds of the filter's audits", rounds.clone());
        registry.register("audit_waiting_rosters", "Other members' rosters that are not audited", waiting.clone());
        registry.register("audit_unkept_reports", "Reports that could not be kept", unkept.clone());
        registry.register("audit_kept_bytes", "The size of the kept reports", kept_bytes.clone());
        metrics
    }

    pub fn count(&self, subject: Subject, outcome: AuditOutcome) {
        self.rounds.get_or_create(&labels(subject, outcome)).inc();
    }
}
