//! A contract's life when nothing fails.

use std::time::Duration;

use ixward_protection::machine::{Application, Refused};
use ixward_proto::agent::ContractState;
use ixward_steering::MAX_LIFETIME;

use crate::world::{NTP, PREFIX, World, application, net};

pub const TWO: &str =
    "rules: [{destination: 198.18.1.7, protocol: udp, action: drop}, {destination: 198.18.1.8, action: drop}]";

pub fn standby() -> Application {
    Application { standby: true, lifetime: None, ..application(NTP, 1) }
}

#[test]
fn at_expiry_the_steering_ends_first_and_the_slice_later() {
    let mut world = World::new(1);
    world.apply(application(NTP, 60)).unwrap();
    world.run(60);
    assert!(world.contract().settled && world.steered_to().is_some());
    world.run(2);
    assert_eq!((world.state(), world.steered_to()), (ContractState::Ending, None));
    assert!(world.instances[0].slices[&net(PREFIX)].0.set.rules().is_empty(), "late traffic passes");
    world.run(31);
    assert!(world.contracts().is_empty() && world.instances[0].slices.is_empty());
}

#[test]
fn a_change_of_rules_and_a_renewal_happen_in_place() {
    let mut world = World::filtering(2);
    let (id, old) = (world.machine.report(world.now).contracts[0].id.clone(), world.rosters[&net(PREFIX)].rules);
    world.apply(application(TWO, 7200)).unwrap();
    assert!(!world.contract().settled);
    world.run_with(3, |world| assert_eq!(world.steered_to(), Some(0)));
    let roster = &world.rosters[&net(PREFIX)];
    assert_eq!((world.rules(), roster.expires), (application(TWO, 1).rules, world.contract().expires));
    assert_ne!(roster.rules, old);
    assert!(world.contract().settled && roster.expires > world.now.as_secs() + 7000);
    assert_eq!(world.machine.report(world.now).contracts[0].id, id);
}

#[test]
fn a_long_contract_is_announced_in_leases_that_neighbours_accept() {
    let mut world = World::new(1);
    let week = Duration::from_hours(7 * 24);
    assert_eq!(world.apply(application(NTP, week.as_secs() + 1)), Err(Refused::TooLong(week)));
    world.apply(application(NTP, week.as_secs())).unwrap();
    for _ in 0..100 {
        world.run(3);
        let left = world.rosters[&net(PREFIX)].expires - world.now.as_secs();
        assert!((3 * 3600..MAX_LIFETIME.as_secs()).contains(&left), "{left}");
        world.now += Duration::from_hours(1);
    }
}

#[test]
fn a_restarted_agent_gives_out_the_same_roster_without_asking_anyone() {
    let mut world = World::filtering(1);
    let before = std::mem::take(&mut world.rosters);
    (world.placement_is_up, world.instances[0].is_silent) = (false, true);
    world.restart_agent();
    world.run_with(10, |world| assert_eq!(world.rosters, before));
    assert!(world.contract().instances[0].simulated);
}

#[test]
fn a_standby_starts_without_placement_and_comes_back() {
    let mut world = World::new(1);
    world.apply(standby()).unwrap();
    world.run_with(5, |world| assert!(world.rosters.is_empty()));
    assert!(world.state() == ContractState::Standby && world.contract().settled);
    world.placement_is_up = false;
    world.restart_agent();
    for _ in 0..2 {
        world.apply(application(TWO, 10)).unwrap();
        world.run_with(1, |world| assert!(world.steered_to().is_none() || world.rules().rules().len() == 2));
        assert!(world.state() == ContractState::Filtering && world.contract().settled);
        world.run(100);
        assert_eq!((world.state(), world.steered_to()), (ContractState::Standby, None));
    }
    assert_eq!(world.stop(&[net(PREFIX)], false), Err(Refused::NotApplied(net(PREFIX))));
    world.stop(&[net(PREFIX)], true).unwrap();
    world.run(2);
    assert!(world.contracts().is_empty() && world.instances[0].slices.is_empty());
}

#[test]
fn totals_outlast_an_instance_and_a_renewal() {
    let mut world = World::filtering(2);
    world.flood = 100;
    world.run(10);
    assert_eq!(world.contract().dropped.unwrap().packets_per_second, 400.0);
    world.flood = 0;
    world.instances[0].is_up = false;
    world.apply(application(NTP, 3600)).unwrap();
    world.run(5);
    world.flood = 10;
    world.run(10);
    let (contract, hits) = (world.contract(), world.machine.contracts()[&net(PREFIX)].hits());
    assert_eq!((contract.dropped.unwrap().packets, contract.passed.unwrap().packets), (4400, 0));
    assert_eq!((hits[0].name.as_str(), hits[0].packets), ("ntp", 4400));
}
