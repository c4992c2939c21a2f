//! Steering with two agents on a port, and while things fail.

use ixward_directory::Side;
use rand::RngExt;

use super::*;
use crate::world::server_pair;

#[test]
fn of_two_agents_the_newest_good_roster_wins_whatever_came_last() {
    let mut scene = Scene::new(2);
    let second = scene.world.add_agent(VICTIM, 1);
    scene.world.heal();
    scene.steer(VICTIM, &roster(PROTECTED, 5, &[1]));
    for path_id in [0, 7] {
        scene.world.agents[second].announce(Nlri { path_id, ..nlri(PROTECTED) }, &route_of(VICTIM)).unwrap();
    }
    scene.world.settle();
    assert_eq!(scene.next_hops(PROTECTED), [filter(1); 2]);
    for (serial, expires, host) in [(4, NOW + 90, 1), (7, NOW, 1), (6, NOW + 90, 2)] {
        scene.steer(second, &Roster { expires, ..roster(PROTECTED, serial, &[2]) });
        assert_eq!(scene.next_hops(PROTECTED), [filter(host); 2]);
    }
    let steered = scene.world.agents[NEIGHBOUR].take_steered().unwrap();
    assert_eq!(steered.iter().map(|steered| steered.roster.serial).collect::<Vec<_>>(), [6]);
    scene.world.crash_agent(second);
    scene.world.settle();
    assert_eq!(scene.next_hops(PROTECTED), [filter(1)]);
}

#[test]
fn with_the_partner_down_steering_costs_no_route_and_still_expires() {
    let mut scene = Scene::new(2);
    scene.steer(VICTIM, &roster(PROTECTED, 1, &[1]));
    scene.world.crash_server(Side::B);
    scene.world.settle();
    scene.steer(VICTIM, &Roster { expires: NOW + 120, ..roster(PROTECTED, 2, &[2]) });
    assert_eq!(scene.next_hops(PROTECTED), [filter(1)]);
    scene.set_clocks(NOW + 60);
    assert_eq!(scene.next_hops(PROTECTED), [address(VICTIM)]);
    scene.world.heal();
    assert_eq!(scene.next_hops(PROTECTED), [filter(2)]);
}

#[test]
fn a_roster_on_a_lost_pair_does_not_outlive_its_removal() {
    let mut scene = Scene::with(2, 0, |listed| listed.pairs.push(server_pair(1)));
    scene.steer(VICTIM, &roster(PROTECTED, 1, &[1]));
    scene.world.crash_server(Side::B);
    scene.unsteer(VICTIM, PROTECTED);
    assert_eq!(scene.next_hops(PROTECTED), [address(VICTIM)]);
}

#[test]
fn however_changes_and_failures_interleave_the_route_stays_and_the_last_roster_wins() {
    for seed in 0..30 {
        let mut scene = Scene::with(3, seed, |listed| listed.pairs.extend((seed % 2 == 1).then(|| server_pair(1))));
        let mut last = None;
        for serial in 0..40 {
            let Scene { world, keys } = &mut scene;
            let (host, member) = (world.rng.random_range(1..4), world.rng.random_range(0..3));
            match world.rng.random_range(0..8) {
                0 => world.unpair(),
                1 => world.cut(member, Side::B),
                2 | 3 => world.reconnect(),
                4 => {
                    world.agents[VICTIM].unsteer(nlri(PROTECTED).prefix);
                    last = None;
                }
                _ => {
                    world.agents[VICTIM].steer(&roster(PROTECTED, serial, &[host]).sign(&keys[VICTIM]).unwrap());
                    last = Some(filter(host));
                }
            }
            for _ in 0..scene.world.rng.random_range(0..300) {
                scene.world.random_step();
                assert_eq!(scene.next_hops(PROTECTED).len(), 1, "seed {seed}, change {serial}");
            }
        }
        scene.world.heal();
        assert_eq!(scene.next_hops(PROTECTED), [last.unwrap_or(address(VICTIM))], "seed {seed}");
        let steered = scene.world.agents[NEIGHBOUR].take_steered().unwrap();
        assert_eq!(steered.len(), usize::from(last.is_some()), "seed {seed}");
    }
}
