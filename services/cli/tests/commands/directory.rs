use std::fs;

use serde_json::json;

use crate::Desk;

const BUILD: &str = "directory build roster.yaml --out directory.bin";
const SIGN: &str = "directory sign directory.bin --roster roster.yaml --key";
const ROSTER: &str = "\
route-server-asn: AS64496
pairs:
  - {pair: 0, exchange: {endpoint: rs-a.example.net:7179, key: <a>},
     partner: {endpoint: rs-b.example.net:7179, key: <b>}}
members:
  - {asn: 64500, name: Réseau Un, key: <one>, addresses: [192.0.2.1, 2001:db8::1]}
  - {asn: 1.10, key: <two>, addresses: [192.0.2.2]}
";

impl Desk {
    /// A desk with every key, and the roster.
    fn enrolled() -> Self {
        let desk = Self::new();
        for name in ["exchange", "partner", "a", "b", "one", "two", "spare", "c", "d"] {
            desk.run(&format!("key new {name}.key"));
        }
        desk.write_roster(ROSTER);
        desk
    }

    /// Puts the public half of `NAME.key` in place of each `<NAME>`.
    fn with_keys(&self, text: &str) -> String {
        let public = |name| ixward_service::read_key(&self.path(&format!("{name}.key"))).unwrap().public().to_string();
        let parts = text.split(['<', '>']).enumerate();
        parts.map(|(index, part)| if index % 2 == 1 { public(part) } else { part.to_owned() }).collect()
    }

    fn write_roster(&self, text: &str) {
        fs::write(self.path("roster.yaml"), self.with_keys(text)).unwrap();
    }

    fn publish(&self) {
        self.run(BUILD);
        self.run(&format!("{SIGN} exchange.key"));
        self.run(&format!("{SIGN} partner.key"));
    }

    fn directory(&self) -> Vec<u8> {
        fs::read(self.path("directory.bin")).unwrap()
    }
}

#[test]
fn a_key_is_made_once() {
    let desk = Desk::new();
    let public = desk.run("key new member.key");
    desk.fails("key new member.key", "member.key already exists");
    assert_eq!(desk.run("key show member.key"), public);
    assert_eq!(desk.json("key show member.key"), json!({"public_key": public.trim()}));
    desk.fails("key show absent.key", "cannot read absent.key");
}

#[test]
fn a_directory_verifies_once_both_operators_have_signed() {
    let desk = Desk::enrolled();
    let verify = desk.with_keys("directory verify directory.bin --exchange-key <exchange> --partner-key <partner>");
    desk.run(BUILD);
    desk.fails(&verify, "not signed by the exchange");
    desk.run(&format!("{SIGN} exchange.key"));
    desk.fails(&verify, "not signed by the partner");
    desk.fails(&format!("{SIGN} b.key"), "b.key is the key of a member or a server");
    desk.run(&format!("{SIGN} partner.key"));
    assert_eq!(desk.json(&verify)["version"], 1);

    let shown = desk.json("directory show directory.bin");
    assert_eq!(shown["signed_by"], json!([desk.with_keys("<exchange>"), desk.with_keys("<partner>")]));
    let two = json!({"position": 1, "asn": 65546, "name": "", "key": desk.with_keys("<two>"), "addresses": ["192.0.2.2"], "macs": [], "gateway": false, "surelink_endpoints": []});
    assert_eq!(shown["members"][1], two);
    let row = desk.with_keys("\n0         AS64500  <one>  192.0.2.1,2001:db8::1  -     Réseau Un\n");
    assert!(desk.run("directory show directory.bin").contains(&row));

    let mut bytes = desk.directory();
    let name = bytes.windows(4).position(|window| window == b"seau").unwrap();
    bytes[name] = b'z';
    fs::write(desk.path("directory.bin"), bytes).unwrap();
    for command in [&verify, "directory show directory.bin", &format!("{SIGN} partner.key")] {
        desk.fails(command, "changed after it was signed");
    }
}

#[test]
fn a_rebuild_continues_the_file_that_it_replaces() {
    let desk = Desk::enrolled();
    desk.publish();
    fs::copy(desk.path("directory.bin"), desk.path("first.bin")).unwrap();
    desk.write_roster(&ROSTER.replace("64500", "64501").replace("<two>", "<spare>"));
    let key_change = desk.with_keys("changes the key of AS65546 at 192.0.2.2 from <two> to <spare>");
    let changes = json!([key_change, "removes AS64500 at 192.0.2.1", "adds AS64501 at 192.0.2.1"]);
    assert_eq!(desk.json(BUILD)["changes"], changes);
    let shown = desk.json("directory show directory.bin");
    assert_eq!([&shown["version"], &shown["members"][0]["position"], &shown["members"][1]["position"]], [2, 1, 2]);

    let from_first = format!("{BUILD} --previous first.bin");
    assert_eq!(desk.json(&from_first)["version"], 2);
    desk.publish();
    desk.fails(&from_first, "holds the signed version 3");
    desk.fails("directory build roster.yaml --out exchange.key", "--out is left as it is");
    desk.run("key show exchange.key");
}

#[test]
fn an_operator_signs_only_what_was_enrolled_with_it() {
    let desk = Desk::enrolled();
    let extra = "  - {asn: 64500, key: <spare>, addresses: [192.0.2.3]}\n";
    desk.write_roster(&(ROSTER.replace("rs-b", "rs-c").replace("<two>", "<exchange>").replace("::1", "::9") + extra));
    desk.run(BUILD);
    let unsigned = desk.directory();
    desk.write_roster(ROSTER);
    let objections = "\
the endpoint of server B of pair 0: the directory has rs-c.example.net:7179, and the roster has rs-b.example.net:7179
the addresses of AS64500 at 192.0.2.1: the directory has [192.0.2.1, 2001:db8::9], and the roster has [192.0.2.1, 2001:db8::1]
the key of AS65546 at 192.0.2.2: the directory has <exchange>, and the roster has <two>
AS64500 at 192.0.2.3 is in the directory, but not in the roster
ixward: directory.bin was not signed: it differs from roster.yaml
";
    assert_eq!(desk.fails(&format!("{SIGN} partner.key"), "was not signed"), desk.with_keys(objections));
    assert_eq!(desk.directory(), unsigned);
}

#[test]
fn an_operator_does_not_sign_a_history_that_started_again() {
    let desk = Desk::enrolled();
    desk.publish();
    desk.publish();
    fs::rename(desk.path("directory.bin"), desk.path("last.bin")).unwrap();
    desk.run(BUILD);
    desk.fails(&format!("{SIGN} partner.key --previous last.bin"), "older than version 2");
    desk.run(&format!("{BUILD} --previous last.bin"));
    desk.run(&format!("{SIGN} partner.key --previous last.bin"));
}

#[test]
fn spelling_and_order_are_no_difference() {
    let desk = Desk::enrolled();
    desk.run(BUILD);
    let mut lines: Vec<_> = ROSTER.lines().collect();
    lines.swap(5, 6);
    let retyped = format!("\u{feff}{}", lines.join("\r\n\r\n"))
        .replace("1.10", "as65546")
        .replace("rs-a", "RS-A")
        .replace("192.0.2.1, 2001:db8::1", "2001:DB8:0::1, ' 192.0.2.1'");
    desk.write_roster(&retyped);
    desk.run(&format!("{SIGN} partner.key"));
}

const COEXISTENCE: &str = "\
  - {asn: 64499, key: <spare>, addresses: [192.0.2.9], gateway: true}
classic-ports:
  - {asn: 64503, name: Three, addresses: [192.0.2.3]}
peering-lans: [192.0.2.0/24]
blackhole-next-hops: [192.0.2.66]
authorisations:
  - {asn: 64503, prefixes: [203.0.113.0/24], max-prefixes-ipv4: 10}
  - {asn: 64500, origins: [AS64510], prefixes: [2001:db8::/32^32-48, 198.51.100.0/24]}
";

#[test]
fn pairs_classic_ports_and_authorisations_need_both_rosters() {
    let desk = Desk::enrolled();
    let second = "pairs:\n  - {pair: 4, exchange: {endpoint: c.example:1, key: <c>}, partner: {endpoint: d.example:1, key: <d>}}\n";
    let whole = format!("{}  {COEXISTENCE}", ROSTER.replace("pairs:\n", second));
    desk.write_roster(&whole);
    desk.publish();
    let shown = desk.json("directory show directory.bin");
    assert_eq!([&shown["servers"][3]["pair"], &shown["authorisations"][1]["max_prefixes_ipv4"]], [4, 10]);
    assert_eq!(shown["authorisations"][0]["origins"], json!([64500, 64510]));
    let text = desk.run("directory show directory.bin");
    assert!(
        text.contains("Gateway       AS64499 at 192.0.2.9") && text.contains("AS64503       192.0.2.3  Three"),
        "{text}"
    );

    for (theirs, ours, objection) in [
        ("pair: 4", "pair: 5", "pair 4 is in the directory, but not in the roster"),
        ("[192.0.2.3]", "[192.0.2.4]", "the classic port of AS64503 at 192.0.2.3 is in the directory, but not"),
        ("[192.0.2.3]", "[192.0.2.3, 192.0.2.4]", "the addresses of the classic port of AS64503"),
        ("[192.0.2.2]", "[192.0.2.2], gateway: true", "the gateway role of AS65546"),
        ("192.0.2.0/24", "192.0.2.0/25", "the peering LANs"),
        ("192.0.2.66", "192.0.2.67", "the blackhole next hops"),
        ("^32-48", "", "the prefix 2001:db8::/32^32-48 of AS64500 is in the directory, but not"),
        ("AS64510", "", "the origin AS64510 of AS64500"),
        ("ipv4: 10", "ipv4: 9", "the IPv4 prefix limit of AS64503: the directory has 10, and the roster has 9"),
    ] {
        desk.write_roster(&whole.replace(theirs, ours));
        let objections = desk.fails(&format!("{SIGN} partner.key"), "was not signed");
        assert!(objections.contains(objection), "{objections}");
    }
    for (right, wrong, cause) in [
        (", gateway: true", "", "no member is a gateway"),
        ("203.0.113.0/24", "203.0.113.1/24", "without host bits"),
        ("64503, prefixes", "64530, prefixes", "AS64530 has an authorisation, but is neither"),
        ("64503, prefixes", "64500, prefixes", "AS64500 is repeated"),
    ] {
        desk.write_roster(&whole.replace(right, wrong));
        desk.fails(BUILD, cause);
    }
}

#[test]
fn a_slip_in_the_roster_is_named() {
    let desk = Desk::enrolled();
    for (right, wrong, cause) in [
        ("1.10", "23456", "RFC 6793"),
        ("1.10", "AS-ONE", "line 7"),
        ("1.10", "64496", "the route server's own AS number"),
        ("192.0.2.2", "192.0.2.2/24", "leave out the prefix length"),
        ("192.0.2.2", "0.0.0.0", "cannot be the address of a router"),
        ("192.0.2.2", "192.0.2.1", "192.0.2.1 is listed twice"),
        ("<two>", "<one>", "have the same key"),
        ("<two>", "two.key", "not a public key"),
        ("name:", "nmae:", "nmae"),
        ("Réseau Un", "\"\\e[2J\"", "no control characters"),
        ("rs-a.example.net:7179", "rs-a.example.net", "not a host and port"),
        ("rs-a.example.net", "0.0.0.0", "an address to listen on"),
    ] {
        desk.write_roster(&ROSTER.replace(right, wrong));
        assert!(desk.fails(BUILD, cause).starts_with("ixward: roster.yaml: "));
    }
    desk.write_roster(ROSTER);
    desk.fails(&format!("{BUILD} --valid-for 0d"), "under a minute");
    desk.fails(&format!("{BUILD} --valid-for 9000years"), "9999");
    assert!(!desk.path("directory.bin").exists());
}

#[test]
fn the_filter_fleet_is_built_shown_and_compared() {
    let desk = Desk::enrolled();
    desk.publish();
    let fleet = "\
filter-fleet:
  placement: {endpoint: placement.example:1, key: <c>}
  hosts:
    - {endpoint: Filter2.example:1, key: <d>, addresses: [2001:db8::202, 192.0.2.202]}
    - {endpoint: filter1.example:1, key: <d>, addresses: [192.0.2.201]}
";
    let whole = format!("{ROSTER}{fleet}");
    desk.write_roster(&whole);
    let hosts = ["adds the filter host filter1.example:1", "adds the filter host filter2.example:1"];
    assert_eq!(desk.json(BUILD)["changes"], json!(["adds placement at placement.example:1", hosts[0], hosts[1]]));
    desk.run(&format!("{SIGN} exchange.key"));
    let shown = desk.json("directory show directory.bin");
    assert_eq!(shown["filter_fleet"]["hosts"][1]["addresses"], json!(["192.0.2.202", "2001:db8::202"]));
    assert!(
        desk.run("directory show directory.bin").contains(&desk.with_keys("filter1.example:1  <d>  192.0.2.201\n"))
    );
    for (from, to, objection) in [
        ("192.0.2.201", "192.0.2.203", "the addresses of the filter host filter1.example:1"),
        ("<c>", "<spare>", "the key of placement"),
        ("<d>", "<spare>", "the key of the filter host filter2.example:1"),
        (fleet, "", "placement at placement.example:1 is in the directory, but not in the roster"),
        ("192.0.2.201", "192.0.2.1", "the address 192.0.2.1 is listed twice"),
        ("placement.example", "0.0.0.0", "is an address to listen on"),
    ] {
        desk.write_roster(&whole.replace(from, to));
        let errors = desk.fails(&format!("{SIGN} partner.key"), "roster.yaml");
        assert!(errors.contains(objection), "{errors}");
    }
}

#[test]
fn splitbox_hosts_and_surelink_endpoints_are_built_shown_and_compared() {
    let desk = Desk::enrolled();
    desk.publish();
    let splitbox = "\
splitbox:
  entries: [{endpoint: Entry.example:1, key: <c>, addresses: [192.0.2.210]}]
  processors: [{endpoint: processor.example:1, key: <d>, addresses: [192.0.2.220]}]
";
    let endpoints = "[192.0.2.2], surelink-endpoints: [{network: Transit, address: '198.51.100.2:4500'}]";
    let whole = ROSTER.replace("[192.0.2.2]", endpoints) + splitbox;
    desk.write_roster(&whole);
    let changes = [
        "changes the surelink endpoints of AS65546 at 192.0.2.2 from [] to [transit=198.51.100.2:4500]",
        "adds the SplitBox entry entry.example:1",
        "adds the SplitBox processor processor.example:1",
    ];
    assert_eq!(desk.json(BUILD)["changes"], json!(changes));
    desk.run(&format!("{SIGN} exchange.key"));
    let (shown, text) = (desk.json("directory show directory.bin"), desk.run("directory show directory.bin"));
    assert_eq!(shown["splitbox_entries"][0]["addresses"], json!(["192.0.2.210"]));
    assert_eq!(
        shown["members"][1]["surelink_endpoints"],
        json!([{"network": "transit", "address": "198.51.100.2:4500"}])
    );
    assert!(text.contains(&desk.with_keys("processor  processor.example:1  <d>  192.0.2.220\n")), "{text}");
    assert!(text.ends_with("AS65546  192.0.2.2  transit=198.51.100.2:4500\n"), "{text}");
    for (from, to, objection) in [
        ("<d>", "<spare>", "the key of the SplitBox processor processor.example:1"),
        ("192.0.2.210", "192.0.2.211", "the addresses of the SplitBox entry"),
        (":4500", ":4501", "the surelink endpoints of AS65546"),
        ("<d>", "<c>", "have the same key"),
        ("198.51.100.2", "192.0.2.1", "has the address of AS64500"),
    ] {
        desk.write_roster(&whole.replace(from, to));
        let errors = desk.fails(&format!("{SIGN} partner.key"), "roster.yaml");
        assert!(errors.contains(objection), "{errors}");
    }
}
