//! Steering to SplitBox, and the contracts beside it.

use std::time::{Duration, UNIX_EPOCH};

use ixward_directory::{Authorisation, Directory, Roster, SecretKey, Server, ServerPair, SplitboxHost};
use ixward_protection::machine::{Application, Refused, Time};
use ixward_protection::splitbox::{Order, Plan};
use ixward_proto::agent::ContractState;
use ixward_rules::Action;

use crate::flows::flow;
use crate::lifetime::standby;
use crate::world::{NTP, PREFIX, WIDE, World, application, net};

const ASN: u32 = 64500;
const ENTRY: &str = "entry.example:7184";
const START: Time = Time::from_secs(1_800_000_000);
/// Beside [`PREFIX`], in [`WIDE`].
const BESIDE: &str = "198.18.2.0/24";

fn directory(entry: &[&str]) -> Directory {
    let server = |endpoint: &str| Server { key: SecretKey::generate().public(), endpoint: endpoint.into() };
    let host = |address: &&str| SplitboxHost { server: server(ENTRY), addresses: vec![address.parse().unwrap()] };
    let prefixes = vec![WIDE.to_owned().try_into().unwrap()];
    let roster = Roster {
        route_server_asn: 64496,
        pairs: vec![ServerPair { id: 0, servers: ["a.example:1", "b.example:1"].map(server) }],
        authorisations: vec![Authorisation { asn: ASN, prefixes, ..Authorisation::default() }],
        splitbox_entries: entry.iter().map(host).collect(),
        ..Roster::default()
    };
    Directory::draft(roster, None, UNIX_EPOCH + START).unwrap()
}

fn order(prefixes: &[&str], lease_seconds: u32) -> Option<Order> {
    Some(Order::new(&prefixes.iter().map(|&it| it.into()).collect::<Vec<_>>(), ENTRY.into(), lease_seconds).unwrap())
}

/// Each change's prefix, and its next hop if it has one.
fn advance(plan: &mut Plan, directory: &Directory, now: Time) -> Vec<String> {
    let changes = plan.advance(directory, ASN, now).into_iter();
    let next_hop = |roster: ixward_steering::Roster| roster.instances[0].next_hop.to_string();
    changes.map(|it| format!("{} {}", it.prefix, it.roster.map_or("direct".into(), next_hop))).collect()
}

#[test]
fn a_standing_order_always_has_a_good_roster_and_seldom_a_new_one() {
    let (directory, mut plan) = (directory(&["192.0.2.210"]), Plan::resume(order(&[PREFIX], 0)));
    let mut rosters = Vec::<ixward_steering::Roster>::new();
    // Three days, after which the clock is set back by two.
    for minute in (0..3 * 24 * 60).chain(24 * 60..25 * 60) {
        let now = START + Duration::from_mins(minute);
        rosters.extend(plan.advance(&directory, ASN, now).into_iter().map(|change| change.roster.unwrap()));
        for skewed in [now - Duration::from_hours(5), now + Duration::from_hours(5)] {
            assert_eq!(rosters.last().unwrap().check(&directory, ASN, skewed.as_secs()), Ok(()), "at {minute}");
        }
    }
    assert!(rosters.len() == 13 && rosters.is_sorted_by(|one, next| one.serial < next.serial), "{rosters:?}");
}

#[test]
fn a_lease_lapses_unless_it_is_renewed_and_ends_with_the_agent() {
    let (directory, mut plan) = (directory(&["192.0.2.210"]), Plan::default());
    let changes = (0..100).flat_map(|second| {
        let now = START + Duration::from_secs(second);
        if second <= 50 && second % 2 == 0 {
            plan.set(order(&[PREFIX], 10), now);
        }
        advance(&mut plan, &directory, now).into_iter().map(move |change| format!("{second}: {change}"))
    });
    assert_eq!(changes.collect::<Vec<_>>(), ["0: 198.18.1.0/24 192.0.2.210", "60: 198.18.1.0/24 direct"]);
    assert_eq!(advance(&mut Plan::resume(order(&[PREFIX], 10)), &directory, START), ["198.18.1.0/24 direct"]);
}

#[test]
fn rosters_follow_the_order_and_the_directory() {
    let (first, mut plan) = (directory(&["192.0.2.210"]), Plan::resume(order(&[PREFIX], 0)));
    assert_eq!(advance(&mut plan, &first, START), ["198.18.1.0/24 192.0.2.210"]);
    plan.set(order(&[BESIDE, WIDE], 0), START);
    assert_eq!(advance(&mut plan, &first, START), ["198.18.0.0/22 192.0.2.210", "198.18.1.0/24 direct"]);
    assert_eq!(advance(&mut plan, &directory(&[]), START), ["198.18.0.0/22 direct"]);
    assert_eq!(advance(&mut plan, &directory(&["192.0.2.211"]), START), ["198.18.0.0/22 192.0.2.211"]);
}

#[test]
fn rules_and_flows_are_refused_until_splitbox_lets_go_and_a_standby_is_not() {
    let mut world = World::new(1);
    world.machine.set_splitbox(&[net(PREFIX)]);
    assert_eq!(world.apply(application(NTP, 60)), Err(Refused::SplitBox(net(PREFIX), net(PREFIX))));
    world.apply(standby()).unwrap();
    world.announced = vec![net(PREFIX), net(BESIDE)];
    world.machine.set_flows(vec![flow(WIDE, Action::Drop, None)], Vec::new());
    world.run(5);
    assert_eq!((world.state(), world.machine.filtered()), (ContractState::Standby, vec![net(BESIDE)]));
    assert_eq!(world.rosters.keys().collect::<Vec<_>>(), [&net(BESIDE)]);
    let (_, reason) = world.machine.flows().refused().next().unwrap();
    assert!(reason.contains("198.18.1.0/24, which is steered to SplitBox"), "{reason}");

    world.machine.set_splitbox(&[]);
    world.run(3);
    assert_eq!((world.machine.flows().refused().count(), world.steered_to()), (0, Some(0)));
}

#[test]
fn a_wide_standby_does_not_carry_a_contract_over_to_splitboxs_prefix() {
    let wide = || Application { prefixes: vec![net(WIDE)], ..standby() };
    for steps in [[wide(), application(NTP, 60)], [application(NTP, 60), wide()]] {
        let mut world = World::new(1);
        world.machine.set_splitbox(&[net(BESIDE)]);
        let outcomes = steps.map(|step| world.apply(step).map(drop));
        assert_eq!(outcomes, [Ok(()), Err(Refused::SplitBox(net(WIDE), net(BESIDE)))]);
    }
}

#[test]
fn a_restart_does_not_repeat_a_withdrawal_over_splitboxs_roster() {
    let mut world = World::filtering(1);
    world.apply(standby()).unwrap();
    world.stop(&[], false).unwrap();
    world.run(1);
    assert_eq!(world.machine.filtered(), []);
    let roster = Plan::resume(order(&[PREFIX], 0)).advance(&directory(&["192.0.2.210"]), ASN, world.now).remove(0);
    world.restart_agent();
    world.machine.set_splitbox(&[net(PREFIX)]);
    world.rosters.insert(net(PREFIX), roster.roster.unwrap());
    world.run(3);
    assert!(world.rosters.contains_key(&net(PREFIX)) && world.contract().settled);
}
