//! SplitBox hosts, surelink endpoints and surelink history.

use std::{
    fs,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use ixward_directory::{
    SecretKey,
    Side::{A, B},
    SplitboxHost, SplitboxRole, SurelinkEndpoint,
};
use ixward_proto::registry::{
    PathAlarm, PathDelay, PathDirection, PathHealth, PathLoss, RecordPathHealthRequest, SetSurelinkEndpointsRequest,
};
use ixward_service::{DirectoryConfig, first_directory, read_key, write_key};
use serde_json::json;
use tokio::time::timeout;

use super::{Site, column, wait_until};

/// A line of a file of hosts, as Windows saves it. Host `n` is at 192.0.2.n.
fn host_line(key: &SecretKey, n: u8) -> String {
    format!("- {{endpoint: 'Host{n}.example:7445', key: '{}', addresses: [192.0.2.{n}]}}\r\n", key.public())
}

#[test]
fn each_operator_lists_its_splitbox_hosts_which_then_follow_the_directory() {
    let (site, _servers) = Site::with_servers();
    let [entry, first, second] = [(); 3].map(|()| Arc::new(SecretKey::generate()));
    let entries = format!("\u{feff}entries:\r\n{}", host_line(&entry, 210));
    let processors = format!("processors:\r\n{}{}", host_line(&first, 220), host_line(&second, 221));
    let set = |side, text: &str| {
        fs::write(site.desk.path("hosts.yaml"), text).unwrap();
        site.admin(side, "splitbox hosts set hosts.yaml")
    };
    site.desk.fails(&set(A, &processors), "only the partner may list a SplitBox processor");
    site.desk.fails(&set(A, &format!("{entries}{processors}")), "an operator with both could learn");
    site.desk.fails(&set(A, "entries: []"), "lists neither");
    assert!(site.desk.run(&set(A, &entries)).ends_with("once the other operator has signed.\n"));
    site.desk.run(&set(B, &processors));
    wait_until("the hosts", || [A, B].iter().all(|&side| site.ask(side, "splitbox hosts show")["listed"] == true));
    let shown = site.ask(B, "splitbox hosts show");
    assert_eq!(column(&shown["servers"], "role"), json!(["processor", "processor"]));
    assert_eq!(column(&shown["servers"], "endpoint"), json!(["host220.example:7445", "host221.example:7445"]));
    site.desk.fails(&set(A, &format!("entries:\n{}", host_line(&first, 211))), "the key of the SplitBox processor");

    // Each host follows the other operator's registry alone.
    let [directory, _] = [(&entry, B), (&first, A)].map(|(key, side)| {
        let registries = vec![site.registries[side].address.clone()];
        let config = DirectoryConfig { registries, ..site.registries.directory_config() };
        site.runtime
            .block_on(async { timeout(Duration::from_secs(90), first_directory(&config, key)).await })
            .unwrap()
            .unwrap()
    });
    let kept: Vec<SplitboxHost> = directory.splitbox_processors()[1..].to_vec();
    assert_eq!(directory.splitbox_role_of(&entry.public()), Some(SplitboxRole::Entry));
    site.runtime.block_on(site.registries.list_splitbox_hosts(SplitboxRole::Processor, &kept)).unwrap();
    assert_eq!(column(&site.ask(B, "splitbox hosts show")["servers"], "key"), json!([second.public()]));

    site.ask(A, "splitbox hosts remove");
    let show = site.admin(A, "splitbox hosts show");
    wait_until("the removal", || site.desk.run(&show) == "The directory lists no SplitBox entries.\n");
}

#[test]
fn a_port_lists_its_endpoints_and_shares_its_history() {
    let (site, _servers) = Site::with_servers();
    site.desk.run(&site.enrol("one", &format!("{} --wait", site.tokens(1))));
    let key = read_key(&site.desk.path("one.key")).unwrap();
    let endpoints =
        [("transit", "[2001:db8:1::1]:4500"), ("fabric", "192.0.2.1:4500"), ("transit", "198.51.100.1:4500")]
            .map(|(network, address)| SurelinkEndpoint { network: network.into(), address: address.parse().unwrap() });
    site.runtime.block_on(site.registries.list_surelink_endpoints(&key, &endpoints)).unwrap();
    assert!(site.desk.run(&site.admin(B, "member port list")).contains("  fabric,transit  "));

    let mut port = site.runtime.block_on(site.registries[A].connect(&key)).unwrap();
    let moved = SurelinkEndpoint { address: "192.0.2.1:4501".parse().unwrap(), ..endpoints[1].clone() };
    let request = SetSurelinkEndpointsRequest { endpoints: vec![(&moved).into(), (&endpoints[2]).into()] };
    site.runtime.block_on(port.set_surelink_endpoints(request)).unwrap();
    let shown = site.desk.run(&site.admin(A, "member port show 192.0.2.1"));
    let table = "\
SURELINK NETWORK  ENDPOINT              LISTED
fabric            192.0.2.1:4500        held
fabric            192.0.2.1:4501        unlisted
transit           198.51.100.1:4500     yes
transit           [2001:db8:1::1]:4500  held
";
    assert!(shown.ends_with(table), "{shown}");
    assert_eq!(column(&site.ask(A, "member disputes"), "kind"), json!(["surelink"]));

    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let record = |path: &str, end| PathHealth {
        peer_asn: 64502,
        path: path.into(),
        start: end - 300,
        end,
        state: "unknown".into(),
        ..PathHealth::default()
    };
    let alarmed = PathHealth {
        state: "bad".into(),
        forward: Some(PathLoss { packets: 10_000, lost: 100, lower: 0.008, upper: 0.012 }),
        reverse: Some(PathLoss::default()),
        round_trip: Some(PathDelay { median: 1250, lower: 0, upper: 0 }),
        alarms: vec![PathAlarm { time: now, cause: "loss".into(), direction: PathDirection::Forward.into() }],
        ..record("fabric", now)
    };
    let records = vec![record("transit", now - 7200), alarmed];
    site.runtime.block_on(port.record_path_health(RecordPathHealthRequest { records })).unwrap();
    let paths = |side, options: &str| column(&site.ask(side, format!("surelink history {options}").trim()), "path");
    assert_eq!([paths(A, "AS64502 --asn 64501"), paths(B, "")], [json!(["fabric", "transit"]), json!([])]);
    assert_eq!([paths(A, "--path transit"), paths(A, "64503")], [json!(["transit"]), json!([])]);
    for options in ["--since 1h", "--alarms", "--limit 1"] {
        assert_eq!(paths(A, options), json!(["fabric"]), "{options}");
    }
    let text = site.desk.run(&site.admin(A, "surelink history --alarms"));
    let row = "AS64501 192.0.2.1 AS64502 fabric bad 10000 1.00% (0.80-1.20) - 1.25 ms loss:forward";
    assert!(text.split_whitespace().collect::<Vec<_>>().join(" ").ends_with(row), "{text}");

    write_key(&site.desk.path("stranger.key"), &SecretKey::generate()).unwrap();
    site.desk.fails(&site.at(A, "surelink history --delete --key stranger.key"), "refused");
    assert_eq!(
        site.desk.run(&site.at(A, "surelink history --delete --key one.key")),
        "Removed 2 of the history's records\n"
    );
    assert_eq!(paths(A, ""), json!([]));
}
