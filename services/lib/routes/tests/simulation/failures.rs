//! Members get what they are due, through restarts, lost streams and a changing directory.

use std::time::Duration;

use ixward_directory::Side;
use ixward_routes::DEFAULT_STALE_TIME;
use rand::RngExt;

use crate::{
    model::{Intent, Model, held, nlri},
    world::{RESTART_GRACE, World},
};

const SECOND: Duration = Duration::from_secs(1);

/// Each member announces `routes` prefixes under random policies.
fn busy(members: usize, routes: usize, seed: u64) -> (World, Model) {
    let (mut world, mut model) = (World::new(members, seed), Model::default());
    for (member, index) in (0..members).flat_map(|member| (0..routes).map(move |index| (member, index))) {
        let intent = Intent::random(&mut world.rng, members);
        model.announce(&mut world, member, nlri(index), intent);
    }
    world.settle();
    model.assert_converged(&world);
    (world, model)
}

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
fn random_policies_match_the_plaintext_model_at_any_width() {
    for members in [1, 2, 7, 8, 9, 94, 128, 129, 256] {
        busy(members, 2, members as u64);
    }
}

#[test]
fn tables_converge_and_nothing_denied_opens_under_random_failures() {
    for seed in 0..60 {
        let (mut world, mut model) = busy(4, 2, seed);
        for _ in 0..1500 {
            let members = world.agents.len();
            let (member, route) = (world.rng.random_range(0..members), nlri(world.rng.random_range(0..4)));
            let side = Side::BOTH[world.rng.random_range(0..2)];
            match world.rng.random_range(0..1000) {
                0..30 => {
                    let intent = Intent::random(&mut world.rng, members);
                    model.announce(&mut world, member, route, intent);
                }
                30..45 => model.withdraw(&mut world, member, route),
                45..50 => world.cut(member, side),
                50 => world.crash_server(side),
                51 => model.crash_agent(&mut world, member),
                52 => {
                    let delivers = world.rng.random();
                    world.run_plan(delivers);
                    world.unpair();
                }
                53 if members < 7 => drop(world.add_member()),
                54..70 => world.update_directory(member),
                70..80 => world.pair(),
                80..180 => world.connect(member, side),
                180..200 => world.wait(SECOND / 4),
                _ => (0..4).for_each(|_| world.random_step()),
            }
            model.assert_safe(&world);
        }
        world.heal();
        model.assert_converged(&world);
        assert_eq!(world.violations, [], "seed {seed}");
    }
}

#[test]
fn restarting_servers_at_any_moment_takes_no_route_away() {
    for seed in 0..20 {
        let (mut world, model) = busy(4, 3, seed);
        for _ in 0..1500 {
            let (member, side) = (world.rng.random_range(0..4), Side::BOTH[world.rng.random_range(0..2)]);
            match world.rng.random_range(0..200) {
                0 => world.crash_server(side),
                1..5 => world.pair(),
                5..30 => world.connect(member, side),
                30 => world.wait(SECOND),
                _ => (0..4).for_each(|_| world.random_step()),
            }
            (0..4).for_each(|member| assert_eq!(held(&world, member), model.due(member), "seed {seed}"));
        }
        world.heal();
        model.assert_converged(&world);
    }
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
        world.wait(5 * SECOND);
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
