//! Checks on the directory, and on the route servers that it lists.

use std::time::SystemTime;

use futures::future::join_all;
use ixward_directory::{Directory, Error, Operators, PublicKey, Side, SignedDirectory, Verifier};
use ixward_transport::probe;

use super::findings::{Findings, Outcome};

const RENEW: &str = "Registries renew it over their peer link. A file must be signed again by both operators.";

/// Verifies each source's directory as a service would, and gives the newest.
pub fn verify(
    findings: &mut Findings,
    operators: &Operators,
    files: &[(String, SignedDirectory)],
) -> Option<Directory> {
    let mut verifier = Verifier::new(operators);
    for (source, file) in files {
        match verifier.offer(file, SystemTime::now()) {
            // One registry may trail the other, which comparing them shows.
            Ok(()) | Err(Error::Older { .. }) => findings.pass("signatures", format!("by both operators, at {source}")),
            Err(error @ Error::Expired { .. }) => {
                findings.flag("expiry", Outcome::Failed, format!("{source}: {error}"), RENEW)
            }
            Err(error) => {
                let hint = "Confirm exchange-key and partner-key with the operators.";
                findings.flag("signatures", Outcome::Failed, format!("{source}: {error}"), hint);
            }
        }
    }
    verifier.directory().inspect(|directory| findings.expiry("expiry", directory.expires(), RENEW))
}

pub fn find_key(findings: &mut Findings, directory: &Directory, key: &PublicKey) {
    if let Some(member) = directory.member_by_key(key) {
        findings.pass("own key", format!("listed for {}", member.enrolment()));
    } else if let Some((pair, side)) = directory.place_of(key) {
        findings.pass("own key", format!("listed for server {side} of pair {pair}"));
    } else if directory.revoked().contains(key) {
        let hint = "Ask both operators for new tokens, and run `ixward enrol` with a new key.";
        findings.flag("own key", Outcome::Failed, format!("{key} is revoked"), hint);
    } else {
        let hint = "A port must enrol with both operators. They see what is missing with `ixward member disputes`.";
        findings.flag("own key", Outcome::Failed, format!("{key} is not listed"), hint);
    }
}

pub async fn reach_servers(findings: &mut Findings, directory: &Directory) {
    let hint = "Check that it runs with the listed key, and that a proxy passes its name through by SNI.";
    // All at once, so that a partner that is down costs one timeout.
    let probes = directory.pairs().iter().map(|pair| join_all(pair.servers.iter().map(probe)));
    for (pair, outcomes) in directory.pairs().iter().zip(join_all(probes).await) {
        findings.begin(format!("Route servers of pair {}", pair.id));
        for (side, outcome) in Side::BOTH.into_iter().zip(outcomes) {
            let check = format!("server {side}");
            if findings.require(&check, outcome.map_err(Into::into), hint).is_some() {
                findings.pass(&check, format!("{} proves the listed key", pair.server(side).endpoint));
            }
        }
    }
}
