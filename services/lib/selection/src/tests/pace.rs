//! How often epochs run, and what they may cost.

use std::time::Duration;

use ixward_proto::routes::SelectionHello;

use super::world::{PERIOD, World, agent, cast, terms};
use crate::{
    Fault, PROTOCOL_VERSION,
    ballot::Ballot,
    load::Class,
    server::{AgentId, Terms},
};

const EMPTY: &Ballot = &Ballot { exports: Vec::new(), rankings: Vec::new() };

#[test]
fn the_stricter_terms_hold_even_across_new_links() {
    let eager = Terms::new(32, Duration::from_millis(100), 100).unwrap();
    for both in [[eager, terms(4)], [terms(4), eager]] {
        let mut world = World::new(both, &[Class(0); 2]);
        let start = world.servers[0].machine.now;
        for epoch in 0..3 {
            world.epoch(|call| cast(call, [(agent(0), EMPTY)]));
            assert_eq!(world.call.rankings, 4);
            assert!(world.servers.iter().all(|server| server.machine.now == start + epoch * PERIOD));
        }
    }
}

#[test]
fn a_costly_epoch_lasts_longer_than_the_period() {
    let mut world = World::new([terms(1); 2], &[Class(0); 2]);
    let slice = Duration::from_secs(20);
    world.servers.iter_mut().for_each(|server| server.machine.slice_time = slice);
    let start = world.servers[0].machine.now;
    let (_, summary) = world.epoch(|call| cast(call, [(agent(0), EMPTY)]));
    assert_eq!((summary.busy, summary.length), (slice, 4 * slice));
    world.epoch(|_| Vec::new());
    assert_eq!((world.servers[0].machine.now, world.call.length_ms), (start + 4 * slice, 80_000));
}

#[test]
fn terms_and_hellos_outside_the_limits_are_refused() {
    for (rankings, period, percent) in
        [(0, 30, 25), (33, 30, 25), (16, 0, 25), (16, 3601, 25), (16, 30, 0), (16, 30, 101)]
    {
        assert!(Terms::new(rankings, Duration::from_secs(period), percent).is_err());
    }
    let greet = |protocol_version, instance| AgentId::greeting(0, SelectionHello { protocol_version, instance });
    assert_eq!(greet(99, 0), Err(Fault::Version(99)));
    assert!(greet(PROTOCOL_VERSION, 1).is_ok() && greet(PROTOCOL_VERSION, 2).is_err());
}
