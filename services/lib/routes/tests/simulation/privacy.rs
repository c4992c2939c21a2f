//! What one server receives says nothing of the policy: from agents, from the other server, and in the circuit.

use std::collections::HashSet;

use ixward_directory::Side;
use ixward_proto::routes::{Batch, Dispatch, dispatch::Content, exchange_response::Kind};
use ixward_routes::{seal::RouteKey, share::Share};
use prost::Message;

use crate::{
    model::{Intent, Model, ORIGIN_ASN, TAG, held, nlri},
    world::{ROUTE_SERVER_ASN, World, asn},
};

const MEMBERS: usize = 24;
const ROUTES: usize = 2000;

/// Announces, replaces and withdraws under one policy, with a server restart and a late joiner.
fn run(intent: &Intent, seed: u64) -> World {
    let (mut world, mut model) = (World::new(MEMBERS, seed), Model::default());
    model.crash_agent(&mut world, MEMBERS - 1);
    for routes in [ROUTES + 100, 300] {
        (0..routes).for_each(|index| model.announce(&mut world, index % 2, nlri(index), intent.clone()));
        world.settle();
    }
    (ROUTES..ROUTES + 100).for_each(|index| model.withdraw(&mut world, index % 2, nlri(index)));
    world.heal();
    world.crash_server(Side::B);
    world.heal();
    model.assert_converged(&world);
    world
}

/// Everybody gets everything; and one member alone does, with prepends and NO_EXPORT.
fn opposite_runs() -> [World; 2] {
    let worlds = [run(&Intent::default(), 1), run(&Intent { closed: true, listed: vec![5], treated: Some(5) }, 2)];
    assert_eq!(worlds.each_ref().map(|world| held(world, 7).len()), [ROUTES, 0]);
    worlds
}

/// Whether each bit position is set half of the time, within five standard deviations, and all byte values are
/// equally likely, by a chi-squared test at about p = 0.000001.
fn looks_uniform(samples: &[&[u8]]) -> bool {
    let count = samples.len() as f64;
    assert!(count >= 1000.0, "too few samples to judge");
    let balanced = (0..samples[0].len() * 8).all(|bit| {
        let ones = samples.iter().filter(|sample| sample[bit / 8] >> (bit % 8) & 1 == 1).count();
        (ones as f64 - count / 2.0).abs() < 2.5 * count.sqrt()
    });
    let mut frequencies = [0.0; 256];
    samples.concat().into_iter().for_each(|byte| frequencies[usize::from(byte)] += 1.0);
    let expected = frequencies.iter().sum::<f64>() / 256.0;
    balanced && frequencies.iter().map(|seen| (seen - expected).powi(2) / expected).sum::<f64>() < 378.0
}

fn shares(world: &World, side: Side) -> Vec<Box<[u8]>> {
    let table = world.sites[&0].servers[side.index()].table().unwrap();
    table.range(..).map(|(_, entry)| Share::into_bytes(entry.route.share.clone())).collect()
}

fn xor(a: &[u8], b: &[u8]) -> Vec<u8> {
    a.iter().zip(b).map(|(a, b)| a ^ b).collect()
}

#[test]
fn counts_and_lengths_are_the_same_under_opposite_policies() {
    let worlds = opposite_runs();
    for side in Side::BOTH {
        let [open, closed] = worlds.each_ref().map(|world| {
            world.received[side.index()].iter().map(|(kind, bytes)| (*kind, bytes.len())).collect::<Vec<_>>()
        });
        assert_eq!(open.iter().map(|(kind, _)| kind).collect::<HashSet<_>>().len(), 6);
        assert_eq!(open, closed);
    }
}

#[test]
fn shares_and_circuit_messages_are_uniform() {
    for world in opposite_runs() {
        for side in Side::BOTH {
            let shares = shares(&world, side);
            assert_eq!(shares.iter().collect::<HashSet<_>>().len(), ROUTES, "a share was used twice");
            assert!(looks_uniform(&shares.iter().map(|share| &share[..]).collect::<Vec<_>>()));
            for wanted in ["extension", "corrections"] {
                let messages = world.received[side.index()].iter().filter(|(kind, _)| *kind == wanted);
                let blocks: Vec<_> = messages.flat_map(|(_, bytes)| bytes.chunks(8)).take(20_000).collect();
                assert!(looks_uniform(&blocks), "{wanted} at {side}");
            }
        }
        let [a, b] = Side::BOTH.map(|side| shares(&world, side));
        let joined: Vec<_> = a.iter().zip(&b).map(|(a, b)| xor(a, b)).collect();
        assert!(!looks_uniform(&joined.iter().map(|clear| &clear[..]).collect::<Vec<_>>()), "the test sees nothing");
    }
}

#[test]
fn no_as_path_or_community_appears() {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>();
    let of_route = [words(&[asn(0), 4_233_445_566]), words(&[4_233_445_566, ORIGIN_ASN]), words(&[TAG.0, TAG.1])];
    let of_policy = [1, 102, 65281].map(|function| words(&[ROUTE_SERVER_ASN, function, asn(5)]));
    let contains = |bytes: &[u8], secret: &[u8]| bytes.windows(secret.len()).any(|window| window == secret);
    let [_, world] = opposite_runs();
    let announced = world.agents[0].announcements(std::ops::Bound::Unbounded).next().unwrap().attributes;
    for secret in of_route.iter().chain(&of_policy) {
        assert!(contains(announced.as_bytes(), secret), "the test looks for the wrong bytes");
        assert!(!world.received.iter().flatten().any(|(_, bytes)| contains(bytes, secret)));
    }
}

fn half(world: &mut World, member: usize, side: Side) -> Dispatch {
    match world.stream(member, side).down[0].kind.clone() {
        Some(Kind::Dispatch(half)) => half,
        _ => panic!("no dispatch is queued"),
    }
}

/// The oblivious transfers that the server holds are the subject of the MPC library's own privacy tests.
#[test]
fn a_denied_member_with_one_servers_shares_and_outputs_cannot_open_the_route() {
    let (denied, allowed) = (1, 2);
    for accomplice in Side::BOTH {
        let (mut world, mut model) = (World::new(MEMBERS, 3), Model::default());
        (world.stalled, world.carries) = ((0..MEMBERS).collect(), false);
        model.announce(&mut world, 0, nlri(0), Intent::denying(&[denied]));
        world.settle();
        let envelope = Side::BOTH.into_iter().find_map(|side| match half(&mut world, denied, side).content {
            Some(Content::Batch(batch)) => Batch::decode(batch).unwrap().routes.pop(),
            _ => None,
        });
        let envelope = envelope.unwrap();
        let (binding, sealed) = envelope.split_first_chunk().unwrap();

        // The key share, the server's output for every member, and every block of the member's request.
        let mut known: Vec<_> = (0..MEMBERS).map(|member| half(&mut world, member, accomplice).keys.to_vec()).collect();
        known.extend([vec![0; 16], shares(&world, accomplice)[0][..16].to_vec()]);
        let request = world.received[accomplice.index()].iter().rfind(|(kind, _)| *kind == "request").unwrap();
        known.extend(request.1.windows(16).map(<[u8]>::to_vec));
        let mut can_open = |member| {
            let other_half = half(&mut world, member, accomplice.other()).keys;
            let mut guesses = known.iter().flat_map(|first| known.iter().map(|second| xor(first, second)));
            guesses.any(|guess| {
                let key = |with: &[u8]| RouteKey::from_shares(guess.as_array().unwrap(), with.as_array().unwrap());
                key(&other_half).open(binding, sealed).or(key(&[0; 16]).open(binding, sealed)).is_some()
            })
        };
        assert!(!can_open(denied));
        assert!(can_open(allowed), "the search finds nothing");
    }
}
