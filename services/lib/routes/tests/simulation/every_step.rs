//! A server or an agent is killed after each step of the protocol in turn.

use std::{collections::HashSet, time::Duration};

use ixward_directory::Side;
use ixward_proto::routes::{ExchangeRequest, announcement::Share, exchange_request::Kind};
use prost::Message;

use crate::{
    model::{Intent, Model, nlri},
    world::World,
};

const LATE: usize = 2;

#[derive(Clone, Copy, Debug)]
enum Victim {
    Server(Side),
    /// The server dies in the middle of the next batch, which only the other one delivers.
    ServerInBatch(Side),
    Agent(usize),
}

/// The servers have just paired, so every kind of step lies ahead: sessions begin, routes are shared again, announced,
/// narrowed and withdrawn, and a late joiner catches up.
fn poised() -> (World, Model) {
    let (mut world, mut model) = (World::new(3, 0), Model::default());
    (0..3).for_each(|index| model.announce(&mut world, 0, nlri(index), Intent::default()));
    model.announce(&mut world, 1, nlri(0), Intent::denying(&[LATE]));
    world.settle();
    model.crash_agent(&mut world, LATE);
    world.unpair();
    world.pair();
    (world, model)
}

/// Runs the story for `steps` steps, and says whether there were that many.
fn play(world: &mut World, model: &mut Model, mut steps: usize) -> bool {
    let scenes: [fn(&mut World, &mut Model); 4] = [
        |_, _| {},
        |world, model| {
            model.announce(world, 0, nlri(1), Intent::denying(&[1]));
            model.withdraw(world, 0, nlri(2));
            model.announce(world, 1, nlri(3), Intent { treated: Some(0), ..Intent::denying(&[LATE]) });
        },
        |world, _| world.reconnect(),
        |world, _| world.wait(Duration::from_secs(1)),
    ];
    scenes.into_iter().any(|scene| {
        scene(world, model);
        world.settle_while(|world| {
            model.assert_safe(world);
            steps -= 1;
            steps > 0
        });
        steps == 0
    })
}

/// A repeated oblivious transfer would repeat an output when a route is dispatched again, as every recovery does.
fn assert_nothing_used_twice(world: &World) {
    let mut seen = HashSet::new();
    let mut once = |what, bytes: &[u8]| assert!(seen.insert(bytes.to_vec()), "{what} was used twice");
    world.outputs.chunks(16).for_each(|output| once("an output", output));
    for (kind, bytes) in world.received.iter().flatten() {
        match *kind {
            "base OT" | "extension" => once(kind, &bytes[..32]),
            "request" => {
                let Some(Kind::Update(update)) = ExchangeRequest::decode(&bytes[..]).unwrap().kind else { continue };
                for announcement in update.announced {
                    match announcement.share.unwrap() {
                        Share::Seed(seed) => {
                            [seed, announcement.salt].iter().for_each(|bytes| once("a seed or key", bytes))
                        }
                        Share::Explicit(share) => once("a share", &share),
                    }
                }
            }
            _ => {}
        }
    }
}

fn kill_at_every_step(victim: Victim) {
    for steps in 1.. {
        let (mut world, mut model) = poised();
        if !play(&mut world, &mut model, steps) {
            assert!(steps > 60, "the story has only {steps} steps");
            return;
        }
        match victim {
            Victim::Server(side) => world.crash_server(side),
            Victim::ServerInBatch(side) => {
                world.run_plan(Side::BOTH.map(|each| each != side));
                world.crash_server(side);
            }
            Victim::Agent(member) => model.crash_agent(&mut world, member),
        }
        for _ in 0..2 {
            world.settle_while(|world| {
                model.assert_safe(world);
                true
            });
            world.reconnect();
        }
        world.heal();
        model.assert_converged(&world);
        assert_nothing_used_twice(&world);
        assert_eq!(world.violations, [], "{victim:?} after {steps} steps");
    }
}

#[test]
fn either_server() {
    Side::BOTH.into_iter().for_each(|side| kill_at_every_step(Victim::Server(side)));
}

#[test]
fn either_server_in_the_middle_of_a_batch() {
    Side::BOTH.into_iter().for_each(|side| kill_at_every_step(Victim::ServerInBatch(side)));
}

#[test]
fn an_announcer_or_a_late_joiner() {
    [0, LATE].into_iter().for_each(|member| kill_at_every_step(Victim::Agent(member)));
}
