//! Routes between members and the classic route server's clients, and what the gateway learns of them.

use ixward_bgp::{Attributes, Community, LargeCommunity, Origin};
use ixward_directory::{ClassicPort, Side};
use ixward_routes::policy::{Policy, Treatment};
use ixward_vetting::Reason;
use rand::RngExt;

use crate::{
    model::{Intent, held, nlri},
    world::{ROUTE_SERVER_ASN, World, address, asn},
};

const GATEWAY: usize = 3;
/// A member that also has a classic port. Those after the gateway have only that.
const MOVING: usize = 2;
const UNLISTED: usize = 2000;

fn classic(member: usize) -> ClassicPort {
    ClassicPort { asn: asn(member), name: String::new(), addresses: vec![address(member)] }
}

fn exchange(clients: usize) -> World {
    World::with(4, 0, |roster| {
        roster.members[GATEWAY].gateway = true;
        roster.classic_ports = (MOVING..4 + clients).filter(|member| *member != GATEWAY).map(classic).collect();
    })
}

fn route_of(member: usize) -> Attributes {
    Attributes::new(Origin::Igp, &[asn(member)], address(member))
}

fn announce(world: &mut World, announcer: usize, route: &Attributes) {
    world.agents[announcer].announce(nlri(0), route).unwrap();
    world.settle();
}

fn classic_paths(world: &World) -> Vec<Attributes> {
    let (gateway, prefix) = (&world.agents[GATEWAY], nlri(0).prefix);
    gateway.routes(&prefix).iter().flat_map(|route| gateway.classic_paths(&prefix, route)).collect()
}

/// What a classic server would send a client, once for each path that allows it.
fn through_classic(policies: &[Policy], member: usize) -> Vec<Treatment> {
    policies.iter().filter_map(|policy| policy.towards(asn(member))).collect()
}

fn classic_policies(world: &World) -> Vec<Policy> {
    classic_paths(world).iter().map(|path| Policy::of(path, ROUTE_SERVER_ASN)).collect()
}

#[test]
fn classic_clients_get_what_the_policy_says_and_no_other_as_gets_more() {
    for clients in [3, 800] {
        let mut world = exchange(clients);
        for _ in 0..60 {
            let mut intent = Intent::random(&mut world.rng, 8);
            intent.listed.retain(|member| *member != GATEWAY);
            intent.listed.extend(world.rng.random_ratio(1, 3).then_some(UNLISTED));
            let mut route = intent.attach(route_of(0));
            if world.rng.random() {
                route = route.with_large_community(LargeCommunity(ROUTE_SERVER_ASN, 101, 0));
            }
            announce(&mut world, 0, &route);
            let (policy, policies) = (Policy::of(&route, ROUTE_SERVER_ASN), classic_policies(&world));
            let due = |member| Vec::from_iter(policy.towards(asn(member)));
            for client in (MOVING..4 + clients).filter(|member| *member != GATEWAY) {
                assert_eq!(through_classic(&policies, client), due(client), "client {client}");
            }
            assert_eq!(through_classic(&policies, 1), [], "a member that has moved over");
            assert!([vec![], due(UNLISTED)].contains(&through_classic(&policies, UNLISTED)));
            assert!(classic_paths(&world).iter().all(|path| path.as_bytes().len() < 4000));
        }
    }
}

#[test]
fn an_open_route_takes_one_short_path_however_many_clients_there_are() {
    let mut world = exchange(800);
    announce(&mut world, 0, &route_of(0));
    assert_eq!(classic_paths(&world).iter().map(|path| path.large_communities().count()).collect::<Vec<_>>(), [2]);
}

#[test]
fn a_long_route_does_not_multiply_itself() {
    let mut world = exchange(800);
    for (hops, paths) in [(400, 5), (900, 0)] {
        let route = Attributes::new(Origin::Igp, &vec![asn(0); hops], address(0));
        announce(&mut world, 0, &Intent::denying(&[UNLISTED]).attach(route));
        assert_eq!(classic_paths(&world).len(), paths);
    }
}

#[test]
fn the_gateway_gets_no_route_that_is_for_members_alone_or_is_denied_to_it() {
    let mut world = exchange(3);
    let for_members = Intent { closed: true, listed: vec![1], treated: None };
    for route in [for_members.attach(route_of(0)), route_of(0).with_community(Community(0, asn(GATEWAY) as u16))] {
        announce(&mut world, 0, &route);
        assert_eq!([1, GATEWAY].map(|member| held(&world, member).len()), [1, 0]);
    }
}

#[test]
fn the_gateway_sees_the_same_whatever_the_policy_towards_members() {
    let seen = [Intent::default(), Intent { treated: Some(1), ..Intent::denying(&[1]) }].map(|intent| {
        let mut world = exchange(3);
        announce(&mut world, 0, &intent.attach(route_of(0)));
        (held(&world, GATEWAY), classic_paths(&world))
    });
    assert_eq!(seen[0], seen[1]);
    assert_eq!(seen[0].1.len(), 1);
}

#[test]
fn a_relayed_route_follows_its_policy_and_lasts_while_its_port_is_classic() {
    let mut world = exchange(3);
    announce(&mut world, GATEWAY, &Intent::denying(&[1]).attach(route_of(MOVING)));
    assert_eq!([0, 1, MOVING].map(|member| held(&world, member).len()), [1, 0, 0]);
    let sources = |world: &World| {
        let routes = world.agents[0].routes(&nlri(0).prefix);
        routes.iter().map(|route| (route.neighbour_asn, route.address, route.relayed)).collect::<Vec<_>>()
    };
    assert_eq!(sources(&world), [(asn(MOVING), address(MOVING), true)]);

    announce(&mut world, MOVING, &route_of(MOVING));
    assert_eq!(sources(&world), [(asn(MOVING), address(MOVING), false)]);
    world.agents[MOVING].withdraw(nlri(0));
    world.amend(|roster| drop(roster.classic_ports.remove(0)));
    world.settle();
    assert_eq!(sources(&world), []);
    assert_eq!(world.agents[GATEWAY].take_refusals(), [(nlri(0), Reason::NotRelayable)]);
    world.heal();
    assert_eq!(world.site().servers[Side::A.index()].table().unwrap().total_routes(), 0);
}

#[test]
fn a_change_of_the_classic_ports_neither_withdraws_a_route_nor_shifts_its_policy() {
    let treatments = |world: &World| [5, 6].map(|client| through_classic(&classic_policies(world), client));
    for order in [[0, GATEWAY], [GATEWAY, 0]] {
        let mut world = exchange(3);
        announce(&mut world, 0, &Intent::denying(&[5]).attach(route_of(0)));
        world.amend(|roster| drop(roster.classic_ports.remove(1)));
        for member in order {
            world.update_directory(member);
            world.settle();
            assert_eq!(treatments(&world), [vec![], vec![Treatment::default()]]);
        }
        world.heal();
        assert_eq!(treatments(&world), [vec![], vec![Treatment::default()]]);
    }
}

#[test]
fn a_gateway_that_restarts_just_after_a_change_is_not_synchronised_until_it_can_read_its_routes() {
    let mut world = exchange(3);
    announce(&mut world, 0, &route_of(0));
    world.amend(|roster| drop(roster.classic_ports.remove(1)));
    world.crash_agent(GATEWAY);
    world.reconnect();
    for _ in 0..8 {
        world.settle();
        assert!(!world.agents[GATEWAY].is_synchronised() || classic_paths(&world).len() == 1);
        world.wait(std::time::Duration::from_secs(1));
    }
    assert!(world.agents[GATEWAY].is_synchronised());
}
