//! Steering the classic route server's clients, through the gateway.

use ixward_directory::{ClassicPort, Side, SplitboxHost};
use ixward_routes::policy::{Policy, Treatment};

use super::*;
use crate::{model::Intent, world::ROUTE_SERVER_ASN};

const GATEWAY: usize = 3;
const UNLISTED: usize = 2000;

/// The members after the gateway are classic, and the victim is both.
fn exchange(clients: usize) -> Scene {
    let classic = |member| ClassicPort { asn: asn(member), name: String::new(), addresses: vec![address(member)] };
    Scene::with(4, 0, |listed| {
        listed.members[GATEWAY].gateway = true;
        listed.classic_ports = (4..4 + clients).chain([VICTIM]).map(classic).collect();
    })
}

/// What the classic server would send a client, once for each of the gateway's paths that allows it.
fn through_classic(scene: &Scene) -> impl Fn(usize) -> Vec<(IpAddr, Treatment)> + use<> {
    let (gateway, prefix) = (&scene.world.agents[GATEWAY], nlri(PROTECTED).prefix);
    let paths = gateway.routes(&prefix).into_iter().flat_map(|route| gateway.classic_paths(&prefix, &route));
    let paths: Vec<_> = paths.map(|path| (path.next_hop(), Policy::of(&path, ROUTE_SERVER_ASN))).collect();
    move |client| paths.iter().filter_map(|(hop, policy)| Some((*hop, policy.towards(asn(client))?))).collect()
}

#[test]
fn each_client_gets_one_path_with_its_own_instance_and_the_same_policy() {
    for clients in [3, 800] {
        let (mut scene, mut roster) = (exchange(clients), roster(PROTECTED, 1, &[1, 2, 3]));
        roster.instances[0].weight = 6;
        scene.steer(VICTIM, &roster);
        for _ in 0..20 {
            let mut intent = Intent::random(&mut scene.world.rng, 8);
            intent.listed.retain(|member| *member != GATEWAY);
            let route = intent.attach(route_of(VICTIM));
            scene.announce(VICTIM, PROTECTED, &route);
            let (policy, sent) = (Policy::of(&route, ROUTE_SERVER_ASN), through_classic(&scene));
            for client in 4..4 + clients {
                let next_hop = roster.pick(&asn(client).to_be_bytes()).next_hop;
                assert_eq!(sent(client), Vec::from_iter(policy.towards(asn(client)).map(|due| (next_hop, due))));
            }
            assert_eq!(sent(NEIGHBOUR), []);
        }
        scene.announce(VICTIM, PROTECTED, &route_of(VICTIM));
        assert_eq!(through_classic(&scene)(UNLISTED), [(roster.pick(&[0; 4]).next_hop, Treatment::default())]);
        scene.set_clocks(roster.expires);
        assert_eq!(through_classic(&scene)(4), [(address(VICTIM), Treatment::default())]);
    }
}

#[test]
fn a_route_too_long_to_split_sends_every_client_to_one_instance() {
    let (mut scene, roster) = (exchange(800), roster(PROTECTED, 1, &[1, 2, 3]));
    scene.announce(VICTIM, PROTECTED, &Attributes::new(Origin::Igp, &[asn(VICTIM); 900], address(VICTIM)));
    scene.steer(VICTIM, &roster);
    let (sent, due) = (through_classic(&scene), (roster.pick(&[0; 4]).next_hop, Treatment::default()));
    assert!((4..804).all(|client| sent(client) == [due]));
}

#[test]
fn a_next_hop_set_on_a_classic_session_moves_no_agent() {
    let mut scene = exchange(3);
    scene.announce(GATEWAY, PROTECTED, &route_of(VICTIM).with_next_hop(filter(2)));
    assert_eq!(scene.next_hops(PROTECTED), [address(VICTIM)]);
    scene.steer(VICTIM, &roster(PROTECTED, 1, &[1]));
    assert_eq!(scene.next_hops(PROTECTED), [filter(1)]);
    scene.announce(GATEWAY, PROTECTED, &route_of(VICTIM));
    assert_eq!(scene.next_hops(PROTECTED), [filter(1)], "the direct echo is no way round the filter");
}

#[test]
fn with_the_partner_down_the_gateway_follows_the_victims_classic_session() {
    let mut scene = exchange(3);
    scene.announce(GATEWAY, PROTECTED, &route_of(VICTIM));
    scene.world.crash_server(Side::B);
    scene.world.settle();
    for (announcer, next_hop, due) in
        [(VICTIM, filter(2), filter(2)), (VICTIM, address(VICTIM), address(VICTIM)), (5, filter(2), address(VICTIM))]
    {
        scene.world.agents[GATEWAY].take_changed();
        scene.world.agents[GATEWAY].announce(nlri(PROTECTED), &route_of(announcer).with_next_hop(next_hop)).unwrap();
        assert_eq!(scene.world.agents[GATEWAY].take_changed(), [nlri(PROTECTED).prefix]);
        scene.world.settle();
        assert_eq!(through_classic(&scene)(4), [(due, Treatment::default())]);
        assert_eq!(scene.next_hops(PROTECTED), [address(VICTIM)]);
    }
}

#[test]
fn a_splitbox_entry_is_steered_to_as_a_filter_is_and_a_processor_is_not() {
    let (mut scene, [entry, processor]) = (exchange(3), [101, 102]);
    let host = |n| SplitboxHost {
        server: Server { key: SecretKey::generate().public(), endpoint: format!("splitbox{n}.example:1") },
        addresses: vec![filter(n)],
    };
    scene.world.amend(|listed| {
        (listed.splitbox_entries, listed.splitbox_processors) = (vec![host(entry)], vec![host(processor)]);
    });
    (0..=GATEWAY).for_each(|agent| scene.world.update_directory(agent));
    scene.steer(VICTIM, &roster(PROTECTED, 1, &[processor]));
    assert_eq!(scene.ignored(PROTECTED), Some(Ignored::Unlisted(filter(processor))));
    scene.steer(VICTIM, &roster(PROTECTED, 2, &[entry]));
    assert_eq!(through_classic(&scene)(4), [(filter(entry), Treatment::default())]);

    // The victim's own classic session names the entry too.
    scene.announce(GATEWAY, PROTECTED, &route_of(VICTIM).with_next_hop(filter(entry)));
    assert_eq!(scene.next_hops(PROTECTED), [filter(entry)]);
    scene.unsteer(VICTIM, PROTECTED);
    assert_eq!(scene.next_hops(PROTECTED), [address(VICTIM)]);
    assert_eq!(through_classic(&scene)(4), [(filter(entry), Treatment::default())]);
}
