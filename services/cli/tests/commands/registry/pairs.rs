use ixward_directory::Side::{A, B};
use serde_json::json;

use super::{Site, column, port, wait_until};

#[test]
fn pairs_are_listed_checked_and_unpublished() {
    let site = Site::new();
    site.runtime.block_on(site.registries.import(&[port(1)])).unwrap();
    let mut servers = site.runtime.block_on(site.registries.start_pairs(2, Default::default())).unwrap();
    let _agent = site.join("one", 1);
    assert_eq!(column(&site.ask(A, "server list"), "pair"), json!([0, 0, 1, 1]));
    assert_eq!(column(&site.desk.json("directory show one.accepted")["servers"], "pair"), json!([0, 0, 1, 1]));
    site.await_failures("check --config one.yaml", &[]);

    site.runtime.block_on(servers.stop_server((1, B))).unwrap();
    site.await_failures(&site.admin(A, "check"), &["server B"]);
    let report = || String::from_utf8(site.desk.command("check --config one.yaml").output().unwrap().stdout).unwrap();
    wait_until("the lost session", || report().contains("pair 1: not connected"));

    site.ask(B, "server unpublish --pair 1");
    wait_until("the pair's end", || column(&site.ask(A, "server list"), "listed") == json!([true, true, false]));
    site.await_failures("check --config one.yaml", &[]);
    site.desk.fails(&site.admin(B, "server unpublish --pair 0"), "at least one route server");
}
