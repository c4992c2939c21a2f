use std::fs;

use ixward_directory::Side::{A, B};
use serde_json::Value;

use super::{Site, wait_until};

impl Site {
    /// The names of the checks that fail, once they are these.
    #[track_caller]
    pub(super) fn await_failures(&self, line: &str, expected: &[&str]) {
        wait_until(&format!("{expected:?} to fail in `{line}`"), || {
            let output = self.desk.command(&format!("{line} --output json")).output().unwrap();
            let report: Value = serde_json::from_slice(&output.stdout).unwrap();
            let checks = report["checks"].as_array().unwrap();
            assert!(checks.iter().all(|check| check["hint"].is_string() == (check["result"] != "ok")), "{report:#}");
            let failed: Vec<_> =
                checks.iter().filter(|check| check["result"] == "failed").map(|check| &check["check"]).collect();
            assert_eq!((output.status.success(), &report["ok"]), (failed.is_empty(), &failed.is_empty().into()));
            println!("failed: {failed:?}");
            failed.into_iter().eq(expected)
        });
    }
}

#[test]
fn a_healthy_exchange_passes_for_a_member_a_server_and_an_admin() {
    let (site, servers) = Site::with_servers();
    let _agent = site.join("one", 1);
    let sessions = || fs::read_to_string(servers.server_log(A)).unwrap().matches("AS64501").count();
    let before = sessions();
    let report = site.desk.run("check --config one.yaml");
    for check in
        ["a port of AS64501", "valid until", "exchange and partner", "proves the listed key", "have their link"]
    {
        assert!(report.contains(check), "{report}");
    }
    assert!(report.contains("the session with 127.0.0.2 is down"), "{report}");
    site.await_failures("check --config partner/server.yaml", &[]);
    let other = format!("--other-registry {} --other-ca partner-registry/ca.crt", site.registries[B].address.endpoint);
    site.await_failures(&site.admin(A, &format!("check {other} --socket exchange.sock")), &[]);
    assert_eq!(sessions(), before, "the checks left the member's session alone");
}

#[test]
fn each_fault_fails_its_own_check() {
    let mut site = Site::new();
    let admin = site.admin(A, "check");
    site.await_failures(&admin, &["directory"]);
    site.await_failures(&admin.replace("exchange-registry/ca", "partner-registry/ca"), &["certificate"]);
    site.await_failures(&admin.replace("exchange-registry/ca.crt", "exchange-registry/admin.env"), &["certificate"]);
    site.await_failures(&admin.replace("127.0.0.1", "localhost"), &["certificate"]);
    site.await_failures(&admin.replace("exchange-registry/admin", "partner-registry/admin"), &["identity"]);

    site.runtime.block_on(site.registries.import(&[super::port(1)])).unwrap();
    let mut servers = site.runtime.block_on(site.registries.start_servers()).unwrap();
    let agent = site.join("one", 1);
    let partner_key = site.registries.directory_config().partner_key.to_string();
    let mistyped = site.text("one.yaml").replace(&partner_key, site.desk.run("key new wrong.key").trim());
    fs::write(site.desk.path("wrong.yaml"), mistyped).unwrap();
    site.await_failures("check --config wrong.yaml", &["signatures", "signatures"]);

    site.runtime.block_on(servers.stop_server(B)).unwrap();
    site.await_failures("check --config one.yaml", &["server B", "session B", "pairing", "routes"]);
    site.runtime.block_on(servers.start_server(B)).unwrap();
    drop(agent);
    site.stop(B);
    site.await_failures("check --config one.yaml", &["peer link", "reachable", "running"]);
    site.runtime.block_on(site.registries.stop_database()).unwrap();
    site.await_failures(&admin, &["database", "peer link"]);
}

#[test]
fn a_server_is_published_and_probed_for_its_key() {
    let (site, mut servers) = Site::with_servers();
    let listing = site.desk.json("directory show exchange/directory.accepted");
    let endpoint = listing["servers"][1]["endpoint"].as_str().unwrap().replace("127.0.0.1", "localhost");
    let key = listing["servers"][1]["key"].as_str().unwrap();
    let publish = format!("server publish --server-key {key} --endpoint {endpoint}");
    wait_until("the listing", || site.ask(B, &publish)["listed"] == true);
    assert!(site.desk.run(&site.admin(B, "check")).contains(&format!("{endpoint} proves the listed key")));
    site.runtime.block_on(servers.stop_server(B)).unwrap();
    site.await_failures(&site.admin(B, "check"), &["server B"]);
}
