//! The filters through their public interface.

#![cfg(test)]

mod claims;
mod origins;
mod plain;
mod sealed;
mod settings;

use std::time::{Duration, UNIX_EPOCH};

use ixward_directory::{Authorisation, ClassicPort, Directory, Enrolment, PrefixRange, Roster, Server, ServerPair};
use ixward_vetting::Filters;
use proptest::test_runner::{Config, RngSeed};

const ROUTE_SERVER: u32 = 999;
/// It has ports .1 and .2, and a classic port .3.
const MEMBER: u32 = 100;
const CUSTOMER: u32 = 101;
/// At .4. Its authorisation holds only a limit.
const OTHER: u32 = 200;
/// At .5.
const TRANSIT_FREE: u32 = 3356;
/// At .6.
const GATEWAY: u32 = 300;
/// At .7.
const CLASSIC: u32 = 400;

fn directory_with(change: impl FnOnce(&mut Roster)) -> Directory {
    let key = |number: u8| [number; 32].as_slice().try_into().unwrap();
    let addresses = |n: u8| [format!("80.0.0.{n}"), format!("2001:7f8::{n}")].map(|text| text.parse().unwrap()).into();
    let member = |(n, asn)| Enrolment {
        asn,
        name: String::new(),
        key: key(n),
        addresses: addresses(n),
        macs: Vec::new(),
        gateway: asn == GATEWAY,
        surelink_endpoints: Vec::new(),
    };
    let range = |(prefix, min_length, max_length): (&str, _, _)| PrefixRange {
        prefix: prefix.parse().unwrap(),
        min_length,
        max_length,
    };
    let ranges = [("11.0.0.0/16", 16, 16), ("12.0.0.0/16", 20, 24), ("80.0.0.0/16", 16, 32), ("2a00::/32", 32, 48)];
    let servers = [100, 101].map(|n| Server { key: key(n), endpoint: format!("rs{n}.example.net:7179") });
    let mut roster = Roster {
        route_server_asn: ROUTE_SERVER,
        pairs: vec![ServerPair { id: 0, servers }],
        members: [(1, MEMBER), (2, MEMBER), (4, OTHER), (5, TRANSIT_FREE), (6, GATEWAY)].map(member).into(),
        classic_ports: [(3, MEMBER), (7, CLASSIC)]
            .map(|(n, asn)| ClassicPort { asn, name: String::new(), addresses: addresses(n) })
            .into(),
        authorisations: vec![
            Authorisation {
                asn: MEMBER,
                prefixes: ranges.map(range).into(),
                origins: vec![CUSTOMER],
                ..<_>::default()
            },
            Authorisation { asn: OTHER, max_prefixes: [None, Some(7)], ..<_>::default() },
        ],
        peering_lans: ["80.0.0.0/22", "2001:7f8::/64"].map(|text| text.parse().unwrap()).into(),
        blackhole_next_hops: addresses(66),
        ..Roster::default()
    };
    change(&mut roster);
    Directory::draft(roster, None, UNIX_EPOCH + Duration::from_secs(2_000_000_000)).unwrap()
}

fn directory() -> Directory {
    directory_with(|_| {})
}

/// Reads the value of `filters:` as the daemons do.
fn load(yaml: &str) -> Result<Filters, String> {
    #[derive(serde::Deserialize)]
    struct File {
        filters: Filters,
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("filters: {yaml}\n")).unwrap();
    ixward_service::load_config(file.path()).map(|File { filters }| filters).map_err(|error| error.to_string())
}

fn without(names: &str) -> Filters {
    load(&format!("{{off: [{names}]}}")).unwrap()
}

/// `ok`, or the reason's name.
fn verdict(outcome: Result<(), ixward_vetting::Reason>) -> &'static str {
    outcome.map_or_else(ixward_vetting::name, |()| "ok")
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
