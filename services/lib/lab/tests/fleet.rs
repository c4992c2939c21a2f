//! Real filter instances under the real placement, with this test in an agent's part.

#![cfg(test)]

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use ipnet::IpNet;
use ixward_filter_client::Trust;
use ixward_lab::{FilterExchange, FilterPlace, Port, Tenant, on_lan};
use ixward_proto::placement::placement_service_client::PlacementServiceClient;
use ixward_proto::placement::{Contract, MemberRequest};
use ixward_rules::RuleSet;
use ixward_transport::ControlPath;
use tempfile::TempDir;
use tokio::sync::watch;
use tokio_stream::wrappers::WatchStream;

const VICTIM: [u8; 6] = [2, 0, 0, 0, 0, 1];
const PREFIX: &str = "203.0.113.0/24";

fn address(number: u8) -> IpAddr {
    [192, 0, 2, number].into()
}

/// Installs what placement orders until it steers to an instance that is not `gone`, and gives that one's index.
async fn obey(exchange: &FilterExchange, gone: Option<usize>) -> usize {
    let (directory, key, prefix) = (exchange.directory(), exchange.member_key(0), PREFIX.parse::<IpNet>().unwrap());
    let policy = serde_json::from_str(exchange.fleet.policy()).unwrap();
    let trust = Trust { policy, operators: directory.root_keys().clone() };
    let rules = RuleSet::parse("rules: [{protocol: udp, action: drop}]").unwrap();
    let expires = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 600;
    let contract = Contract { id: vec![7; 16].into(), prefix: PREFIX.into(), rules: 1, expires, ..Contract::default() };
    let reports = watch::Sender::new(MemberRequest { protocol: 1, obeyed: 0, contracts: vec![contract] });
    let channel = ixward_transport::connect(&key, &directory.filter_fleet().unwrap().placement).await.unwrap();
    let stream = WatchStream::new(reports.subscribe());
    let mut orders = PlacementServiceClient::new(channel).member(stream).await.unwrap().into_inner();
    loop {
        let orders = orders.message().await.unwrap().unwrap();
        reports.send_modify(|report| report.obeyed = orders.serial);
        let Some(assignment) = orders.assignments.first() else { continue };
        for filter in &assignment.install {
            let index = (0..2).find(|&index| exchange.fleet.host(index).endpoint == filter.endpoint).unwrap();
            if Some(index) == gone {
                continue;
            }
            if assignment.steer.iter().any(|share| share.instance == filter.id) {
                return index;
            }
            let host = exchange.fleet.host(index);
            let connection = ixward_filter_client::connect(ControlPath::default(), &host, &trust, &key).await;
            // It may refuse until its grant arrives.
            let _ = connection.unwrap().session.apply(prefix, VICTIM, &rules, [1; 16]).await;
        }
    }
}

#[test]
fn a_slice_is_placed_and_outlives_its_instance() {
    on_lan(&[("filter0", [2, 0, 0, 0, 0, 200])], async {
        let folder = TempDir::new_in("/tmp").unwrap();
        let port = Port { asn: 64501, name: "Victim".into(), addresses: vec![address(1)] };
        let tenants = [Tenant { port, mac: VICTIM, prefixes: vec![PREFIX.parse().unwrap()] }];
        let places = [FilterPlace::on("filter0", [address(200)]), FilterPlace::null([address(201)])];
        let mut exchange = FilterExchange::start(folder.path(), &tenants, &places).await.unwrap();

        let mut gone = None;
        for _ in places {
            let placed = tokio::time::timeout(Duration::from_secs(90), obey(&exchange, gone)).await;
            let index = placed.unwrap_or_else(|_| panic!("nothing is steered:\n{}", exchange.fleet.logs()));
            assert_eq!(exchange.fleet.placement_metric("contracts").await.unwrap(), 1.0);
            exchange.fleet.kill_filter(index).await.unwrap();
            gone = Some(index);
        }
    });
}
