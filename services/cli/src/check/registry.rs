//! Checks on each registry, and on the two together.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use ixward_directory::{Operators, SignedDirectory};
use ixward_proto::registry::{self as proto, GetStatusResponse};
use ixward_service::WATCH_PROTOCOL;
use ixward_transport::{Error, RegistryAddress};

use super::{
    findings::{Findings, Outcome},
    in_time,
};
use crate::{
    registry::{Client, Identity, Registry, Unanswered, common_root_keys, key_in},
    user::Caller,
    values::word_in,
};

const TOLERATED_SKEW_SECONDS: u64 = 60;

/// A registry to look at.
pub struct Visit {
    pub address: RegistryAddress,
    pub identity: Identity,
    /// It is no fault if this registry does not know the caller.
    pub as_stranger: bool,
}

impl Visit {
    /// Gives the registry's status and directory, as far as it shows them.
    pub async fn check(&self, findings: &mut Findings) -> Option<(GetStatusResponse, Option<SignedDirectory>)> {
        findings.begin(format!("Registry {}", self.address.endpoint));
        let registry = self.connect(findings).await?;
        let caller = in_time(registry.ask(Client::who_am_i, proto::WhoAmIRequest {})).await.map(Caller::from);
        let status = in_time(registry.ask(Client::get_status, proto::GetStatusRequest {})).await;
        let hint = "A port enrols with `ixward enrol`, and an admin adds a user with `ixward user add`. An ID token may have expired.";
        if status.as_ref().is_err_and(|error| error.is::<Unanswered>()) {
            let hint =
                "A proxy may be answering in its place. Check that the registry itself is running, and read its log.";
            return findings.require("status", status, hint).map(|status| (status, None));
        }
        let standing = caller.ok().and_then(|caller| caller.standing());
        if status.is_err() && self.as_stranger {
            let hint = "To compare the two registries, use a key that both know, such as a route server's.";
            findings.flag("identity", Outcome::Skipped, "this registry does not know you", hint);
            return None;
        }
        let status = findings.require("identity", status, hint)?;
        // A registry that is without its database knows a caller only by the directory.
        findings.pass("identity", standing.unwrap_or("may read the directory".into()));
        check_status(findings, &status);
        let file = match status.directory_version {
            0 => None,
            _ => {
                findings.require("directory", in_time(fetch(&registry)).await, "A proxy must let gRPC streams through.")
            }
        };
        Some((status, file))
    }

    async fn connect(&self, findings: &mut Findings) -> Option<Registry> {
        let opened = Registry::open(&self.address, &self.identity).await;
        let (check, hint) = match opened.as_ref().err().and_then(anyhow::Error::downcast_ref) {
            Some(Error::Roots { .. } | Error::Certificate { .. }) => (
                "certificate",
                "Use the CA file that this operator publishes, and a host name that is in its certificate.",
            ),
            _ => (
                "reachable",
                "Check the name, the port and any firewall, and that the registry and its proxy are running.",
            ),
        };
        let registry = findings.require(check, opened, hint)?;
        findings.pass("reachable", "TLS 1.3");
        if let Some(expires) = registry.certificate_expires {
            findings.expiry(
                "certificate",
                expires,
                "The operator must renew it. With cert-manager, look at the Certificate's events.",
            );
        }
        Some(registry)
    }
}

fn check_status(findings: &mut Findings, status: &GetStatusResponse) {
    let skew = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().abs_diff(status.time);
    let hint = "Run NTP on both machines: certificates, tokens and directories all expire by the clock.";
    findings.judge(
        "clock",
        skew <= TOLERATED_SKEW_SECONDS,
        Outcome::Failed,
        format!("{skew} s from this machine's"),
        hint,
    );

    let database = "Check PostgreSQL and the registry's database-url. Routes keep flowing meanwhile.";
    let peer = "The exchange dials the partner: check peer.endpoint and peer.ca there, and peer.root-key at both.";
    for (check, condition, hint) in [("database", &status.database, database), ("peer link", &status.peer, peer)] {
        let proto::Condition { ok, error, .. } = condition.clone().unwrap_or_default();
        let detail = if ok {
            "up".into()
        } else if error.is_empty() {
            "down".into()
        } else {
            error
        };
        findings.judge(check, ok, Outcome::Failed, detail, hint);
    }

    let GetStatusResponse { directory_version: version, ports, enrolled_ports, listed_ports, disputes, .. } = *status;
    if version > 0 {
        findings.pass(
            "directory",
            format!("version {version}; ports: {ports}, enrolled: {enrolled_ports}, listed: {listed_ports}"),
        );
    } else if !has_whole_pair(status) {
        let hint = "Each lists its own, by a RouteServer resource or with `ixward server publish`.";
        let detail = "there is none, because no pair has a route server from both operators";
        findings.flag("directory", Outcome::Failed, detail, hint);
    } else {
        findings.flag(
            "directory",
            Outcome::Failed,
            "there is none yet",
            "The operators co-sign it over the peer link.",
        );
    }
    let detail =
        if disputes == 0 { "none".into() } else { format!("records on which the operators differ: {disputes}") };
    findings.judge(
        "disputes",
        disputes == 0,
        Outcome::Warning,
        detail,
        "`ixward member disputes` lists them. They block no other record.",
    );
}

fn has_whole_pair(status: &GetStatusResponse) -> bool {
    let pairs = status.route_servers.iter().filter_map(|entry| Some(entry.server.as_ref()?.pair));
    pairs.clone().zip(pairs.skip(1)).any(|(one, next)| one == next)
}

async fn fetch(registry: &Registry) -> Result<SignedDirectory> {
    let request = proto::WatchDirectoryRequest { protocol: WATCH_PROTOCOL, version: 0 };
    let mut answers = registry.ask(Client::watch_directory, request).await?;
    let answer = answers.message().await.map_err(|status| registry.failure(&status))?;
    Ok(SignedDirectory::decode(&answer.and_then(|answer| answer.directory).context("the registry sent none")?)?)
}

pub fn compare(findings: &mut Findings, one: &GetStatusResponse, other: &GetStatusResponse) {
    findings.begin("Both registries");
    let [first, second] = [one, other].map(|status| word_in(status.role().as_str_name(), "OPERATOR_"));
    let hint = "Name the exchange's registry and the partner's, so that neither operator alone can hide a revocation.";
    findings.judge("roles", first != second, Outcome::Failed, format!("{first} and {second}"), hint);

    let hint = "Each registry's peer.root-key must be a root key of the other.";
    if let Some(Operators { exchange, partner }) = findings.require("root keys", common_root_keys(one, other), hint) {
        findings.pass("root keys", format!("exchange {exchange}, partner {partner}"));
    }
    let (first, second) = (one.directory_version, other.directory_version);
    let hint = "A change may be on its way. If this lasts, check the peer link.";
    findings.judge("version", first == second, Outcome::Warning, format!("{first} and {second}"), hint);
}

/// The root keys from which a registry's chains start.
pub fn first_root_keys(status: &GetStatusResponse) -> Option<Operators> {
    Some(Operators { exchange: key_in(status.exchange_keys.first()?)?, partner: key_in(status.partner_keys.first()?)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_is_off_either_way_fails() {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).expect("a later year").as_secs();
        let up = Some(proto::Condition { ok: true, ..Default::default() });
        for (time, failures) in [(now, 0), (now - 600, 1), (now + 600, 1)] {
            let (database, peer, mut findings) = (up.clone(), up.clone(), Findings::new());
            check_status(
                &mut findings,
                &GetStatusResponse { time, database, peer, directory_version: 1, ..Default::default() },
            );
            assert_eq!(findings.count(Outcome::Failed), failures);
        }
    }
}
