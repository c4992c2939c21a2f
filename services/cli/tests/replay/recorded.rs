//! Files from real routers and collectors, against the oracle.

use std::fs;
use std::path::Path;

use ixward_lab::shared_data;

use crate::{Scratch, Tables, build, oracle};

pub const NAMEX: &str = "mrt/namex-bgpd-rib-inet.mrt";
const FULL_TABLE: &str = "mrt/updates.et-header.2015.gz";

/// Replays a file, and returns the tables once they have matched the oracle's.
fn checked(file: &Path, route_server: u32) -> Tables {
    let due = oracle::Exchange::read(file).due(route_server);
    let held = Scratch::new().replay(file, &route_server.to_string()).whole();
    assert_same(&held, &due, file);
    held
}

/// Shows the first difference, and not whole tables.
pub fn assert_same(held: &Tables, due: &Tables, file: &Path) {
    assert_eq!(Vec::from_iter(held.keys()), Vec::from_iter(due.keys()), "{file:?}");
    for ((member, held), due) in held.iter().zip(due.values()) {
        assert_eq!(held.iter().zip(due).find(|(held, due)| held != due), None, "{member} in {file:?}");
        assert_eq!(held.len(), due.len(), "{member} in {file:?}");
    }
}

#[test]
fn each_member_of_namex_gets_exactly_its_due() {
    let Some(file) = shared_data(NAMEX) else { return };
    let tables = checked(&file, 196959);
    assert_eq!((tables.len(), oracle::Exchange::read(&file).routes()), (94, 3426));
    let held: usize = tables.values().map(Vec::len).sum();
    assert!(held < 93 * 3426, "no route was withheld");
}

#[test]
fn every_other_file_replays() {
    let Some(folder) = shared_data("mrt") else { return };
    for entry in fs::read_dir(folder).unwrap() {
        let file = entry.unwrap().path();
        if !file.ends_with(NAMEX) {
            // The route server of NL-ix, whose communities are in one of the files.
            checked(&file, 34307);
        }
    }
}

#[test]
fn a_second_member_receives_a_whole_internet_table() {
    let Some(file) = shared_data(FULL_TABLE) else { return };
    let newcomer = build::gzip(&build::state_change(("192.0.2.1", 64501), 5, 6));
    let scratch = Scratch::new();
    let tables = checked(&scratch.input(&[fs::read(file).unwrap(), newcomer].concat()), 64496);
    assert_eq!(tables["192.0.2.1"].len(), 577_699);
}
