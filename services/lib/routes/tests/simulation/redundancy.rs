//! Several pairs of servers, and two agents on one port.

use std::time::Duration;

use ixward_directory::{PairId, Side};
use ixward_routes::{DEFAULT_STALE_TIME, agent::HAND_OVER, server::Request};
use rand::RngExt;

use crate::{
    model::{Intent, Model, held, nlri},
    world::{RESTART_GRACE, World, server_pair},
};

const SECOND: Duration = Duration::from_secs(1);

fn busy(pairs: PairId, routes: usize, seed: u64) -> (World, Model) {
    let mut world = World::with(3, seed, |roster| roster.pairs = (0..pairs).map(server_pair).collect());
    let mut model = Model::default();
    for index in 0..routes {
        let intent = if index % 4 == 0 { Intent::denying(&[2]) } else { Intent::default() };
        model.announce(&mut world, index % 2, nlri(index), intent);
    }
    world.settle();
    model.assert_converged(&world);
    (world, model)
}

fn assert_all_held(world: &World, model: &Model) {
    (0..3).for_each(|member| assert_eq!(held(world, member), model.due(member), "member {member}"));
}

fn settle_losing_nothing(world: &mut World, model: &Model) {
    world.settle_while(|world| {
        assert_all_held(world, model);
        true
    });
}

fn crash_pair(world: &mut World, pair: PairId) {
    world.on(pair, |world| Side::BOTH.into_iter().for_each(|side| world.crash_server(side)));
}

#[test]
fn losing_a_pair_withdraws_nothing_and_changes_still_flow() {
    for lost in 0..2 {
        let (mut world, mut model) = busy(2, 8, 0);
        crash_pair(&mut world, lost);
        settle_losing_nothing(&mut world, &model);
        model.withdraw(&mut world, 1, nlri(1));
        model.announce(&mut world, 0, nlri(2), Intent::denying(&[1]));
        model.announce(&mut world, 0, nlri(9), Intent::default());
        world.settle();
        world.wait(2 * DEFAULT_STALE_TIME);
        assert_all_held(&world, &model);
        assert!(world.agents.iter().all(|agent| agent.is_synchronised() && agent.counts().stale_routes == 0));
        world.reconnect();
        settle_losing_nothing(&mut world, &model);
    }
}

#[test]
fn a_route_withdrawn_between_two_losses_does_not_come_back() {
    let (mut world, mut model) = busy(2, 8, 0);
    crash_pair(&mut world, 0);
    model.withdraw(&mut world, 1, nlri(1));
    world.settle();
    crash_pair(&mut world, 1);
    assert_all_held(&world, &model);
    assert!(!world.agents[2].is_synchronised());
}

#[test]
fn more_pairs_share_the_prefixes_and_any_one_may_fail() {
    let (mut world, model) = busy(4, 400, 0);
    for site in world.sites.values() {
        assert!((150..250).contains(&site.servers[0].table().unwrap().total_routes()));
    }
    crash_pair(&mut world, 2);
    world.wait(2 * DEFAULT_STALE_TIME);
    assert_all_held(&world, &model);
    assert!(world.agents[2].is_synchronised());
    crash_pair(&mut world, 0);
    assert_all_held(&world, &model);
    assert!(!world.agents[2].is_synchronised());
    assert!((20..100).contains(&world.agents[2].counts().stale_routes), "only those whose two pairs are both down");
}

#[test]
fn changing_the_pairs_loses_no_route_whoever_hears_first() {
    let layouts: [&[PairId]; 6] = [&[0, 1], &[0, 1, 2, 3, 4], &[0, 1, 2, 3], &[0, 1], &[2, 3], &[3]];
    for order in [[0, 1, 2], [2, 1, 0]] {
        let (mut world, model) = busy(1, 40, 0);
        for layout in layouts {
            let gone: Vec<_> = world.sites.keys().copied().filter(|pair| !layout.contains(pair)).collect();
            gone.into_iter().for_each(|pair| crash_pair(&mut world, pair));
            world.amend(|roster| {
                let kept = |id: &PairId| roster.pairs.iter().find(|pair| pair.id == *id).cloned();
                roster.pairs = layout.iter().map(|id| kept(id).unwrap_or_else(|| server_pair(*id))).collect();
            });
            for member in order {
                world.update_directory(member);
                world.on_every_pair(|world| {
                    world.pair();
                    Side::BOTH.into_iter().for_each(|side| world.connect(member, side));
                });
                settle_losing_nothing(&mut world, &model);
                world.wait(10 * SECOND);
            }
            for pause in [SECOND, HAND_OVER, SECOND] {
                settle_losing_nothing(&mut world, &model);
                world.wait(pause);
            }
            model.assert_converged(&world);
        }
    }
}

#[test]
fn prefixes_stay_where_they_were_until_the_new_pairs_work() {
    let (mut world, model) = busy(2, 40, 0);
    world.amend(|roster| roster.pairs.extend((2..6).map(server_pair)));
    (0..3).for_each(|member| world.update_directory(member));
    for _ in 0..3 {
        world.wait(10 * HAND_OVER);
        settle_losing_nothing(&mut world, &model);
    }
    assert!(world.agents[0].is_synchronised());
}

#[test]
fn tables_converge_under_random_failures_of_any_pair() {
    for seed in 0..24 {
        let pairs = 2 + seed as u32 % 2;
        let (mut world, mut model) = busy(pairs, 6, seed);
        for _ in 0..1500 {
            let (member, route) = (world.rng.random_range(0..3), nlri(world.rng.random_range(0..6)));
            let side = Side::BOTH[world.rng.random_range(0..2)];
            world.focus = world.rng.random_range(0..pairs);
            match world.rng.random_range(0..1000) {
                0..30 => {
                    let intent = Intent::random(&mut world.rng, 3);
                    model.announce(&mut world, member, route, intent);
                }
                30..45 => model.withdraw(&mut world, member, route),
                45..55 => world.cut(member, side),
                55..57 => world.crash_server(side),
                57 => model.crash_agent(&mut world, member),
                58..80 => world.pair(),
                80..180 => world.connect(member, side),
                180..200 => world.wait(SECOND / 4),
                _ => (0..8).for_each(|_| world.random_step()),
            }
            model.assert_safe(&world);
        }
        world.heal();
        model.assert_converged(&world);
    }
}

#[test]
fn either_of_a_ports_two_agents_may_fail() {
    for survivor in 0..2 {
        let (mut world, model) = busy(1, 8, 0);
        let twins = [0, world.add_agent(0, 1)];
        let routes = world.agents[0].announcements(std::ops::Bound::Unbounded);
        for (nlri, attributes) in routes.map(|route| (route.nlri, route.attributes.clone())).collect::<Vec<_>>() {
            world.agents[twins[1]].announce(nlri, &attributes).unwrap();
        }
        world.heal();
        assert_eq!(held(&world, twins[1]), model.due(0));
        assert_eq!(world.agents[1].counts().held_routes, model.due(1).len());
        world.crash_agent(twins[1 - survivor]);
        world.settle();
        world.wait(2 * DEFAULT_STALE_TIME);
        world.settle();
        assert_eq!([twins[survivor], 1].map(|agent| held(&world, agent)), [model.due(0), model.due(1)]);
        assert_eq!(world.troubles, []);
    }
}

fn leave(world: &mut World, member: usize) {
    let (seat, now) = (world.seats[member], world.now);
    world.on_every_pair(|world| {
        world.site().streams[member] = [None, None];
        world.site().servers.iter_mut().for_each(|server| server.receive(seat, Request::Leave, now).unwrap());
    });
    world.agents[member] = world.new_agent(member, true);
}

#[test]
fn an_agent_that_restarts_keeps_its_routes_out_until_its_router_is_complete() {
    let (mut world, mut model) = busy(1, 4, 0);
    leave(&mut world, 1);
    world.wait(RESTART_GRACE - SECOND);
    world.heal();
    world.wait(2 * RESTART_GRACE);
    world.settle();
    assert_all_held(&world, &model);
    model.announce(&mut world, 1, nlri(1), Intent::default());
    world.settle();
    assert_all_held(&world, &model);
    model.withdraw(&mut world, 1, nlri(3));
    world.agents[1].router_is_complete();
    world.settle();
    model.assert_converged(&world);
}

#[test]
fn a_restarting_agents_routes_outlast_a_lost_link_between_the_servers() {
    let (mut world, model) = busy(1, 4, 0);
    leave(&mut world, 1);
    world.settle();
    world.unpair();
    for (pause, due) in [(RESTART_GRACE - SECOND, 3), (SECOND, 1)] {
        world.wait(pause);
        world.settle();
        assert_eq!((held(&world, 2).len(), model.due(2).len()), (due, 3));
    }
}

#[test]
fn an_agent_that_restarts_before_the_new_pairs_work_loses_no_route() {
    let (mut world, mut model) = busy(2, 80, 0);
    world.amend(|roster| roster.pairs.extend((2..6).map(server_pair)));
    (0..3).for_each(|member| world.update_directory(member));
    leave(&mut world, 1);
    (1..80).step_by(2).for_each(|index| model.announce(&mut world, 1, nlri(index), Intent::default()));
    world.agents[1].router_is_complete();
    for (pair, side) in [0, 1].into_iter().flat_map(|pair| Side::BOTH.map(|side| (pair, side))) {
        world.on(pair, |world| world.connect(1, side));
    }
    for _ in 0..3 {
        world.settle_while(|world| held(world, 2).len() == model.due(2).len());
        assert_eq!(held(&world, 2).len(), model.due(2).len());
        world.wait(RESTART_GRACE);
    }
    assert_all_held(&world, &model);
    assert!(world.agents[1].is_synchronised());
}
