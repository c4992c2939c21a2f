//! One member's bad input is named, and harms nobody else.

use bytes::Bytes;
use ixward_bgp::{Attributes, Nlri, Origin};
use ixward_directory::Side;
use ixward_proto::routes::{
    Begin, ExchangeRequest, Retraction, Update, announcement::Share, dispatch::Content, exchange_request::Kind,
    exchange_response,
};
use ixward_routes::{
    agent::{Refusal, Trouble},
    limits::{MAX_ANNOUNCED, MAX_PATHS, MAX_WITHDRAWN, WINDOW},
    seal::Forgery,
    server::Request,
};
use prost::Message;
use rand::RngExt;

use crate::{
    model::{Intent, Model, held, nlri},
    world::{World, address},
};

/// Member 0's route has reached everyone, and member 2's update is about to reach the servers.
fn poised(seed: u64) -> (World, Model) {
    let (mut world, mut model) = (World::new(3, seed), Model::default());
    model.announce(&mut world, 0, nlri(0), Intent::default());
    world.settle();
    model.announce(&mut world, 2, nlri(2), Intent::default());
    assert!(world.poll(2));
    (world, model)
}

fn update(world: &mut World, side: Side) -> &mut Update {
    match &mut world.stream(2, side).up[0].kind {
        Some(Kind::Update(update)) => update,
        _ => panic!("no update is queued"),
    }
}

/// Members 0 and 1 keep their first session and their routes, and can still exchange more.
fn assert_unharmed(world: &mut World, model: &mut Model) {
    world.settle();
    model.announce(world, 0, nlri(1), Intent::default());
    world.settle();
    let table = held(world, 1);
    assert!(table.contains_key(&(nlri(0), 0)) && table.contains_key(&(nlri(1), 0)));
    assert!(world.agents[..2].iter().all(|agent| agent.counts().sessions == 1 && agent.is_synchronised()));
    model.assert_safe(world);
}

#[test]
fn a_malformed_update_is_refused_by_name() {
    type Spoil = fn(&mut Update);
    let cases: [(Spoil, &str); 14] = [
        (|update| (update.directory_version, update.width) = (9, 8192), "8192 positions"),
        (|update| update.announced[0].share = None, "the share for 100.64.0.2/32"),
        (|update| update.announced[0].share = Some(Share::Seed(vec![0; 15].into())), "neither a 16-byte seed"),
        (|update| update.announced[0].share = Some(Share::Explicit(vec![0; 18].into())), "the 19 bytes"),
        (|update| update.announced[0].salt = Bytes::new(), "the salt for"),
        (|update| update.announced[0].sealed.truncate(100), "100 bytes, which is not a size class"),
        (|update| update.announced[0].prefix = vec![8, 100, 64, 0, 2].into(), "no valid prefix"),
        (|update| update.announced = vec![update.announced[0].clone(); MAX_ANNOUNCED + 1], "this one has 257"),
        (|update| update.withdrawn = vec![0; 17].into(), "17 bytes"),
        (|update| update.width = 4, "4 positions cannot come from directory version 1"),
        (|update| update.announced[0].kind = 7, "the unknown kind 7"),
        (|update| update.classic_width = 3, "the 19 bytes"),
        (|update| update.classic_width = 9000, "9000 columns"),
        (|update| update.sequence = 9, "update 9 came where update 2 was due"),
    ];
    for ((spoil, cause), side) in cases.into_iter().flat_map(|case| Side::BOTH.map(|side| (case, side))) {
        let (mut world, mut model) = poised(0);
        spoil(update(&mut world, side));
        assert_unharmed(&mut world, &mut model);
        let [(2, violation)] = &world.violations[..] else { panic!("{cause}: {:?}", world.violations) };
        assert!(violation.to_string().contains(cause), "{violation}");
        assert!(!held(&world, 1).contains_key(&(nlri(2), 2)));
    }
}

#[test]
fn different_updates_for_the_two_servers_end_only_that_session() {
    let (mut world, mut model) = poised(0);
    update(&mut world, Side::B).announced[0].origin_asn += 1;
    assert_unharmed(&mut world, &mut model);
    assert_eq!(world.troubles, [(2, Trouble::UpdatesDiffer)]);
}

#[test]
fn receivers_drop_a_route_that_was_declared_as_another() {
    let (mut world, mut model) = poised(0);
    for side in Side::BOTH {
        update(&mut world, side).announced[0].prefix = vec![32, 100, 64, 0, 3].into();
    }
    assert_unharmed(&mut world, &mut model);
    let forgery = Trouble::Forgery(Forgery::NotAsDeclared(nlri(2).prefix));
    assert_eq!(world.troubles, [(0, forgery.clone()), (1, forgery)]);
    assert!(!held(&world, 1).contains_key(&(nlri(2), 2)));
}

#[test]
fn a_member_can_neither_withdraw_nor_announce_another_members_route() {
    let (mut world, mut model) = poised(0);
    let stolen = Side::BOTH.map(|side| update(&mut world, side).announced[0].clone());
    world.settle();
    let withdrawn = stolen[0].salt.clone();
    for (side, announcement) in Side::BOTH.into_iter().zip(stolen) {
        let (announced, salts) = (vec![announcement], withdrawn.clone());
        let update = Update { sequence: 2, directory_version: 1, width: 3, announced, ..Update::default() };
        let kinds = [Kind::Retraction(Retraction { salts }), Kind::Update(update)];
        world.stream(1, side).up.extend(kinds.map(|kind| ExchangeRequest { kind: Some(kind) }));
    }
    world.settle();
    assert_eq!((world.agents[0].counts().forgeries, held(&world, 0)), (1, model.due(0)));
    assert_unharmed(&mut world, &mut model);
}

#[test]
fn updates_for_one_server_alone_fill_only_a_window() {
    let (mut world, mut model) = poised(0);
    let first = update(&mut world, Side::B).clone();
    world.stream(2, Side::A).up.clear();
    let more = (1..=WINDOW as u64).map(|later| Update { sequence: first.sequence + later, ..first.clone() });
    world.stream(2, Side::B).up.extend(more.map(|update| ExchangeRequest { kind: Some(Kind::Update(update)) }));
    assert_unharmed(&mut world, &mut model);
    assert!(world.violations[0].1.to_string().contains("without an acknowledgement"));
}

#[test]
fn a_session_id_that_is_used_again_and_again_confuses_nothing() {
    for seed in 0..30 {
        let (mut world, mut model) = poised(seed);
        let ixward_routes::agent::Link::Paired(epoch) = world.agents[2].link(0, Side::A).clone() else { panic!() };
        let updates = Side::BOTH.map(|side| Update { sequence: 1, ..update(&mut world, side).clone() });
        world.stalled = vec![2];
        for _ in 0..300 {
            let side = Side::BOTH[world.rng.random_range(0..2)];
            let begin = Kind::Begin(Begin {
                session: world.rng.random_range(0..2),
                epoch: epoch.clone(),
                half_key: vec![7; 16].into(),
            });
            world.connect(2, side);
            let kinds = [begin, Kind::Update(updates[side.index()].clone())];
            world.stream(2, side).up.extend(kinds.map(|kind| ExchangeRequest { kind: Some(kind) }));
            (0..world.rng.random_range(0..120)).for_each(|_| world.random_step());
        }
        assert_unharmed(&mut world, &mut model);
    }
}

#[test]
fn mutated_requests_harm_nobody_else() {
    for seed in 0..300 {
        let (mut world, mut model) = poised(seed);
        let (offset, value, both): (usize, u8, bool) =
            (world.rng.random_range(0..200), world.rng.random(), world.rng.random());
        for side in Side::BOTH.into_iter().take(1 + usize::from(both)) {
            let request = &mut world.stream(2, side).up[0];
            let mut bytes = request.encode_to_vec();
            bytes.iter_mut().skip(offset).take(1).for_each(|byte| *byte = value);
            *request = ExchangeRequest::decode(&bytes[..]).unwrap_or_default();
        }
        world.settle();
        // A member that garbles its own treatment bits gets what it asked for.
        model.crash_agent(&mut world, 2);
        assert_unharmed(&mut world, &mut model);
    }
}

#[test]
fn an_agent_uses_nothing_from_a_batch_that_one_server_altered() {
    for carries in [false, true] {
        let (mut world, _) = poised(0);
        (world.stalled, world.carries) = (vec![1], carries);
        world.settle();
        for message in world.site().streams[1].iter_mut().flatten().flat_map(|stream| &mut stream.down) {
            if let Some(exchange_response::Kind::Dispatch(half)) = &mut message.kind
                && let Some(Content::Batch(batch)) = &mut half.content
            {
                *batch = [&batch[..], &[0x0a, 0]].concat().into();
            }
        }
        world.stalled.clear();
        world.settle();
        assert!(matches!(world.troubles[..], [(1, Trouble::Mismatch(_))]));
        assert!(!held(&world, 1).contains_key(&(nlri(2), 2)));
    }
}

#[test]
fn an_agent_refuses_what_its_receivers_would_drop() {
    let mut world = World::new(2, 0);
    let route = Attributes::new(Origin::Igp, &[64512], address(0));
    let mut announce = |nlri| world.agents[0].announce(nlri, &route);
    let paths: Vec<_> = (0..=MAX_PATHS as u32).map(|path_id| announce(Nlri { path_id, ..nlri(0) })).collect();
    assert_eq!(paths[MAX_PATHS - 1..], [Ok(()), Err(Refusal::TooManyPaths)]);
    assert_eq!(announce(Nlri { prefix: "2001:db8::/32".parse().unwrap(), path_id: 0 }), Err(Refusal::NextHopFamily));
    world.settle();
    assert_eq!(held(&world, 1).len(), MAX_PATHS);
}

#[test]
fn a_flood_of_retractions_travels_in_small_notes_and_in_no_telling_order() {
    let (mut world, mut model) = poised(0);
    world.settle();
    world.stalled = vec![1];
    let salts: Bytes = (0..MAX_WITHDRAWN as u128).flat_map(u128::to_be_bytes).collect();
    for _ in 0..40 {
        let flood = ExchangeRequest { kind: Some(Kind::Retraction(Retraction { salts: salts.clone() })) };
        let (seat, request, now) = (world.seats[2], Request::check(flood, 2, &world.directory).unwrap(), world.now);
        world.site().servers[1].receive(seat, request, now).unwrap();
    }
    world.settle();
    let notes = world.received.iter().flatten().filter(|(kind, _)| ["plan", "report"].contains(kind));
    assert!(notes.map(|(_, note)| note.len()).max().unwrap() < 512 << 10);
    let withdrawals = world.stream(1, Side::A).down.iter().map(|message| match &message.kind {
        Some(exchange_response::Kind::Withdrawal(withdrawal)) => withdrawal.handles.as_chunks::<16>().0,
        _ => &[],
    });
    assert_eq!(withdrawals.inspect(|handles| assert!(handles.is_sorted())).flatten().count(), 40 * MAX_WITHDRAWN);
    world.stalled.clear();
    assert_unharmed(&mut world, &mut model);
}
