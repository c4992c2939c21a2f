//! What the route servers believe when an operator acts alone.

use std::fs;

use ixward_directory::{
    Directory,
    Side::{self, A, B},
    SignedDirectory,
};
use ixward_lab::Servers;
use ixward_service::{read_directory, read_key, write_directory};
use serde_json::json;

use super::{Site, wait_until};

impl Site {
    fn restart(&self, servers: &mut Servers) {
        for side in Side::BOTH {
            self.runtime.block_on(servers.kill_server(side)).unwrap();
            self.runtime.block_on(servers.start_server(side)).unwrap();
        }
    }

    #[track_caller]
    fn await_connected(&self, servers: &Servers, asns: &[u32]) {
        wait_until(&format!("{asns:?} alone"), || Side::BOTH.iter().all(|&side| self.connected(servers, side) == asns));
    }

    #[track_caller]
    fn await_refusal(&self, name: &str) {
        let is_refused = |side: Side| {
            let error = self.agent_status(name)["servers"][side.index()]["error"].to_string();
            error.contains("does not list the key")
        };
        wait_until(&format!("{name} to be refused"), || Side::BOTH.into_iter().all(is_refused));
    }
}

#[test]
fn one_operator_revokes_a_key_while_the_other_is_down_and_the_other_cannot_undo_it() {
    let (mut site, mut servers) = Site::with_servers();
    let _agents = [site.join("one", 1), site.join("two", 2)];
    site.stop(A);
    let revoked = site.ask(B, "member revoke 192.0.2.1 --reason stolen");
    assert_eq!(revoked["revoked"][0], site.desk.json("key show one.key")["public_key"]);
    site.await_connected(&servers, &[64502]);
    let report = site.desk.command("check --config one.yaml").output().unwrap().stdout;
    assert!(String::from_utf8(report).unwrap().contains("is revoked"));

    // The exchange has never heard of the revocation, and is now the only source.
    site.stop(B);
    site.start(A);
    site.restart(&mut servers);
    site.await_session("two");
    site.await_refusal("one");
    site.await_connected(&servers, &[64502]);

    site.start(B);
    let _again = site.join("again", 1);
}

#[test]
fn root_keys_rotate_under_running_services() {
    let (mut site, mut servers) = Site::with_servers();
    let _agents = [site.join("one", 1), site.join("two", 2)];
    site.ask(B, "member revoke 192.0.2.2");
    let mut new_keys = Vec::new();
    for side in [B, A] {
        let key = site.desk.json(&format!("key new {}/next.key", site.registries[side].folder.display()));
        new_keys.insert(0, key["public_key"].clone());
        site.stop(side);
        site.registries[side].config["root-key"] = json!("next.key");
        site.registries[side].config["previous-root-keys"] = json!(["root.key"]);
        site.start(side);
    }
    let _newcomer = site.join("three", 3);
    assert_eq!(site.desk.json("directory show exchange/directory.accepted")["signed_by"], json!(new_keys));
    assert!(site.text("three.yaml").contains(new_keys[1].as_str().unwrap()));

    // The servers are still configured with the first keys, and have only their copies.
    Side::BOTH.into_iter().for_each(|side| site.stop(side));
    site.restart(&mut servers);
    site.await_refusal("two");
    site.await_connected(&servers, &[64501, 64503]);
}

#[test]
fn an_older_directory_is_refused_and_its_registry_is_given_the_newer_one() {
    let (site, mut servers) = Site::with_servers();
    site.runtime.block_on(servers.stop_server(B)).unwrap();

    // Server B's copy is put three versions ahead, as if both registries had been restored from backups.
    let copy = site.desk.path("partner/directory.accepted");
    let mut directory = read_directory(&copy).unwrap().unverified().unwrap();
    for _ in 0..3 {
        directory = Directory::draft(directory.roster(), Some(&directory), directory.expires()).unwrap();
    }
    let mut signed = SignedDirectory::new(&directory);
    Side::BOTH.iter().for_each(|&side| signed.sign(&read_key(&site.registries[side].folder.join("root.key")).unwrap()));
    write_directory(&copy, &signed).unwrap();

    site.runtime.block_on(servers.start_server(B)).unwrap();
    let log = || fs::read_to_string(servers.server_log(B)).unwrap();
    wait_until("the refusal", || log().contains(&format!("is older than version {}", directory.version())));
    let version = |side| site.runtime.block_on(servers.server_status(side)).unwrap().directory_version;
    wait_until("server A to get it from a registry", || version(A) == directory.version());
    let _agent = site.join("one", 1);
    assert_eq!(version(B), directory.version() + 1);
}
