//! Members get what they are due, whatever the policies and whatever fails when.

use std::time::Duration;

use ixward_directory::Side;
use rand::RngExt;

use crate::{
    model::{Intent, Model, held, nlri},
    world::World,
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
                200..210 => world.carries = world.rng.random(),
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
