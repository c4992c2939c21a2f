//! Routes that come with a roster.

use std::time::UNIX_EPOCH;

use ixward_directory::{Authorisation, FilterFleet, FilterHost, SecretKey, Server};
use ixward_steering::{Entry, Roster};
use serde_json::json;

use super::{ALDER, BIRCH, CEDAR, Glass, address, asn, route};

const PREFIX: &str = "10.0.0.0/8";
const FILTER: u8 = 200;

#[test]
fn a_route_says_where_it_is_steered_or_why_it_is_not() {
    let glass = Glass::start();
    let server = |endpoint: &str| Server { key: SecretKey::generate().public(), endpoint: endpoint.into() };
    let hosts = vec![FilterHost { server: server("127.0.0.1:2"), addresses: vec![address(FILTER)] }];
    let prefixes = vec![PREFIX.to_owned().try_into().unwrap()];
    let amended = glass.exchange.amend(|listed| {
        listed.filter_fleet = Some(FilterFleet { placement: server("127.0.0.1:1"), hosts });
        listed.authorisations = vec![Authorisation { asn: asn(BIRCH), prefixes, ..Default::default() }];
    });
    amended.unwrap();
    let expires = UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
    let instances = vec![Entry { next_hop: address(FILTER), key: [1; 32], mac: [2; 6], weight: 1 }];
    let roster = Roster { prefix: PREFIX.parse().unwrap(), instances, rules: [0; 32], expires, serial: 1 };
    for port in [ALDER, BIRCH, CEDAR] {
        let index = usize::from(port - 1);
        glass.members[index].steer(roster.sign(&glass.exchange.member_key(index)).unwrap());
        glass.announce(port, PREFIX, 0, &route(port, &[]));
    }
    glass.settle();

    let table = "\
PREFIX      STATE           WHY      FROM     PREF  NEXT HOP     MED  ORIGIN  AS PATH  COMMUNITIES
10.0.0.0/8  best,steered    address  AS64502  100   192.0.2.200  -    igp     64502    -
10.0.0.0/8  roster-ignored  address  AS64503  100   192.0.2.3    -    igp     64503    -
";
    assert_eq!(glass.desk.run("routes"), table);
    let until = humantime::format_rfc3339_seconds(UNIX_EPOCH + std::time::Duration::from_secs(expires)).to_string();
    let details = glass.desk.run("routes --detail");
    assert!(
        details.contains(&format!("Steered      to the filter at 192.0.2.200 (1 of 1 for {PREFIX}) until {until}"))
    );
    assert!(details.contains("Not steered  unauthorised: the directory does not authorise"), "{details}");
    let routes = glass.desk.json("routes");
    assert_eq!(
        routes[0]["steered"],
        json!({"next_hop": "192.0.2.200", "prefix": PREFIX, "instances": 1, "expires": until, "splitbox": false})
    );
    assert_eq!(routes[1]["roster_ignored"]["name"], "unauthorised");
    assert_eq!(glass.desk.json("routes --announced")[0]["steered"], true);
}
