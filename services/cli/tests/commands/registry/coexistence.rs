use ixward_directory::Side::{self, A, B};
use serde_json::json;

use super::{Site, column, wait_until};

#[test]
fn staff_name_a_gateway_and_move_a_port() {
    let (mut site, _servers) = Site::with_servers();
    for side in Side::BOTH {
        site.stop(side);
        site.registries[side].config["peering-lans"] = json!(["2001:db8::/64", "192.0.2.0/24"]);
        site.registries[side].config["blackhole-next-hops"] = json!(["192.0.2.66"]);
        site.start(side);
    }
    for side in Side::BOTH {
        wait_until("the database", || {
            site.desk.command(&site.admin(side, "member set 64503 --gateway yes")).output().unwrap().status.success()
        });
    }
    site.desk.run(&site.enrol("gateway", &format!("{} --wait", site.tokens(3))));
    assert_eq!(site.ask(B, "member set 64502 --max-prefixes-ipv6 20")["max_prefixes_ipv6"], 20);

    // Showing a directory encodes it again, so both languages must write the same bytes.
    let shown = || site.desk.json("directory show exchange/directory.accepted");
    wait_until("the limit", || shown()["authorisations"][0]["max_prefixes_ipv6"] == 20);
    let listing = shown();
    assert_eq!(column(&listing["classic_ports"], "asn"), json!([64501, 64502]));
    assert_eq!(listing["members"][0]["gateway"], true);
    assert_eq!(listing["peering_lans"], json!(["192.0.2.0/24", "2001:db8::/64"]));
    assert_eq!(listing["blackhole_next_hops"], json!(["192.0.2.66"]));

    let moved = site.desk.run(&site.admin(A, "member port set 192.0.2.1 --classic no"));
    assert!(moved.contains(" held ") && moved.contains("classic at the partner only"), "{moved}");
    site.ask(B, "member port set 192.0.2.1 --classic No");
    assert!(site.ask(B, "member set 64502 --max-prefixes-ipv6 imported")["max_prefixes_ipv6"].is_null());
    wait_until("the move", || column(&shown()["classic_ports"], "asn") == json!([64502]));
    wait_until("agreement", || site.ask(A, "member disputes") == json!([]));
}
