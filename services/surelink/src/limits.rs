//! The limits on requests to the sockets. docs/surelink.md lists them.

use anyhow::{Result, ensure};
use ixward_probing::MAX_COVER;
use ixward_proto::surelink::{Health, LinkSpec, PathWeight};
use tonic::Status;

use crate::layout::MAX_PATHS;

pub const MAX_LINKS: usize = 128;
/// On each side of a link.
const MAX_PREFIXES: usize = 4096;
const MAX_OWNER_BYTES: usize = 512;
/// Of a name, an address or a prefix, any of which a refusal may repeat.
const MAX_WORD_BYTES: usize = 64;
/// Of each list in a path's health, which the tunnel keeps. The monitor's longest has nine.
const MAX_HEALTH_ITEMS: usize = 16;
const MAX_REASON_BYTES: usize = 2048;
const MAX_DESCRIPTION_BYTES: usize = 256;

pub fn refusal(error: anyhow::Error) -> Status {
    Status::invalid_argument(error.to_string())
}

fn at_most(count: usize, most: usize, what: &str) -> Result<()> {
    ensure!(count <= most, "there are {count} {what}, and the limit is {most}");
    Ok(())
}

pub fn check_link_name(name: &str) -> Result<()> {
    at_most(name.len(), MAX_WORD_BYTES, "bytes in a link's name")
}

pub fn check_spec(LinkSpec { peer_port, via, prefixes, own_prefixes, owner, .. }: &LinkSpec) -> Result<()> {
    at_most(via.len(), MAX_PATHS, "relays")?;
    at_most(prefixes.len().max(own_prefixes.len()), MAX_PREFIXES, "prefixes on one side")?;
    at_most(owner.len(), MAX_OWNER_BYTES, "bytes in the owner")?;
    let ports = via.iter().map(|relay| &relay.port).chain([peer_port]);
    let mut words = ports.chain(prefixes).chain(own_prefixes);
    words.try_for_each(|word| at_most(word.len(), MAX_WORD_BYTES, "bytes in an address or a prefix"))
}

pub fn check_weights(weights: &[PathWeight]) -> Result<()> {
    at_most(weights.len(), MAX_LINKS * MAX_PATHS, "paths")?;
    weights.iter().try_for_each(|PathWeight { link, path, weight, cover, health }| {
        check_link_name(link)?;
        at_most(path.len(), MAX_WORD_BYTES, "bytes in a path's name")?;
        ensure!((0.0..=1.0).contains(weight), "the weight of {path} is {weight}, and must be 0 to 1");
        ensure!(*cover <= MAX_COVER, "the cover of {path} is {cover}, and the limit is {MAX_COVER}");
        health.iter().try_for_each(check_health)
    })
}

fn check_health(Health { reason, alarms, sizes, .. }: &Health) -> Result<()> {
    at_most(reason.len(), MAX_REASON_BYTES, "bytes in a path's reason")?;
    at_most(alarms.len(), MAX_HEALTH_ITEMS, "alarms for a path")?;
    at_most(sizes.len(), MAX_HEALTH_ITEMS, "sizes for a path")?;
    alarms.iter().try_for_each(|alarm| {
        at_most(alarm.size_classes.len(), MAX_HEALTH_ITEMS, "sizes in an alarm")?;
        at_most(alarm.description.len(), MAX_DESCRIPTION_BYTES, "bytes in an alarm")
    })
}

#[cfg(test)]
mod tests {
    use ixward_proto::surelink::{Alarm, Relay, SizeHealth};

    use super::*;

    /// `check` makes a request with so much of one thing.
    fn holds(most: usize, check: impl Fn(usize) -> Result<()>) {
        check(most).unwrap();
        let refusal = check(most + 1).unwrap_err().to_string();
        assert!(refusal.ends_with(&format!("the limit is {most}")), "{refusal}");
    }

    fn text(bytes: usize) -> String {
        "x".repeat(bytes)
    }

    #[test]
    fn each_part_of_a_link_is_taken_up_to_its_limit() {
        let none = LinkSpec::default;
        holds(8, |n| check_spec(&LinkSpec { via: vec![Relay::default(); n], ..none() }));
        holds(4096, |n| check_spec(&LinkSpec { prefixes: vec![text(1); n], ..none() }));
        holds(4096, |n| check_spec(&LinkSpec { own_prefixes: vec![text(1); n], ..none() }));
        holds(512, |n| check_spec(&LinkSpec { owner: text(n), ..none() }));
        holds(64, |n| check_spec(&LinkSpec { peer_port: text(n), ..none() }));
        holds(64, |n| check_spec(&LinkSpec { via: vec![Relay { asn: 1, port: text(n) }], ..none() }));
        holds(64, |n| check_spec(&LinkSpec { prefixes: vec![text(n)], ..none() }));
        holds(64, |n| check_spec(&LinkSpec { own_prefixes: vec![text(n)], ..none() }));
        holds(64, |n| check_link_name(&text(n)));
    }

    #[test]
    fn each_part_of_the_weights_is_taken_up_to_its_limit() {
        let none = PathWeight::default;
        holds(1024, |n| check_weights(&vec![none(); n]));
        holds(64, |n| check_weights(&[PathWeight { link: text(n), ..none() }]));
        holds(64, |n| check_weights(&[PathWeight { path: text(n), ..none() }]));
        holds(10_000, |n| check_weights(&[PathWeight { cover: n as u32, ..none() }]));
        for weight in [-0.1, 1.1, f64::NAN] {
            assert!(check_weights(&[PathWeight { weight, ..none() }]).is_err());
        }

        let health = |health| check_weights(&[PathWeight { health: Some(health), ..none() }]);
        let alarm = |alarm| health(Health { alarms: vec![alarm], ..Health::default() });
        holds(2048, |n| health(Health { reason: text(n), ..Health::default() }));
        holds(16, |n| health(Health { alarms: vec![Alarm::default(); n], ..Health::default() }));
        holds(16, |n| health(Health { sizes: vec![SizeHealth::default(); n], ..Health::default() }));
        holds(16, |n| alarm(Alarm { size_classes: vec![0; n], ..Alarm::default() }));
        holds(256, |n| alarm(Alarm { description: text(n), ..Alarm::default() }));
    }
}
