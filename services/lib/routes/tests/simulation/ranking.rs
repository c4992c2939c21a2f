//! An agent's order of routes, against the decision process done step by step.

use ixward_bgp::{Attributes, Nlri, Origin};
use ixward_directory::Side;
use ixward_routes::agent::Route;
use rand::RngExt;

use crate::{
    model::nlri,
    world::{World, address},
};

fn keep_least<K: Ord>(routes: &mut Vec<Route>, key: impl Fn(&Route) -> K) {
    let least = routes.iter().map(&key).min().unwrap();
    routes.retain(|route| key(route) == least);
}

/// RFC 4271 9.1.2.2.
fn best(mut routes: Vec<Route>) -> Route {
    keep_least(&mut routes, |route| route.attributes.as_path().length());
    keep_least(&mut routes, |route| route.attributes.origin());
    let rivals = routes.clone();
    routes.retain(|Route { attributes: own, .. }| {
        !rivals.iter().any(|Route { attributes: rival, .. }| {
            rival.as_path().first() == own.as_path().first() && rival.med().unwrap_or(0) < own.med().unwrap_or(0)
        })
    });
    keep_least(&mut routes, |route| (address(route.announcer as usize), route.path_id));
    routes.remove(0)
}

#[test]
fn each_place_goes_to_the_best_of_the_rest() {
    let mut world = World::new(6, 0);
    for (index, member, path_id) in (0..3000).map(|n| (n / 10, 1 + n % 5, n as u32 % 2)) {
        let rng = &mut world.rng;
        let path = vec![64500 + rng.random_range(0..3); 1 + usize::from(rng.random_ratio(1, 5))];
        let origin = if rng.random_ratio(1, 5) { Origin::Incomplete } else { Origin::Igp };
        let route = Attributes::new(origin, &path, address(member));
        let route = if rng.random() { route.with_med(rng.random_range(0..3)) } else { route };
        world.agents[member].announce(Nlri { path_id, ..nlri(index) }, &route).unwrap();
    }
    world.settle();
    for index in 0..300 {
        let ranked = world.agents[0].routes(&nlri(index).prefix);
        assert_eq!(ranked.len(), 10);
        (0..10).for_each(|place| assert_eq!(ranked[place], best(ranked[place..].to_vec())));
    }
}

#[test]
fn a_stale_route_stands_below_any_fresh_one() {
    let mut world = World::new(3, 0);
    for member in [1, 2] {
        let route = Attributes::new(Origin::Igp, &vec![64500; member], address(member));
        world.agents[member].announce(nlri(0), &route).unwrap();
    }
    world.settle();
    world.crash_server(Side::A);
    world.pair();
    [0, 2].into_iter().for_each(|member| world.connect(member, Side::A));
    world.settle();
    let order = |world: &World| -> Vec<_> {
        world.agents[0].routes(&nlri(0).prefix).iter().map(|route| (route.announcer, route.stale)).collect()
    };
    assert_eq!(order(&world), [(2, false), (1, true)]);
    world.heal();
    assert_eq!(order(&world), [(1, false), (2, false)]);
}
