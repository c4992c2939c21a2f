//! The staff's commands for the filter fleet, with the real placement between them and a member.

use std::{
    fs::{self, File},
    process::Command,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use futures::stream;
use ixward_directory::{
    Server,
    Side::{self, A, B},
};
use ixward_lab::program;
use ixward_proto::placement::{
    Assignment, Audits, Contract, MemberRequest, Problem, Violation, placement_service_client::PlacementServiceClient,
};
use ixward_service::read_key;
use serde_json::{Value, json};

use super::{Process, Site, column, wait_until};

impl Site {
    /// Writes `fleet.yaml` as Windows saves it, with one host. It makes the keys once.
    fn write_fleet(&self, address: &str) {
        let [placement, host] = ["placement", "host"].map(|name| {
            let verb = if self.desk.path(&format!("{name}.key")).exists() { "show" } else { "new" };
            self.desk.run(&format!("key {verb} {name}.key")).trim().to_owned()
        });
        let text = format!(
            "\u{feff}placement: {{endpoint: 'Placement.example:7444', key: '{placement}'}}\r\n\
             hosts:\r\n- {{endpoint: 'filter.example:7443', key: '{host}', addresses: ['2001:db8::f', {address}]}}\r\n"
        );
        fs::write(self.desk.path("fleet.yaml"), text).unwrap();
    }

    /// Gives the address that it listens on, once it has the directory.
    fn start_placement(&self) -> (Process, Server) {
        let registry = &self.registries[A].address.endpoint;
        let config = format!(
            "listen: 127.0.0.1:0\nkey: placement.key\nregistry: {{endpoint: '{registry}', ca: exchange-registry/ca.crt}}\n"
        );
        fs::write(self.desk.path("placement.yaml"), config).unwrap();
        let log = File::create(self.desk.path("placement.log")).unwrap();
        let mut command = Command::new(program("ixward-placement").unwrap());
        let process =
            Process(command.arg("--config").arg(self.desk.path("placement.yaml")).stderr(log).spawn().unwrap());
        wait_until("placement's directory", || self.text("placement.log").contains("following the directory"));
        let listening: Value = serde_json::from_str(self.text("placement.log").lines().next().unwrap()).unwrap();
        let [endpoint, key] = ["address", "key"].map(|field| listening[field].as_str().unwrap());
        (process, Server { endpoint: endpoint.into(), key: key.parse().unwrap() })
    }
}

/// What a member reports to placement, and the last answer.
struct Talk {
    report: MemberRequest,
    assignments: Vec<Assignment>,
}

fn talk(site: &Site, placement: &Server, contract: Contract) -> Arc<Mutex<Talk>> {
    let report = MemberRequest { protocol: 1, obeyed: 0, contracts: vec![contract] };
    let talk = Arc::new(Mutex::new(Talk { report, assignments: Vec::new() }));
    let key = read_key(&site.desk.path("one.key")).unwrap();
    let mut client =
        PlacementServiceClient::new(site.runtime.block_on(ixward_transport::connect(&key, placement)).unwrap());
    let reports = stream::unfold(talk.clone(), |talk| async move {
        tokio::time::sleep(Duration::from_millis(200)).await;
        let report = talk.lock().unwrap().report.clone();
        Some((report, talk))
    });
    let mut answers = site.runtime.block_on(client.member(reports)).unwrap().into_inner();
    let shared = talk.clone();
    site.runtime.spawn(async move {
        while let Ok(Some(orders)) = answers.message().await {
            let mut talk = shared.lock().unwrap();
            (talk.report.obeyed, talk.assignments) = (orders.serial, orders.assignments);
        }
    });
    talk
}

#[test]
fn the_fleet_is_set_shown_and_removed() {
    let (site, _servers) = Site::with_servers();
    let _agent = site.join("one", 1);
    let at = |side, line| site.admin(side, line);
    assert_eq!(site.desk.run(&at(A, "fleet show")), "The directory lists no filter fleet.\n");
    site.write_fleet("192.0.2.2");
    site.desk.fails(&at(A, "fleet set fleet.yaml"), "192.0.2.2, the address of AS64502");
    site.write_fleet("192.0.2.200/24");
    site.desk.fails(&at(A, "fleet set fleet.yaml"), "leave out the prefix length");

    site.write_fleet("192.0.2.200");
    site.desk.fails(&at(B, "fleet set fleet.yaml"), "at the exchange's");
    assert_eq!(site.ask(A, "fleet set fleet.yaml")["listed"], false);
    let accepted = || site.desk.run("directory show one.accepted");
    wait_until("the agent's directory with the fleet", || accepted().contains("filter.example:7443"));
    let shown = site.ask(A, "fleet show");
    assert_eq!(shown["listed"], true);
    assert_eq!(column(&shown["servers"], "endpoint"), json!(["placement.example:7444", "filter.example:7443"]));
    assert_eq!(shown["servers"][1]["addresses"], json!(["192.0.2.200", "2001:db8::f"]));
    site.desk.fails(&at(A, "member port add 64503 192.0.2.200"), "belongs to the filter host filter.example:7443");

    site.ask(A, "fleet remove");
    wait_until("the agent's directory without it", || !accepted().contains("filter.example:7443"));
}

#[test]
fn staff_see_limit_stop_and_resume_a_contract() {
    let (site, _servers) = Site::with_servers();
    let _agent = site.join("one", 1);
    fs::write(site.desk.path("irr.json"), r#"{"NN": [{"prefix": "198.51.100.0/24", "exact": true}]}"#).unwrap();
    for side in Side::BOTH {
        site.ask(side, "member prefixes import-irr 64501 irr.json");
    }
    site.write_fleet("192.0.2.200");
    site.ask(A, "fleet set fleet.yaml");
    site.ask(A, "quota set Default --contracts 8 --reserve-gbps 2.5");
    site.ask(A, "quota set as64501 --rules 5");
    let text = |line| site.desk.run(&site.admin(A, line));
    let quotas =
        "MEMBER   CONTRACTS  RULES  RESERVE\ndefault  8          10000  2.5 Gb/s\nAS64501  default    5      default\n";
    assert_eq!(text("quota list"), quotas);

    let (_placement, server) = site.start_placement();
    let violations = vec![Violation { number: 1, time: 86_400, lost: 40, ..Default::default() }];
    let contract = Contract {
        id: Bytes::from_static(&[1; 16]),
        prefix: "198.51.100.0/24".into(),
        rules: 10,
        expires: 4_000_000_000,
        audits: Some(Audits { verified: 7, violated: 1, unverified: 2, violations }),
        ..Default::default()
    };
    let member = talk(&site, &server, contract);
    let told = |problem: Problem, words: &str| {
        let is_told = |assignment: &Assignment| assignment.problem() == problem && assignment.detail.contains(words);
        wait_until(words, || member.lock().unwrap().assignments.iter().any(is_told));
    };
    let states = |line, expected: Value| wait_until(line, || column(&site.ask(A, line), "state") == expected);
    told(Problem::Quota, "10 rules, and may have 5");
    site.ask(A, "quota remove 64501");
    site.desk.fails(&site.admin(A, "quota remove 64501"), "no quota of its own");
    // No instance runs, so this shows that it is admitted.
    told(Problem::Full, "the fleet is full");
    states("contract list", json!(["refused"]));
    let shown = text("contract show 1");
    for words in ["AS64501 at 192.0.2.1", "7 verified, 1 violated, 2 unverified", "1970-01-02T00:00:00Z  40"] {
        assert!(shown.contains(words), "{shown}");
    }

    site.ask(A, "contract stop 1 --reason unpaid --for 2h");
    told(Problem::Stopped, ": unpaid");
    assert_eq!(site.ask(A, "audit --limit 1")[0]["action"], "contract.stop");
    {
        let contract = &mut member.lock().unwrap().report.contracts[0];
        (contract.id, contract.prefix) = (Bytes::from_static(&[2; 16]), "198.51.100.0/25".into());
    }
    states("contract list --asn 64501", json!(["stopped", "stopped"]));
    site.desk.fails(&site.admin(A, "contract resume 2"), "resume contract 1");
    assert_eq!(text("contract resume 1"), "Lifted the stop on 198.51.100.0/24 of AS64501\n");
    told(Problem::Full, "the fleet is full");
    member.lock().unwrap().report.contracts.clear();
    states("contract list --all", json!(["withdrawn", "stopped"]));
    assert_eq!(site.ask(A, "contract list"), json!([]));
    site.desk.fails(&site.admin(A, "contract show 3"), "there is no contract 3");
}
