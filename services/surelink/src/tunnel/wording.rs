//! What a link waits for, and what its member should know, in words.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ixward_directory::Asn;
use ixward_keying::State;
use ixward_proto::surelink as proto;

use super::askers::Asker;
use super::carrier::Carried;
use crate::layout::{Link, Path};

/// Empty while it is too early to say.
pub fn path_obstacle(link: &Link, path: &Path, state: State, own_asn: u32) -> String {
    let (peer, own, is_stock) = (&link.name, Asn(own_asn), link.spec.is_none());
    match (state, path.relay.map(|relay| Asn(relay.asn))) {
        (State::Connecting | State::Up, _) => String::new(),
        (State::NotConsented, _) if is_stock => format!("{peer} has no connection for our address"),
        (State::NotConsented, None) => format!("{peer} has not consented: it must run `ixward surelink up {own}`"),
        (State::NotConsented, Some(relay)) => {
            format!("{peer} has not consented to this relay: it must run `ixward surelink up {own} --via {relay}`")
        }
        (State::AuthenticationFailed, _) if is_stock => format!("authentication failed: check our key and {peer}'s"),
        (State::AuthenticationFailed, _) => {
            "authentication failed: one end has an old directory, or runs with an old key".into()
        }
        (State::Mismatch, _) => format!("{peer} agrees to none of our algorithms or prefixes"),
        (State::NoAnswer, None) => {
            format!("{} does not answer: {peer}'s tunnel is not running, or the path blocks it", path.remote)
        }
        (State::NoAnswer, Some(relay)) => format!(
            "no answer through the relay {relay}: it must be running, with {own} and {peer} in `relay.for`, and so \
             must {peer}'s tunnel"
        ),
    }
}

pub fn progress(path: &proto::Path) -> &str {
    match path.reason.as_str() {
        _ if path.established => "the path is up",
        "" => "connecting",
        reason => reason,
    }
}

pub fn cautions(link: &Carried, registries: &[(String, IpAddr)], askers: &[Asker]) -> Vec<String> {
    let (Link { name, peer, withheld, .. }, mut cautions) = (&*link.layout, Vec::new());
    let is_protected = |address| peer.contains(address) || withheld.contains(address);
    if !withheld.is_empty() && link.layout.key.is_some() {
        cautions.push(format!(
            "traffic for {} is dropped: the directory no longer gives it to {name}. To let it go in clear, run \
             `ixward surelink up` again with `--release`",
            link.withheld
        ));
    }
    for (registry, address) in registries.iter().filter(|(_, address)| is_protected(*address)) {
        cautions.push(format!(
            "the registry {registry} at {address} is reached only through this link, so news of the directory stops \
             while the link is down: leave the address out with `--prefix`"
        ));
    }
    let remotes: BTreeSet<_> = link.paths.iter().map(|(_, path)| path.remote.ip()).collect();
    for remote in remotes.into_iter().filter(|remote| is_protected(*remote)) {
        cautions.push(format!(
            "the endpoint {remote} lies in the link's prefixes: your routers must not send the tunnel's own packets \
             for it back to this host"
        ));
    }
    let named = |relay: &u32| link.layout.spec.iter().flat_map(|spec| &spec.via).any(|via| via.asn == *relay);
    for asker in askers.iter().filter(|asker| link.is_with(asker)) {
        match asker.relay {
            _ if link.layout.key.is_some_and(|key| key != asker.port.key) => cautions.push(format!(
                "{name} asks for a link from its port at {0}, and ours is with another: to change, add `--port {0}`",
                asker.port.address()
            )),
            Some(relay) if !named(&relay) => {
                cautions.push(format!("{name} asks for a path through {0}: to consent, add `--via {0}`", Asn(relay)));
            }
            _ => {}
        }
    }
    cautions.dedup();
    cautions
}
