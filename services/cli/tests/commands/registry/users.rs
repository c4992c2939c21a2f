use ixward_directory::Side::A;
use serde_json::json;

use super::{Site, column, port};

#[test]
fn a_key_does_what_its_role_allows() {
    let site = Site::new();
    site.runtime.block_on(site.registries.import(&[1, 2].map(port))).unwrap();
    let key = site.desk.run("key new noc.key").trim().to_owned();
    let noc = |line| site.at(A, &format!("{line} --key noc.key"));
    site.desk.fails(&site.at(A, "member list"), "say who you are");
    site.desk.fails("member list --key noc.key", "name the registry");
    site.desk.fails(&noc("member list"), "refused");

    site.ask(A, &format!("user add {key} --role member-admin --asn AS64502"));
    assert_eq!(site.ask(A, "user list"), json!([{"email": null, "key": key, "role": "member-admin", "asns": [64502]}]));
    assert!(site.desk.run(&noc("user whoami")).ends_with(": member-admin AS64502\n"));
    assert_eq!(column(&site.desk.json(&noc("member list")), "asn"), json!([64502]));
    site.desk.fails(&noc("member remove 64502"), "refused");
    site.ask(A, &format!("user remove {key}"));
    site.desk.fails(&noc("member list"), "refused");
}
