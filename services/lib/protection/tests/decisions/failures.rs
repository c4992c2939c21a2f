//! What each failure may and may not do to a contract.

use ixward_audit::{Findings, Outcome};
use ixward_directory::SecretKey;
use ixward_filter_client::Refusal;
use ixward_protection::machine::{Event, LONG_SILENCE};
use ixward_proto::agent::ContractState;
use ixward_proto::placement::{Assignment, Filter, MemberResponse, Problem, Share};

use crate::lifetime::TWO;
use crate::world::{NTP, PREFIX, World, application, endpoint, fleet, net};

#[track_caller]
fn assert_problem(world: &World, state: ContractState, text: &str) {
    let contract = world.contract();
    assert!(contract.state() == state && contract.problem.contains(text), "{contract:?}");
}

fn stays_on(index: usize) -> impl Fn(&World) {
    move |world| assert_eq!(world.steered_to(), Some(index))
}

fn violate(world: &mut World, index: usize) {
    let findings = Findings { packets: 1000, lost: 9, injected: 0, tolerated: 5, in_doubt: 0, smallest_forgery: 1 };
    let event = Event::Audited(net(PREFIX), vec![world.instances[index].id], Outcome::Violated(findings));
    world.machine.hear(event, world.now);
}

#[test]
fn a_dead_or_restarted_instance_leaves_the_roster_even_without_placement() {
    for fail in [|world: &mut World| world.instances[0].is_up = false, |world: &mut World| world.restart_instance(0)] {
        let mut world = World::filtering(2);
        world.placement_is_up = false;
        fail(&mut world);
        world.run(1);
        assert!(world.rosters.is_empty());
        world.run(20);
        assert_problem(&world, ContractState::Starting, "placement cannot be reached: it is down");
        world.placement_is_up = true;
        world.run(3);
        assert!(world.contract().settled && world.steered_to().is_some());
    }
}

#[test]
fn silence_counts_only_without_placement_and_while_the_route_servers_answer() {
    let mut world = World::filtering(1);
    world.instances[0].is_silent = true;
    world.run_with(300, stays_on(0));

    // A full port: nothing answers, or the route servers only now and then.
    world.placement_is_up = false;
    for _ in 0..10 {
        world.servers_are_up = false;
        world.run_with(60, stays_on(0));
        world.servers_are_up = true;
        world.run_with(LONG_SILENCE.as_secs() - 2, stays_on(0));
    }
    world.run(3);
    assert!(world.rosters.is_empty());
    world.instances[0].is_silent = false;
    world.run(1);
    assert_eq!(world.steered_to(), Some(0));
}

#[test]
fn a_slice_stays_until_its_withdrawal_is_confirmed() {
    let mut world = World::filtering(1);
    world.servers_are_up = false;
    world.stop(&[], false).unwrap();
    world.run(600);
    assert_problem(&world, ContractState::Ending, "the route servers have not confirmed");
    world.servers_are_up = true;
    world.run(32);
    assert!(world.contracts().is_empty() && world.instances[0].slices.is_empty());
}

#[test]
fn an_untrusted_instance_is_avoided_and_named_when_there_is_no_other() {
    let mut world = World::new(2);
    world.instances[0].is_untrusted = true;
    world.apply(application(NTP, 3600)).unwrap();
    world.run_with(5, |world| assert_eq!(world.contract().problem, ""));
    assert_eq!(world.steered_to(), Some(1));
    world.instances[1].is_up = false;
    world.run(5);
    assert_problem(&world, ContractState::Refused, "filter-0.example:7443: a wrong measurement");
}

#[test]
fn stale_collateral_does_not_end_what_runs() {
    let mut world = World::filtering(1);
    world.instances[0].is_untrusted = true;
    world.run_with(300, stays_on(0));
}

#[test]
fn a_host_outside_the_directory_is_neither_dialled_nor_steered_to() {
    let mut world = World::filtering(2);
    world.instances[0].is_up = false;
    world.machine.set_fleet(fleet(1));
    world.run_with(10, |world| assert!(!world.machine.work(world.now).contains_key(&world.instances[1].id)));
    assert_problem(&world, ContractState::Refused, "filter-1.example:7443: the directory lists no such host");
}

#[test]
fn a_violation_moves_a_contract_and_never_ends_it() {
    let mut world = World::filtering(2);
    violate(&mut world, 0);
    world.run_with(5, |world| assert!(world.steered_to().is_some()));
    violate(&mut world, 1);
    world.restart_agent();
    world.run_with(60, stays_on(1));
    assert_problem(&world, ContractState::Filtering, "an audit of filter-1.example:7443 found a violation");
    let audits = world.machine.report(world.now).contracts.remove(0).audits.unwrap();
    assert_eq!((audits.violated, audits.violations[1].number, audits.violations[1].lost), (2, 2, 9));
    world.instances[1].is_up = false;
    world.run(5);
    world.run_with(60, stays_on(0));
}

#[test]
fn rules_that_are_refused_leave_the_old_ones_in_force_even_on_another_instance() {
    let no_room = |world: &mut World| world.placement.limit = Some(1);
    let too_slow = |world: &mut World| world.instances[0].declines = Some(Refusal::TooSlow(2000));
    for (refuse, cause) in [(no_room as fn(&mut World), "there is no room"), (too_slow, "could take 2000 steps")] {
        let mut world = World::filtering(2);
        refuse(&mut world);
        world.apply(application(TWO, 3600)).unwrap();
        world.run_with(5, |world| assert_eq!(world.rules(), application(NTP, 1).rules));
        assert_problem(&world, ContractState::Filtering, cause);
        assert!(!world.contract().settled);
        assert_eq!(world.expected, Some(world.rosters[&net(PREFIX)].rules));
        violate(&mut world, 0);
        world.run_with(10, |world| assert_eq!(world.rules(), application(NTP, 1).rules));
        (world.placement.limit, world.instances[0].declines) = (None, None);
        world.run(60);
        assert!(world.contract().settled && world.rules() == application(TWO, 1).rules);
        assert_eq!(world.contract().problem, "");
    }
}

#[test]
fn a_full_fleet_offers_blackholing_and_a_staff_stop_gives_its_reason() {
    let mut world = World::new(1);
    world.placement.limit = Some(0);
    world.apply(application(NTP, 3600)).unwrap();
    world.run(4);
    assert_problem(&world, ContractState::Refused, "announce it as a /32 with the BLACKHOLE community");
    world.placement.limit = None;
    world.run(3);
    assert_eq!(world.steered_to(), Some(0));
    world.placement.verdict = Some((Problem::Stopped, "see ticket 4711"));
    world.run(60);
    assert_problem(&world, ContractState::Stopped, "see ticket 4711");
    assert!(world.rosters.is_empty());
}

#[test]
fn any_weights_from_placement_make_a_valid_roster() {
    let mut world = World::new(40);
    world.placement_is_up = false;
    world.apply(application(NTP, 3600)).unwrap();
    world.instances.iter_mut().for_each(|instance| instance.grants = [(net(PREFIX), 1)].into());
    let many = [0.025; 40];
    for (weights, due) in
        [(&[0.75, 0.25][..], &[750, 250][..]), (&[7.0, 1e-9, f64::NAN, -1.0], &[1000, 1]), (&many, &[25; 32])]
    {
        let mut order = Assignment { prefix: PREFIX.into(), rules: 1, ..Assignment::default() };
        for (index, &weight) in weights.iter().enumerate() {
            let id = world.instances[index].id.to_vec();
            order.install.push(Filter { id: id.clone().into(), endpoint: endpoint(index), ..Filter::default() });
            order.steer.push(Share { instance: id.into(), weight });
        }
        let orders = MemberResponse { assignments: vec![order], ..MemberResponse::default() };
        world.machine.hear(Event::Orders(orders), world.now);
        world.run(1);
        let roster = &world.rosters[&net(PREFIX)];
        assert_eq!(roster.instances.iter().map(|entry| entry.weight).collect::<Vec<_>>(), due);
        roster.sign(&SecretKey::generate()).unwrap();
    }
}

#[test]
fn a_move_whose_install_is_not_answered_keeps_the_old_roster() {
    let mut world = World::filtering(2);
    (world.placement.draining, world.instances[1].is_mute) = (Some(0), true);
    world.run_with(20, |world| assert_eq!(world.steered_to(), Some(0)));
    world.instances[1].is_mute = false;
    world.run(2);
    assert_eq!(world.steered_to(), Some(1));
}

#[test]
fn rules_that_stay_after_a_refusal_can_move_after_a_restart() {
    let mut world = World::filtering(2);
    let old = world.rules();
    world.placement.limit = Some(1);
    let more = "rules: [{destination: 198.18.1.7, action: drop}, {destination: 198.18.1.8, action: drop}]";
    world.apply(crate::world::application(more, 3600)).unwrap();
    world.run(5);
    world.restart_agent();
    world.placement.draining = Some(0);
    world.run(10);
    assert_eq!((world.steered_to(), world.rules()), (Some(1), old));
}

#[test]
fn rules_that_are_held_back_are_still_expected_after_a_restart() {
    let mut world = World::filtering(1);
    world.instances[0].is_silent = true;
    world.apply(application("rules: [{destination: 198.18.1.7, action: drop}]", 3600)).unwrap();
    world.run(3);
    let expected = world.expected.take();
    assert_ne!(expected, Some(world.rosters[&net(PREFIX)].rules));
    world.restart_agent();
    world.run(3);
    assert_eq!(world.expected, expected);
}

#[test]
fn an_unlikely_loss_is_worth_one_move() {
    let mut world = World::filtering(3);
    for from in [0, 1] {
        let outcome = Outcome::Unverified(ixward_audit::Cause::UnlikelyLoss(std::time::Duration::from_millis(10)));
        world.machine.hear(Event::Audited(net(PREFIX), vec![world.instances[from].id], outcome), world.now);
        world.run(10);
        assert_eq!(world.steered_to(), Some(1));
    }
}
