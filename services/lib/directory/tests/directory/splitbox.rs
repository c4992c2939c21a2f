//! SplitBox's entries and processors.

use ixward_directory::{
    FilterFleet, FilterHost, MAX_SPLITBOX_HOSTS, Roster, Server, SignedDirectory, SplitboxHost, SplitboxRole,
};

use crate::{draft, key, roster, rules::assert_refused};

/// Host `n` is at 10.0.1.n.
fn host(key_number: u32, n: u8) -> SplitboxHost {
    let server = Server { key: key(key_number), endpoint: format!("host{n}.example:1") };
    SplitboxHost { server, addresses: vec![[10, 0, 1, n].into()] }
}

/// Two entries with one key and two processors, out of order.
fn list(roster: &mut Roster) {
    roster.splitbox_entries = vec![host(100, 2), host(100, 1)];
    roster.splitbox_processors = vec![host(204, 4), host(203, 3)];
}

#[track_caller]
fn refused(change: impl FnOnce(&mut Roster), cause: &str) {
    let listed_and_changed = |roster: &mut Roster| {
        list(roster);
        change(roster);
    };
    assert_refused(listed_and_changed, cause);
}

#[test]
fn the_hosts_survive_the_file_in_order_and_are_indexed() {
    let mut roster = roster(1..=2);
    list(&mut roster);
    let file = SignedDirectory::new(&draft(roster, None)).encode();
    let directory = SignedDirectory::decode(&file).unwrap().unverified().unwrap();
    assert_eq!(directory.splitbox_entries(), [host(100, 1), host(100, 2)]);
    assert_eq!(directory.splitbox_processors(), [host(203, 3), host(204, 4)]);
    assert_eq!([2, 3].map(|n| directory.splitbox_entry_at([10, 0, 1, n].into())), [Some(&host(100, 2)), None]);
    let roles = [100, 203, 1].map(|number| directory.splitbox_role_of(&key(number)));
    assert_eq!(roles, [Some(SplitboxRole::Entry), Some(SplitboxRole::Processor), None]);
    assert_eq!([100, 204, 300].map(|number| directory.lists(&key(number))), [true, true, false]);
}

#[test]
fn an_entry_and_a_processor_share_nothing() {
    refused(|r| r.splitbox_processors[0].server.key = key(100), "entry host1.example:1 and the SplitBox processor");
    refused(|r| r.splitbox_processors[0].server.endpoint = "HOST1.example:1".into(), "two servers have the endpoint");
    refused(
        |r| r.splitbox_processors[0].addresses = host(0, 1).addresses,
        "for the SplitBox entry host1.example:1 and",
    );
}

#[test]
fn a_host_takes_nothing_of_anothers() {
    refused(|r| r.splitbox_processors[0].server.key = key(203), "processor host4.example:1 and the SplitBox processor");
    refused(|r| r.splitbox_processors[0].server.key = key(u32::MAX), "server A of pair 0 and the SplitBox processor");
    refused(|r| r.splitbox_entries[0].server.key = key(1), "AS64501 at 10.0.0.1 and the SplitBox entry");
    refused(|r| r.splitbox_entries[0].addresses = r.members[0].addresses.clone(), "10.0.0.1 is listed twice");
    refused(|r| r.splitbox_entries[0].addresses.clear(), "must have one address");
    refused(|r| r.splitbox_entries.resize(MAX_SPLITBOX_HOSTS + 1, host(100, 1)), "the limit is 256");
    let fleet = |SplitboxHost { server, addresses }| {
        Some(FilterFleet { placement: host(300, 9).server, hosts: vec![FilterHost { server, addresses }] })
    };
    refused(|r| r.filter_fleet = fleet(host(100, 8)), "the filter host host8.example:1 and the SplitBox entry");
    refused(|r| r.filter_fleet = fleet(host(301, 3)), "two servers have the endpoint");
}
