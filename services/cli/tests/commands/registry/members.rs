use std::{fs, net::Ipv4Addr};

use ixward_directory::Side::{self, A, B};
use ixward_lab::{Port, ixf_export};
use serde_json::json;

use super::{Site, column, port, wait_until};

#[test]
fn an_import_is_previewed_applied_once_and_listed_over_pages() {
    let site = Site::new();
    let port = |n: u32| Port {
        asn: 100_000 + n,
        name: format!("N{n}"),
        addresses: vec![Ipv4Addr::from_bits(0x0a00_0001 + n).into()],
    };
    let mut ports: Vec<_> = (0..1100).map(port).collect();
    fs::write(site.desk.path("export.json"), ixf_export(&ports)).unwrap();

    let preview = site.desk.run(&site.admin(A, "member import export.json --dry-run"));
    assert!(
        preview.contains("AS101099  10.0.4.76") && preview.ends_with("dry run. Nothing was changed.\n"),
        "{preview}"
    );
    assert_eq!(site.ask(A, "member list"), json!([]));
    site.desk.fails(&site.admin(A, "member import export.json --vlan 9"), "Peering LAN");
    assert_eq!(site.ask(A, "member import export.json --ixp lab --vlan 1")["ports"], 1100);
    assert_eq!(site.ask(A, "member import export.json")["changes"], json!([]));
    let asns = json!(Vec::from_iter(100_000..101_100));
    assert_eq!(column(&site.ask(A, "member list"), "asn"), asns);
    assert_eq!(column(&site.ask(A, "member port list"), "asn"), asns);

    ports.truncate(2);
    fs::write(site.desk.path("export.json"), ixf_export(&ports).replace("10.0.0.2", "10.0.0.256")).unwrap();
    site.desk.fails(&site.admin(A, "member import export.json --remove-absent"), "AS100001");
    assert_eq!(column(&site.ask(A, "member list"), "asn"), asns);
    fs::write(site.desk.path("export.json"), ixf_export(&ports)).unwrap();
    site.ask(A, "member import export.json --remove-absent");
    assert_eq!(column(&site.ask(A, "member list"), "asn"), json!([100_000, 100_001]));
}

#[test]
fn members_and_ports_are_added_changed_removed_and_audited() {
    let site = Site::new();
    site.ask(A, "member add as64501 --name Alder");
    site.ask(A, "member port add 64501 2001:DB8::1 192.0.2.1 --mac 0000.5E00.5301");
    let renumbered =
        site.ask(A, "member port add 64501 192.0.2.9 2001:db8::9 --replaces 192.0.2.1 --mac 00-00-5e-00-53-01");
    assert_eq!(renumbered["addresses"], json!(["192.0.2.9", "2001:db8::9"]));
    assert_eq!((&renumbered["macs"], &renumbered["state"]), (&json!(["00:00:5e:00:53:01"]), &json!("unenrolled")));
    assert_eq!(site.ask(A, "member port show 2001:db8::9"), renumbered);
    assert_eq!(
        site.ask(A, "member show AS64501"),
        json!({"asn": 64501, "name": "Alder", "gateway": false, "max_prefixes_ipv4": null, "max_prefixes_ipv6": null, "ports": [renumbered]})
    );
    let table = "MEMBER   PORTS      STATE       NAME\nAS64501  192.0.2.9  unenrolled  Alder\n";
    assert_eq!(site.desk.run(&site.admin(A, "member list")), table);

    site.ask(A, "member port remove 192.0.2.9");
    site.desk.fails(&site.admin(A, "member port show 192.0.2.9"), "192.0.2.9");
    assert_eq!(site.ask(A, "member remove 64501"), json!({"removed": "AS64501"}));
    let events = site.ask(A, "audit --asn 64501");
    assert_eq!(column(&events, "asn"), json!(vec![64501; 5]));
    assert_eq!(site.ask(A, "audit --asn 64501 --limit 2").as_array().unwrap(), &events.as_array().unwrap()[..2]);
}

#[test]
fn the_directory_authorises_the_prefixes_that_both_operators_import() {
    let (site, _servers) = Site::with_servers();
    let _agent = site.join("one", 1);
    let shared = json!({"prefix": "198.51.100.0/24", "exact": true});
    let files = [
        ("A.json", json!({"NN": [shared, {"prefix": "203.0.113.0/24", "exact": true}]})),
        ("B.json", json!({"NN": [shared]})),
        ("origins.json", json!({"NN": [port(1).asn]})),
        ("roas.json", json!({"roas": [{"asn": "AS64501", "prefix": "2001:db8::/32", "maxLength": 48}]})),
    ];
    files.iter().for_each(|(name, content)| fs::write(site.desk.path(name), content.to_string()).unwrap());
    assert_eq!(site.ask(A, "member prefixes import-irr 64501 A.json --dry-run")["prefixes"], 2);
    assert_eq!(site.ask(A, "member prefixes list 64501")["prefixes"], json!([]));
    for side in Side::BOTH {
        site.ask(side, &format!("member prefixes import-irr 64501 {side}.json origins.json"));
        assert_eq!(site.ask(side, "member prefixes import-roas roas.json")["roas"], 1);
    }
    let authorised = json!([{"asn": 64501, "origins": [64501], "prefixes": ["198.51.100.0/24", "2001:db8::/32^32-48"], "max_prefixes_ipv4": null, "max_prefixes_ipv6": null}]);
    wait_until("the authorisation", || site.desk.json("directory show one.accepted")["authorisations"] == authorised);
    let agreed = || column(&site.ask(A, "member prefixes list 64501")["prefixes"], "agreed");
    wait_until("the agreement", || agreed() == json!([true, false, true]));
    wait_until("the dispute", || column(&site.ask(B, "member disputes"), "kind") == json!(["prefixes"]));
}
