//! The servers' verdicts: a route goes out only while both accept it, and while its announcer has room for it.

use std::{collections::BTreeSet, ops::Bound, sync::Arc, time::Duration};

use ipnet::IpNet;
use ixward_bgp::{Attributes, Nlri, Origin};
use ixward_directory::{Authorisation, Side};
use ixward_vetting::{Filters, Reason, Roa};
use rand::RngExt;

use crate::{
    model::{Intent, Model, ORIGIN_ASN, held},
    world::{World, address, asn},
};

fn public(index: usize) -> Nlri {
    Nlri { prefix: IpNet::new([11, (index >> 8) as u8, index as u8, 0].into(), 24).unwrap(), path_id: 0 }
}

fn filtered(seed: u64) -> (World, Model) {
    let mut world = World::new(3, seed);
    let filters: Filters = serde_json::from_str(r#"{"off": ["irr"]}"#).unwrap();
    Side::BOTH.into_iter().for_each(|side| world.regate(side, |gate| gate.filters = filters.clone()));
    (world, Model::default())
}

fn set_invalid(world: &mut World, side: Side, invalid: impl IntoIterator<Item = usize>) {
    let roa = |index| Roa { prefix: public(index).prefix, max_length: 24, asn: ORIGIN_ASN + 1 };
    let roas = Arc::new(invalid.into_iter().map(roa).collect());
    world.regate(side, |gate| gate.roas = Arc::clone(&roas));
}

fn set_limit(world: &mut World, limit: u32) {
    let limited = Authorisation { asn: asn(0), max_prefixes: [Some(limit), None], ..Authorisation::default() };
    world.amend(|roster| roster.authorisations = vec![limited]);
}

fn out(world: &World) -> Vec<Nlri> {
    held(world, 1).into_keys().map(|(nlri, _)| nlri).collect()
}

fn refusals(world: &World) -> Vec<[Option<Reason>; 2]> {
    world.agents[0].announcements(Bound::Unbounded).map(|route| route.refused).collect()
}

#[test]
fn either_server_withholds_a_route_and_tells_the_announcer_why() {
    for side in Side::BOTH {
        let (mut world, mut model) = filtered(0);
        let invalid = Side::BOTH.map(|each| (each == side).then_some(Reason::RpkiInvalid));
        set_invalid(&mut world, side, [0]);
        (0..2).for_each(|index| model.announce(&mut world, 0, public(index), Intent::denying(&[2])));
        world.settle_while(|world| !out(world).contains(&public(0)));
        assert_eq!((out(&world), refusals(&world)), (vec![public(1)], vec![invalid, [None; 2]]));
        assert_eq!(world.agents[0].take_refusals(), [(public(0), Reason::RpkiInvalid)]);

        set_invalid(&mut world, side, [1]);
        world.settle();
        assert_eq!((out(&world), refusals(&world)), (vec![public(0)], vec![[None; 2], invalid]));
        model.crash_agent(&mut world, 1);
        world.heal();
        assert_eq!((out(&world), held(&world, 2).len()), (vec![public(0)], 0));
    }
}

#[test]
fn the_excess_over_a_prefix_limit_waits_for_room() {
    let (mut world, mut model) = filtered(0);
    set_limit(&mut world, 2);
    set_invalid(&mut world, Side::B, [0]);
    (0..5).for_each(|index| model.announce(&mut world, 0, public(index), Intent::default()));
    world.settle();
    assert_eq!(out(&world), [1, 2].map(public));
    assert_eq!(refusals(&world)[3..], [[Some(Reason::PrefixLimit); 2]; 2]);

    // Neither a replacement nor a second path loses or takes a place.
    let second_path = Nlri { path_id: 1, ..public(2) };
    [public(2), second_path].into_iter().for_each(|nlri| model.announce(&mut world, 0, nlri, Intent::default()));
    world.settle();
    assert_eq!(out(&world), [public(1), public(2), second_path]);

    model.withdraw(&mut world, 0, public(1));
    world.settle();
    assert_eq!(out(&world), [public(2), second_path, public(3)]);
    set_limit(&mut world, 10);
    world.settle();
    assert_eq!(out(&world), [public(2), second_path, public(3), public(4)]);
    assert_eq!(refusals(&world)[1..], [[None; 2]; 4]);
}

#[test]
fn lowering_a_prefix_limit_takes_back_the_newest_prefixes_with_all_their_paths() {
    let (mut world, mut model) = filtered(0);
    let paths = |index| [0, 1].map(|path_id| Nlri { path_id, ..public(index) });
    for index in [2, 0, 1] {
        paths(index).into_iter().for_each(|nlri| model.announce(&mut world, 0, nlri, Intent::default()));
        world.settle();
    }
    set_limit(&mut world, 1);
    world.settle();
    assert_eq!(out(&world), paths(2));
    assert_eq!(refusals(&world)[..4], [[Some(Reason::PrefixLimit); 2]; 4]);
    set_limit(&mut world, 2);
    world.settle();
    assert_eq!(out(&world), [paths(0), paths(2)].concat());
}

#[test]
fn one_members_release_of_many_routes_is_paced_and_holds_up_no_other() {
    let (mut world, mut model) = filtered(0);
    let long = Attributes::new(Origin::Igp, &[asn(0); 900], address(0));
    set_invalid(&mut world, Side::A, 0..4001);
    (0..4000).for_each(|index| world.agents[0].announce(public(index), &long).unwrap());
    model.announce(&mut world, 2, public(4000), Intent::default());
    world.settle();
    set_invalid(&mut world, Side::A, []);
    world.settle();
    assert!((1000..3000).contains(&out(&world).len()) && out(&world).contains(&public(4000)));
    world.heal();
    assert_eq!(out(&world).len(), 4001);
}

#[test]
fn a_large_table_is_withheld_and_released_in_small_batches() {
    let (mut world, mut model) = filtered(0);
    (0..10_000).for_each(|index| model.announce(&mut world, 0, public(index), Intent::default()));
    world.settle();
    set_invalid(&mut world, Side::B, 0..10_000);
    world.settle();
    assert_eq!(out(&world), []);
    set_invalid(&mut world, Side::B, []);
    let mut most = 0;
    world.settle_while(|world| {
        let held = world.agents[1].counts().held_routes;
        assert!(held - std::mem::replace(&mut most, held) < 5000);
        true
    });
    model.assert_converged(&world);
}

#[test]
fn verdicts_that_change_at_any_moment_end_right() {
    for seed in 0..40 {
        let (mut world, mut model) = filtered(seed);
        let mut invalid = [BTreeSet::new(), BTreeSet::new()];
        for _ in 0..800 {
            let (member, index) = (world.rng.random_range(0..3), world.rng.random_range(0..4));
            let side = Side::BOTH[world.rng.random_range(0..2)];
            match world.rng.random_range(0..500) {
                0..20 => model.announce(&mut world, 0, public(index), Intent::denying(&[2])),
                20..25 => model.withdraw(&mut world, 0, public(index)),
                25..70 => {
                    invalid[side.index()] = &invalid[side.index()] ^ &[index].into();
                    set_invalid(&mut world, side, invalid[side.index()].clone());
                }
                70..72 => world.cut(member, side),
                72 => world.crash_server(side),
                73..90 => world.reconnect(),
                90..100 => world.wait(Duration::from_millis(250)),
                _ => (0..4).for_each(|_| world.random_step()),
            }
            model.assert_safe(&world);
        }
        world.heal();
        let mut due = model.due(1);
        due.retain(|(nlri, _), _| invalid.iter().flatten().all(|index| public(*index) != *nlri));
        assert_eq!(held(&world, 1), due, "seed {seed}");
        let told = refusals(&world).into_iter().filter(|refused| *refused == [None; 2]).count();
        assert_eq!(told, due.len(), "seed {seed}");
    }
}
