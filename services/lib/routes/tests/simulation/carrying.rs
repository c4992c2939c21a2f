//! A small batch reaches each member through one server, which can neither read nor misuse the other's half.

use ixward_directory::Side;
use ixward_proto::routes::{Dispatch, ExchangeResponse, exchange_request, exchange_response::Kind};
use ixward_routes::agent::Trouble;

use crate::{
    model::{Intent, Model, held, nlri},
    site::Stream,
    world::World,
};

/// Server B carries for member 1, which has yet to read two dispatches of member 0's routes.
fn two_waiting() -> (World, Model) {
    let (mut world, mut model) = (World::new(3, 0), Model::default());
    world.stalled = vec![1];
    for route in 0..2 {
        model.announce(&mut world, 0, nlri(route), Intent::default());
        world.settle();
    }
    (world, model)
}

fn dispatch(message: &mut ExchangeResponse) -> &mut Dispatch {
    let Some(Kind::Dispatch(half)) = &mut message.kind else { panic!("no dispatch is queued") };
    half
}

#[test]
fn a_member_gets_one_message_for_each_small_batch() {
    let (mut world, model) = two_waiting();
    assert_eq!(Side::BOTH.map(|side| world.stream(1, side).down.len()), [0, 2]);
    world.stalled.clear();
    world.settle();
    model.assert_converged(&world);
}

#[test]
fn the_carrier_is_never_given_the_other_servers_output() {
    let (world, _) = two_waiting();
    let received = world.received.iter().flatten().filter(|(kind, _)| *kind == "halves");
    let halves: Vec<u8> = received.flat_map(|(_, bytes)| bytes.clone()).collect();
    assert!(!halves.is_empty() && world.outputs.len() >= 2 * 2 * 3 * 16);
    assert!(!world.outputs.chunks(16).any(|output| halves.windows(16).any(|window| window == output)));
}

#[test]
fn a_carrier_that_alters_skips_reorders_or_repeats_is_found_out() {
    type Spoil = fn(&mut Stream);
    let cases: [(Spoil, usize); 4] = [
        (|to| dispatch(&mut to.down[0]).sealed_half.truncate(60), 0),
        (|to| drop(to.down.pop_front()), 0),
        (|to| to.down.swap(0, 1), 0),
        (|to| to.down[1] = to.down[0].clone(), 1),
    ];
    for (spoil, routes) in cases {
        let (mut world, model) = two_waiting();
        spoil(world.stream(1, Side::B));
        world.stalled.clear();
        world.settle();
        assert!(matches!(world.troubles[..], [(1, Trouble::Mismatch(_))]), "{:?}", world.troubles);
        assert_eq!(held(&world, 1).len(), routes);
        world.wait(std::time::Duration::from_secs(5));
        world.heal();
        model.assert_converged(&world);
    }
}

#[test]
fn a_withdrawal_from_the_other_server_waits_for_the_carried_route() {
    let (mut world, mut model) = two_waiting();
    model.crash_agent(&mut world, 0);
    world.settle();
    let delayed = std::mem::take(&mut world.stream(1, Side::B).down);
    world.stalled.clear();
    world.settle();
    // Only server A's word is left to withdraw the routes.
    world.stream(1, Side::B).down.extend(delayed.into_iter().take(2));
    world.settle();
    assert_eq!((held(&world, 1).len(), world.agents[1].counts().sessions), (0, 1));
}

#[test]
fn a_withdrawal_that_only_some_were_carried_reaches_the_rest_when_the_link_breaks() {
    for (announcer, other, dying) in [(0, 1, Side::B), (1, 0, Side::A)] {
        let (mut world, mut model) = (World::new(3, 0), Model::default());
        model.announce(&mut world, announcer, nlri(0), Intent::default());
        world.settle();
        world.stalled = vec![other];
        model.withdraw(&mut world, announcer, nlri(0));
        world.settle();
        // The announcer has had its acknowledgement, and the other member's dispatch is lost.
        world.crash_server(dying);
        world.stalled.clear();
        world.settle();
        assert_eq!(held(&world, other).len(), 0);
    }
}

#[test]
fn an_agent_that_gives_no_key_gets_a_half_from_each_server() {
    let (mut world, mut model) = (World::new(3, 0), Model::default());
    world.cut(1, Side::A);
    world.reconnect();
    world.settle_while(|world| world.agents[1].counts().sessions == 1);
    for side in Side::BOTH {
        let Some(exchange_request::Kind::Begin(begin)) = &mut world.stream(1, side).up[0].kind else { panic!() };
        begin.half_key.clear();
    }
    world.heal();
    world.stalled = vec![1];
    model.announce(&mut world, 0, nlri(0), Intent::default());
    world.settle();
    assert_eq!(Side::BOTH.map(|side| world.stream(1, side).down.len()), [1, 1]);
    world.stalled.clear();
    world.settle();
    model.assert_converged(&world);
}
