//! Rosters, from a victim to its neighbours.

mod classic;
mod failures;
mod refusals;

use std::{
    net::IpAddr,
    time::{Duration, UNIX_EPOCH},
};

use ixward_bgp::{Attributes, Community, Nlri, Origin};
use ixward_directory::{Authorisation, FilterFleet, FilterHost, SecretKey, Server};
use ixward_routes::agent::Steered;
use ixward_steering::{Entry, Ignored, MAX_INSTANCES, Roster};

use crate::world::{World, address, asn};

const VICTIM: usize = 0;
const NEIGHBOUR: usize = 1;
const NOW: u64 = 2_000_000_000;
const PROTECTED: &str = "100.64.0.0/22";
const INSIDE: &str = "100.64.1.0/24";
/// The one filter host without an IPv6 address.
const IPV4_ONLY: u8 = 40;

fn nlri(prefix: &str) -> Nlri {
    Nlri { prefix: prefix.parse().unwrap(), path_id: 0 }
}

fn route_of(member: usize) -> Attributes {
    Attributes::new(Origin::Igp, &[asn(member)], address(member))
}

fn filter(host: u8) -> IpAddr {
    [198, 19, 0, host].into()
}

fn filter_v6(host: u8) -> IpAddr {
    [0x2001, 0xdb8, 0, 0, 0, 0, 0xf, host.into()].into()
}

fn roster(prefix: &str, serial: u64, hosts: &[u8]) -> Roster {
    let next_hop = if prefix.contains(':') { filter_v6 } else { filter };
    let entry = |&host| Entry { next_hop: next_hop(host), key: [host; 32], mac: [host; 6], weight: 1 };
    let instances = hosts.iter().map(entry).collect();
    Roster { prefix: nlri(prefix).prefix, instances, rules: [0; 32], expires: NOW + 60, serial }
}

/// An exchange with a fleet, in which the victim announces [`PROTECTED`].
struct Scene {
    world: World,
    keys: Vec<SecretKey>,
}

impl Scene {
    fn new(members: usize) -> Self {
        Self::with(members, 0, |_| {})
    }

    fn with(members: usize, seed: u64, amend: impl FnOnce(&mut ixward_directory::Roster)) -> Self {
        let keys: Vec<_> = (0..members).map(|_| SecretKey::generate()).collect();
        let server = |n: u8| Server { key: SecretKey::generate().public(), endpoint: format!("filter{n}.example:1") };
        let host = |n| FilterHost {
            server: server(n),
            addresses: [filter(n)].into_iter().chain((n != IPV4_ONLY).then(|| filter_v6(n))).collect(),
        };
        let world = World::with(members, seed, |listed| {
            listed.members.iter_mut().zip(&keys).for_each(|(member, key)| member.key = key.public());
            listed.filter_fleet =
                Some(FilterFleet { placement: server(0), hosts: (1..=IPV4_ONLY).map(host).collect() });
            let prefixes = ["100.64.0.0/16^+", "2001:db8::/32^+"].map(|range| range.to_owned().try_into().unwrap());
            listed.authorisations =
                vec![Authorisation { asn: asn(VICTIM), prefixes: prefixes.into(), ..Default::default() }];
            amend(listed);
        });
        let mut scene = Self { world, keys };
        scene.set_clocks(NOW);
        scene.announce(VICTIM, PROTECTED, &route_of(VICTIM));
        scene
    }

    fn set_clocks(&mut self, seconds: u64) {
        self.world.agents.iter_mut().for_each(|agent| agent.tell_time(UNIX_EPOCH + Duration::from_secs(seconds)));
    }

    fn announce(&mut self, agent: usize, prefix: &str, route: &Attributes) {
        self.world.agents[agent].announce(nlri(prefix), route).unwrap();
        self.world.settle();
    }

    /// An agent attaches a roster that its own port has signed.
    fn steer(&mut self, agent: usize, roster: &Roster) {
        let key = &self.keys[self.world.seats[agent].position() as usize];
        self.world.agents[agent].steer(&roster.sign(key).unwrap());
        self.world.settle();
    }

    fn unsteer(&mut self, agent: usize, prefix: &str) {
        self.world.agents[agent].unsteer(nlri(prefix).prefix);
        self.world.settle();
    }

    /// Of the neighbour's routes, best first.
    fn next_hops(&self, prefix: &str) -> Vec<IpAddr> {
        let routes = self.world.agents[NEIGHBOUR].routes(&nlri(prefix).prefix);
        routes.iter().map(|route| route.attributes.next_hop()).collect()
    }

    /// Why the neighbour ignores the roster on its best route.
    fn ignored(&self, prefix: &str) -> Option<Ignored> {
        let (agent, prefix) = (&self.world.agents[NEIGHBOUR], nlri(prefix).prefix);
        agent.steering(&prefix, &agent.routes(&prefix)[0])?.err()
    }

    /// Whether the neighbour's router would hear of the prefix again.
    fn has_changed(&mut self, prefix: &str) -> bool {
        self.world.agents[NEIGHBOUR].take_changed().contains(&nlri(prefix).prefix)
    }
}

#[test]
fn a_roster_rides_on_its_prefix_and_all_inside_it_but_blackholes() {
    let (mut scene, direct) = (Scene::new(2), route_of(VICTIM));
    let prefixes = ["100.64.0.0/16", PROTECTED, INSIDE, "100.64.3.0/24", "100.64.3.1/32", "100.64.4.0/24"];
    [0, 2, 5].into_iter().for_each(|index| scene.announce(VICTIM, prefixes[index], &direct));
    scene.announce(VICTIM, prefixes[4], &direct.with_community(Community::BLACKHOLE));
    scene.steer(VICTIM, &roster(PROTECTED, 1, &[1]));
    scene.announce(VICTIM, prefixes[3], &direct);

    let next_hops = |scene: &Scene| prefixes.map(|prefix| scene.next_hops(prefix)).concat();
    let (port, first) = (address(VICTIM), filter(1));
    assert_eq!(next_hops(&scene), [port, first, first, first, port, port]);
    assert_eq!(prefixes.map(|prefix| scene.ignored(prefix)), [None; 6]);
    let neighbour = &mut scene.world.agents[NEIGHBOUR];
    assert_eq!(neighbour.routes(&nlri(INSIDE).prefix)[0].attributes, direct.with_next_hop(first));
    assert_eq!(neighbour.take_steered(), Some(vec![Steered { announcer: 0, roster: roster(PROTECTED, 1, &[1]) }]));
    let around = scene.world.agents[VICTIM].announced_prefixes(&nlri("100.64.2.0/23").prefix);
    assert_eq!(around, [0, 1, 3].map(|index| nlri(prefixes[index]).prefix));

    scene.steer(VICTIM, &roster(INSIDE, 1, &[2]));
    assert_eq!(next_hops(&scene), [port, first, filter(2), first, port, port]);
    scene.unsteer(VICTIM, INSIDE);
    assert_eq!(scene.next_hops(INSIDE), [first]);
    scene.unsteer(VICTIM, PROTECTED);
    assert_eq!(next_hops(&scene), [port; 6]);
    assert_eq!(scene.world.agents[NEIGHBOUR].take_steered(), Some(vec![]));
}

#[test]
fn each_neighbour_takes_its_own_instance_and_no_server_sees_the_roster() {
    let (mut scene, roster) = (Scene::new(30), roster(PROTECTED, 1, &[1, 2, 3]));
    scene.steer(VICTIM, &roster);
    let hop = |member: usize| scene.world.agents[member].routes(&roster.prefix)[0].attributes.next_hop();
    assert!((1..30).all(|member| hop(member) == roster.pick(&asn(member).to_be_bytes()).next_hop));
    assert!([1, 2, 3].iter().all(|&host| (1..30).any(|member| hop(member) == filter(host))));
    let encoded = roster.sign(&scene.keys[VICTIM]).unwrap().encode();
    let mut seen = scene.world.received.iter().flatten().flat_map(|(_, bytes)| bytes.windows(16));
    assert!(!seen.any(|window| encoded.ends_with(window)));
}

#[test]
fn the_next_hop_keeps_its_family_and_loses_its_link_local_address() {
    let (mut scene, ipv6) = (Scene::new(2), "2001:db8:1::/48");
    let plain = route_of(VICTIM).with_next_hop("2001:db8::1".parse().unwrap());
    let (global, others) = plain.as_bytes()[1..].split_at(16);
    let link_local = "fe80::1".parse::<std::net::Ipv6Addr>().unwrap().octets();
    let route = Attributes::from_bytes(&[&[32], global, &link_local, others].concat()).unwrap();
    for prefix in [PROTECTED, ipv6] {
        scene.announce(VICTIM, prefix, &route);
        scene.steer(VICTIM, &roster(prefix, 1, &[1]));
        let held = scene.world.agents[NEIGHBOUR].routes(&nlri(prefix).prefix).remove(0).attributes;
        assert_eq!((held.next_hop(), held.link_local_next_hop()), (filter_v6(1), None));
    }
    scene.steer(VICTIM, &roster(PROTECTED, 2, &[IPV4_ONLY]));
    assert_eq!(scene.ignored(PROTECTED), Some(Ignored::NextHopFamily(filter(IPV4_ONLY))));
    assert_eq!(scene.next_hops(PROTECTED), [route.next_hop()]);
}

#[test]
fn the_largest_roster_fits_beside_the_longest_route() {
    let (mut scene, prefix) = (Scene::new(2), "2001:db8:1::/48");
    let route = Attributes::new(Origin::Igp, &[asn(VICTIM); 990], "2001:db8::1".parse().unwrap());
    assert!(route.as_bytes().len() > Attributes::MAX_SIZE - 20);
    scene.announce(VICTIM, prefix, &route);
    let roster = roster(prefix, 1, &Vec::from_iter(1..=MAX_INSTANCES as u8));
    scene.steer(VICTIM, &roster);
    assert_eq!(scene.next_hops(prefix), [roster.pick(&asn(NEIGHBOUR).to_be_bytes()).next_hop]);
}

#[test]
fn import_policy_and_ranking_go_by_the_direct_route() {
    let mut scene = Scene::new(3);
    scene.announce(2, PROTECTED, &route_of(2));
    scene.steer(VICTIM, &roster(PROTECTED, 1, &[1]));
    assert_eq!(scene.next_hops(PROTECTED), [filter(1), address(2)]);
    assert_eq!(scene.world.agents[NEIGHBOUR].tied(&nlri(PROTECTED).prefix), [0, 2]);

    let other_port = address(77);
    scene.announce(VICTIM, PROTECTED, &route_of(VICTIM).with_next_hop(other_port));
    let policy = serde_json::json!({"rules": [{"neighbour": other_port, "action": "reject"}]});
    scene.world.agents[NEIGHBOUR].set_import_policy(serde_json::from_str(&policy.to_string()).unwrap());
    assert_eq!(scene.next_hops(PROTECTED), [address(2)]);
}
