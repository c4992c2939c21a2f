//! The directory through its public interface.

#![cfg(test)]

mod authorisations;
mod fleet;
mod keys;
mod layout;
mod rules;
mod signatures;
mod splitbox;
mod statements;
mod succession;
mod surelink;

use std::{
    net::Ipv4Addr,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use ixward_directory::{Directory, Enrolment, Mac, PublicKey, Roster, Server, ServerPair};
use proptest::test_runner::{Config, RngSeed};

fn expiry() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(2_000_000_000)
}

/// A key that nobody can sign with, which is enough to be listed.
fn key(number: u32) -> PublicKey {
    number.to_be_bytes().repeat(8).as_slice().try_into().unwrap()
}

/// Member `n` is AS 64500 + n at 10.0.0.n.
fn member(n: u32) -> Enrolment {
    let addresses = vec![Ipv4Addr::from_bits(10 << 24 | n).into()];
    Enrolment {
        asn: 64500 + n,
        name: format!("Member {n}"),
        key: key(n),
        addresses,
        macs: vec![Mac([0, 0, 0x5e, 0, 0x53, n as u8])],
        gateway: false,
        surelink_endpoints: Vec::new(),
    }
}

fn roster(members: impl IntoIterator<Item = u32>) -> Roster {
    let servers = [(u32::MAX, "a.example.net:7179"), (u32::MAX - 1, "[2001:db8::1]:7179")]
        .map(|(number, endpoint)| Server { key: key(number), endpoint: endpoint.into() });
    Roster {
        route_server_asn: 64496,
        pairs: vec![ServerPair { id: 0, servers }],
        members: members.into_iter().map(member).collect(),
        ..Roster::default()
    }
}

fn draft(roster: Roster, previous: Option<&Directory>) -> Directory {
    Directory::draft(roster, previous, expiry()).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
