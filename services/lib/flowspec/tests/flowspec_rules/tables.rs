//! Flows from one session to the next, from several neighbours, and at the limits.

use std::time::Instant;

use ixward_bgp::Family::{Ipv4, Ipv6};
use ixward_flowspec::{MAX_FLOW_RULES, MAX_FLOWS, Table, merge};
use ixward_rules::{Action, RuleSet};

use crate::wire::*;

const END_OF_IPV4: &str = "0000 0006 800f03 000185";

fn destinations(table: &Table) -> Vec<String> {
    merge(std::slice::from_ref(table), |_| true).0.iter().map(|flow| flow.destination.to_string()).collect()
}

fn with_both_families() -> Table {
    let mut table = table("router");
    receive(&mut table, &announcement(Ipv4, &hex(TO_V4), DISCARD));
    receive(&mut table, &announcement(Ipv6, &hex(TO_V6), DISCARD));
    table
}

fn to_host(index: usize, conditions: &str) -> Vec<u8> {
    announcement(Ipv4, &hex(&format!("01 20 0a00{index:04x} {conditions}")), DISCARD)
}

#[test]
fn a_flow_is_replaced_and_withdrawn() {
    let mut table = with_both_families();
    receive(&mut table, &announcement(Ipv4, &hex(TO_V4), "8008 fbf4 00000001"));
    assert_eq!(destinations(&table), ["2001:db8::/32"]);
    receive(&mut table, &withdrawal(Ipv4, &hex(TO_V4)));
    receive(&mut table, &withdrawal(Ipv6, &hex(TO_V6)));
    assert_eq!(merge(&[table], |_| true), Default::default());
}

#[test]
fn flows_outlast_their_session_once() {
    let (mut table, lost) = (with_both_families(), Instant::now());
    table.lose_session(lost);
    receive(&mut table, &announcement(Ipv6, &hex(TO_V6), DISCARD));
    table.lose_session(lost + STALE_TIME / 2);
    assert_eq!((table.expire(lost + STALE_TIME / 2), table.stale_flows()), (0, 2));
    assert_eq!(table.expire(lost + STALE_TIME), 1);
    assert_eq!(destinations(&table), ["2001:db8::/32"]);
}

#[test]
fn end_of_rib_ends_its_familys_stale_flows() {
    let mut table = with_both_families();
    table.lose_session(Instant::now());
    receive(&mut table, &to_host(1, ""));
    receive(&mut table, &hex(END_OF_IPV4));
    assert_eq!(destinations(&table), ["10.0.0.1/32", "2001:db8::/32"]);
}

#[test]
fn an_unreadable_update_is_shown_and_its_familys_flows_run_out() {
    let mut table = with_both_families();
    receive(&mut table, &hex("0000 0008 800f05 000185 0901"));
    let (wanted, refused) = merge(std::slice::from_ref(&table), |_| true);
    assert_eq!((wanted.len(), &*refused[0].name), (2, "further ipv4 flows from router"));
    table.expire(Instant::now() + STALE_TIME);
    assert_eq!(destinations(&table), ["2001:db8::/32"]);
}

#[test]
fn of_two_neighbours_the_live_and_then_the_first_decides() {
    let mut tables = [table("first"), table("second"), table("third")];
    for (table, communities) in tables.iter_mut().zip([DISCARD, "", DISCARD]) {
        receive(table, &announcement(Ipv4, &hex(TO_V4), communities));
    }
    for (action, winner) in [(Action::Drop, "from first"), (Action::Pass, "from second")] {
        let (wanted, refused) = merge(&tables, |_| true);
        assert_eq!((wanted.len(), wanted[0].rules[0].action), (1, action));
        assert!(refused.len() == 1 && refused[0].reason.contains(winner), "{refused:?}");
        tables[0].lose_session(Instant::now());
    }
}

#[test]
fn a_full_table_names_what_it_turns_away_and_gives_up_stale_flows() {
    let mut table = table("router");
    assert!((0..MAX_FLOWS).chain([7]).all(|index| receive(&mut table, &to_host(index, "")).is_empty()));
    assert_eq!(receive(&mut table, &to_host(0xffff, ""))[0].name, "destination 10.0.255.255/32");
    let (wanted, refused) = merge(std::slice::from_ref(&table), |_| true);
    assert_eq!((wanted.len(), refused.len()), (MAX_FLOWS, 1));

    table.lose_session(Instant::now());
    assert_eq!(receive(&mut table, &to_host(0xffff, "")), []);
    assert!(destinations(&table).contains(&"10.0.255.255/32".into()));
    assert_eq!(table.stale_flows(), MAX_FLOWS - 1);
}

#[test]
fn flows_beyond_the_limit_of_rules_are_refused_whole() {
    let (mut table, fitting) = (table("router"), MAX_FLOW_RULES / 16);
    // The first leaves room for 15 rules at the end, which the last would fit.
    for index in 0..fitting + 3 {
        receive(&mut table, &to_host(index, if index % (fitting + 2) == 0 { "" } else { "048150 0980ff" }));
    }
    let (wanted, refused) = merge(&[table], |_| true);
    assert_eq!((wanted.len(), refused.len()), (fitting, 3));
    RuleSet::new(wanted.into_iter().flat_map(|flow| flow.rules).collect()).expect("valid rules");
}
