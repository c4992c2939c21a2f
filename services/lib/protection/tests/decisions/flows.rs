//! Contracts that FlowSpec routes make.

use ixward_flowspec::{Rate, Wanted};
use ixward_proto::agent::ContractState;
use ixward_rules::{Action, Rule};

use crate::lifetime::standby;
use crate::world::{GRACE, NTP, PREFIX, World, application, net};

pub fn flow(destination: &str, action: Action, limit: Option<Rate>) -> Wanted {
    let rules = vec![Rule { destination: Some(net(destination)), action, ..Rule::default() }];
    Wanted { name: format!("to {destination}"), destination: net(destination), rules, limit }
}

fn discard() -> Wanted {
    flow("198.18.1.9/32", Action::Drop, None)
}

#[test]
fn a_flow_makes_a_short_contract_that_lasts_as_long_as_its_route() {
    let mut world = World::new(1);
    world.machine.set_flows(vec![flow("198.18.1.1/32", Action::Pass, None)], Vec::new());
    world.run(3);
    assert!(world.contracts().is_empty(), "to accept is no reason to filter");
    world.machine.set_flows(vec![flow("198.18.1.1/32", Action::Pass, None), discard()], Vec::new());
    world.run(3);
    world.run_with(2000, |world| assert!(world.rosters[&net(PREFIX)].expires <= world.now.as_secs() + 900));
    world.apply(application(NTP, 10)).unwrap();
    world.run(3);
    let names: Vec<_> = world.machine.contracts()[&net(PREFIX)].hits().into_iter().map(|hits| hits.name).collect();
    assert_eq!(names, ["ntp", "to 198.18.1.1/32", "to 198.18.1.9/32"]);
    world.run_with(20, |world| assert_eq!(world.steered_to(), Some(0)));
    world.machine.set_flows(Vec::new(), Vec::new());
    world.run(1);
    assert_eq!((world.state(), world.steered_to()), (ContractState::Ending, None));
}

#[test]
fn a_flow_is_refused_until_its_destination_is_announced() {
    let mut world = World::new(1);
    let announced = std::mem::take(&mut world.announced);
    world.machine.set_flows(vec![discard()], Vec::new());
    world.run(1);
    assert_eq!(world.machine.flows().refused().next().unwrap().0, "to 198.18.1.9/32");
    world.announced = announced;
    world.run(4);
    assert_eq!((world.machine.flows().refused().count(), world.steered_to()), (0, Some(0)));
}

#[test]
fn flows_outlast_a_restart_only_if_their_routes_come_back() {
    for comes_back in [true, false] {
        let mut world = World::new(1);
        world.machine.set_flows(vec![discard()], Vec::new());
        world.run(3);
        world.restart_agent();
        world.machine.set_flows(Vec::new(), Vec::new());
        world.run_with(GRACE.as_secs() - 1, |world| assert_eq!(world.rules().rules().len(), 1));
        world.machine.set_flows(Vec::from_iter(comes_back.then(discard)), Vec::new());
        world.run(3);
        assert_eq!(world.steered_to().is_some(), comes_back);
    }
}

#[test]
fn a_rate_limit_starts_a_standby_and_follows_the_counts() {
    let mut world = World::new(1);
    world.apply(standby()).unwrap();
    world.run(3);
    world.placement_is_up = false;
    world.machine.set_flows(vec![flow("198.18.1.9/32", Action::Pass, Some(Rate::Packets(400.0)))], Vec::new());
    for (offered, passed) in [(4000, 400.0), (40_000, 400.0), (200, 200.0)] {
        world.flood = offered / 4;
        world.run(10);
        assert_eq!(world.contract().passed.unwrap().packets_per_second, passed);
    }
}

#[test]
fn a_wide_flow_protects_the_prefixes_that_are_announced_after_it() {
    let mut world = World::new(1);
    world.announced = vec![net(PREFIX)];
    world.machine.set_flows(vec![flow("198.18.0.0/22", Action::Drop, None)], Vec::new());
    world.run(3);
    world.announced.push(net("198.18.2.0/24"));
    world.run(4);
    assert_eq!(world.rosters.keys().copied().collect::<Vec<_>>(), world.announced);
}

#[test]
fn a_flow_that_is_not_back_after_a_restart_keeps_its_precedence() {
    let mut world = World::new(1);
    world.machine.set_flows(vec![flow("198.18.1.1/32", Action::Pass, None), discard()], Vec::new());
    world.run(3);
    let before = world.rules();
    world.restart_agent();
    world.machine.set_flows(vec![discard()], Vec::new());
    world.run_with(5, |world| assert_eq!(world.rules(), before));
}
