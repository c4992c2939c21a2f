//! A host's next instance, whose MAC is not the one that routers remember.

use std::process::Command;

use crate::instance::Instance;
use crate::network::{eventually, in_namespace};

const ADDRESSES: [&str; 2] = ["192.0.2.3", "2001:db8:ffff::3"];

fn neighbours(arguments: &[&str]) -> String {
    let output = Command::new("ip").arg("neighbour").args(arguments).args(["dev", "neighbour"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_router_learns_the_new_mac_without_asking() {
    in_namespace(async {
        for address in ADDRESSES {
            neighbours(&["replace", address, "lladdr", "02:00:00:00:00:99", "nud", "stale"]);
        }
        let instance = Instance::start("");
        for address in ADDRESSES {
            eventually(address, async || neighbours(&["show", address]).contains("02:00:00:00:00:03").then_some(()))
                .await;
        }
        instance.stop().await;
    });
}
