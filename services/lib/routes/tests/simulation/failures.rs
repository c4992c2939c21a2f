//! Each way of failing or changing, and what it does to members' routes.

use std::time::Duration;

use ixward_directory::Side;
use ixward_routes::DEFAULT_STALE_TIME;

use crate::{
    model::{Intent, Model, held, nlri},
    world::{RESTART_GRACE, World},
};

const SECOND: Duration = Duration::from_secs(1);

/// Member 0 announces prefixes 0 and 1 to the other two.
fn small() -> (World, Model) {
    let (mut world, mut model) = (World::new(3, 0), Model::default());
    (0..2).for_each(|index| model.announce(&mut world, 0, nlri(index), Intent::default()));
    world.settle();
    (world, model)
}

fn held_and_stale(world: &World, member: usize) -> (usize, usize) {
    let counts = world.agents[member].counts();
    (counts.held_routes, counts.stale_routes)
}

#[test]
fn stale_routes_last_for_the_stale_time() {
    let (mut world, _) = small();
    world.crash_server(Side::B);
    world.settle();
    world.wait(DEFAULT_STALE_TIME - SECOND);
    assert_eq!(held_and_stale(&world, 1), (2, 2));
    world.wait(SECOND);
    assert_eq!(held_and_stale(&world, 1), (0, 0));
}

#[test]
fn either_server_alone_withdraws_and_narrows() {
    for lost in Side::BOTH {
        let (mut world, mut model) = small();
        world.crash_server(lost);
        model.withdraw(&mut world, 0, nlri(0));
        world.settle();
        assert_eq!(held(&world, 1), model.due(1));
        model.announce(&mut world, 0, nlri(1), Intent::denying(&[1]));
        world.settle();
        assert_eq!(held_and_stale(&world, 1), (0, 0));
        world.heal();
        model.assert_converged(&world);
    }
}

#[test]
fn a_server_that_has_lost_its_table_still_withdraws() {
    let (mut world, mut model) = small();
    Side::BOTH.into_iter().for_each(|side| world.crash_server(side));
    model.withdraw(&mut world, 0, nlri(0));
    (0..3).for_each(|member| world.connect(member, Side::B));
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (1, 1));
}

#[test]
fn either_server_alone_withdraws_the_routes_of_a_member_that_is_gone() {
    for lost in Side::BOTH {
        let (mut world, mut model) = small();
        world.crash_server(lost);
        model.crash_agent(&mut world, 0);
        world.wait(RESTART_GRACE);
        world.settle();
        assert_eq!(held_and_stale(&world, 1), (0, 0));
    }
}

#[test]
fn routes_outlast_one_lost_stream_but_not_both() {
    let (mut world, _) = small();
    world.cut(0, Side::A);
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (2, 0));
    world.cut(0, Side::B);
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (0, 0));
}

#[test]
fn a_member_that_stays_with_one_server_loses_its_routes_after_the_stale_time() {
    let (mut world, _) = small();
    world.cut(0, Side::B);
    world.settle();
    world.wait(DEFAULT_STALE_TIME);
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (0, 0));
}

#[test]
fn routes_of_a_member_that_missed_a_double_restart_go_after_the_grace() {
    let (mut world, mut model) = small();
    Side::BOTH.into_iter().for_each(|side| world.crash_server(side));
    model.crash_agent(&mut world, 0);
    world.pair();
    for (member, side) in [(1, Side::A), (1, Side::B)] {
        world.connect(member, side);
    }
    world.settle();
    world.wait(RESTART_GRACE - SECOND);
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (2, 2));
    world.wait(SECOND);
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (0, 0));
}

#[test]
fn a_late_joiner_gets_a_table_of_many_batches() {
    let (mut world, mut model) = small();
    model.crash_agent(&mut world, 2);
    (0..6000).for_each(|index| model.announce(&mut world, index % 2, nlri(index), Intent::default()));
    world.settle();
    world.heal();
    model.assert_converged(&world);
}

#[test]
fn a_new_member_gets_a_route_only_once_its_announcer_has_shared_a_bit() {
    let (mut world, mut model) = small();
    let newcomer = world.add_member();
    Side::BOTH.into_iter().for_each(|side| world.connect(newcomer, side));
    model.announce(&mut world, newcomer, nlri(2), Intent::default());
    world.settle();
    assert!(world.agents[newcomer].is_synchronised());
    assert_eq!(held_and_stale(&world, newcomer), (0, 0));
    world.heal();
    model.assert_converged(&world);
}

#[test]
fn the_routes_of_a_member_that_leaves_the_directory_are_dropped() {
    let (mut world, mut model) = small();
    model.announce(&mut world, 2, nlri(2), Intent::default());
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (3, 0));
    world.remove_last_member();
    assert_eq!(held_and_stale(&world, 1), (2, 0));
}

#[test]
fn a_member_that_does_not_read_delays_no_other() {
    let (mut world, mut model) = small();
    world.stalled = vec![2];
    for index in 0..50 {
        model.announce(&mut world, 0, nlri(index), Intent::default());
        world.settle();
        assert_eq!(held(&world, 1), model.due(1));
    }
    world.stalled.clear();
    world.settle();
    model.assert_converged(&world);
}

#[test]
fn a_withdrawal_changes_nothing_for_a_member_that_never_had_the_route() {
    let (mut world, mut model) = small();
    model.announce(&mut world, 0, nlri(2), Intent::denying(&[1]));
    world.settle();
    world.agents.iter_mut().for_each(|agent| drop(agent.take_changed()));
    model.withdraw(&mut world, 0, nlri(2));
    world.settle();
    assert_eq!(world.agents[1].take_changed(), []);
    assert_eq!(world.agents[2].take_changed(), [nlri(2).prefix]);
}

#[test]
fn a_member_with_one_server_hears_withdrawals_and_keeps_what_is_only_shared_again() {
    for lost in Side::BOTH {
        let (mut world, mut model) = small();
        world.cut(1, lost);
        world.add_member();
        world.update_directory(0);
        world.settle();
        assert_eq!(held_and_stale(&world, 1), (2, 2));
        model.announce(&mut world, 0, nlri(0), Intent::denying(&[1]));
        world.settle();
        assert_eq!(held_and_stale(&world, 1), (1, 1));
    }
}

#[test]
fn a_short_outage_in_front_of_one_server_withdraws_nothing() {
    let (mut world, _) = small();
    world.unpair();
    (0..3).for_each(|member| world.cut(member, Side::A));
    world.pair();
    world.connect(1, Side::A);
    world.wait(5 * SECOND);
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (2, 2));
}

#[test]
fn a_crashed_proxy_that_carried_the_link_and_an_announcer_withdraws_nothing() {
    let (mut world, _) = small();
    world.unpair();
    world.cut(0, Side::A);
    world.wait(RESTART_GRACE - SECOND);
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (2, 2));
}

#[test]
fn a_member_that_left_just_before_the_link_failed_loses_its_routes() {
    let (mut world, _) = small();
    world.cut(0, Side::B);
    world.crash_server(Side::A);
    world.wait(RESTART_GRACE);
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (0, 0));
}

#[test]
fn a_member_that_is_cut_off_keeps_its_routes_out_for_the_grace() {
    let (mut world, _) = small();
    let (seat, now) = (world.seats[0], world.now);
    world.site().streams[0] = [None, None];
    world.site().servers.iter_mut().for_each(|server| server.cut_off(seat, now));
    world.wait(RESTART_GRACE - SECOND);
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (2, 0));
    world.wait(SECOND);
    world.settle();
    assert_eq!(held_and_stale(&world, 1), (0, 0));
}

#[test]
fn the_routes_of_a_revoked_key_are_dropped_before_the_servers_hear_of_it() {
    let (mut world, mut model) = small();
    let revoked = (*world.directory).clone().revoking([world.directory.members()[0].key].into_iter());
    world.agents[1].set_directory(revoked.into(), world.now);
    model.announce(&mut world, 0, nlri(2), Intent::default());
    world.settle();
    assert_eq!((held_and_stale(&world, 1), held_and_stale(&world, 2)), ((0, 0), (3, 0)));
}
