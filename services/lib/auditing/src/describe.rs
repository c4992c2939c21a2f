//! Verdicts as the API and the kept reports show them.

use std::{cmp::Reverse, collections::HashMap, net::IpAddr};

use ixward_audit::{Findings, Mac, Outcome, Verdict};
use ixward_directory::Directory;
use ixward_proto::agent::{self as proto, AuditOutcome};

/// The most direct senders that a verdict names. Its evidence has them all.
const MOST_SENDERS: usize = 1024;

pub fn member(member: &ixward_directory::Member) -> proto::Member {
    proto::Member { asn: member.asn, address: member.address().to_string(), name: member.name.clone() }
}

pub fn outcome_name(outcome: AuditOutcome) -> &'static str {
    match outcome {
        AuditOutcome::Verified => "verified",
        AuditOutcome::Violated => "violated",
        AuditOutcome::Unverified | AuditOutcome::Unspecified => "unverified",
    }
}

pub fn verdict(verdict: &Verdict) -> proto::AuditVerdict {
    let (outcome, findings, cause) = match &verdict.outcome {
        Outcome::Verified(findings) => (AuditOutcome::Verified, Some(*findings), String::new()),
        Outcome::Violated(findings) => (AuditOutcome::Violated, Some(*findings), String::new()),
        Outcome::Unverified(cause) => (AuditOutcome::Unverified, None, cause.to_string()),
    };
    let coverage = findings.map(|Findings { packets, lost, injected, tolerated, in_doubt, smallest_forgery }| {
        proto::AuditCoverage { packets, lost, injected, tolerated, in_doubt, smallest_forgery }
    });
    let [start_ms, end_ms] = [verdict.window.start, verdict.window.end].map(|time| time.as_millis() as u64);
    proto::AuditVerdict { outcome: outcome.into(), start_ms, end_ms, cause, coverage, report: String::new() }
}

/// The bypass, most packets first. `name` may fill in who each MAC is.
pub fn direct(verdict: &Verdict, name: impl Fn(&Mac) -> proto::DirectSender) -> Vec<proto::DirectSender> {
    let mut bypass: Vec<_> = verdict.bypass.iter().collect();
    bypass.sort_by_key(|(_, traffic)| Reverse(traffic.packets));
    let named = bypass.into_iter().take(MOST_SENDERS).map(|(mac, traffic)| proto::DirectSender {
        mac: ixward_directory::Mac(*mac).to_string(),
        packets: traffic.packets,
        bytes: traffic.bytes,
        ..name(mac)
    });
    named.collect()
}

/// Tells who a MAC is: an instance that has been in the roster, a member, or the port whose address it has claimed.
pub fn names<'a>(
    directory: &'a Directory,
    filters: HashMap<Mac, IpAddr>,
    address_of: impl Fn(&Mac) -> Option<IpAddr> + 'a,
) -> impl Fn(&Mac) -> proto::DirectSender + 'a {
    let listed = directory.members().iter().flat_map(|member| member.macs.iter().map(move |mac| (mac.0, member)));
    let members: HashMap<_, _> = listed.collect();
    let port = |asn, name: &str| proto::DirectSender { asn, name: name.into(), ..Default::default() };
    move |mac| {
        if let Some(member) = members.get(mac) {
            return port(member.asn, &member.name);
        }
        let Some(address) = filters.get(mac).copied().or_else(|| address_of(mac)) else { return port(0, "") };
        if let Some(host) = directory.filter_host_at(address) {
            proto::DirectSender { filter: true, ..port(0, &host.server.endpoint) }
        } else if let Some(member) = directory.member_at(address) {
            port(member.asn, &member.name)
        } else {
            directory.classic_port_at(address).map_or_else(|| port(0, ""), |classic| port(classic.asn, &classic.name))
        }
    }
}

/// Adds a verdict to the counts.
pub fn count(summary: &mut proto::AuditSummary, outcome: AuditOutcome) {
    *match outcome {
        AuditOutcome::Verified => &mut summary.verified,
        AuditOutcome::Violated => &mut summary.violated,
        AuditOutcome::Unverified | AuditOutcome::Unspecified => &mut summary.unverified,
    } += 1;
}
