//! A plaintext route server, which says what each member is due.

use std::{collections::BTreeMap, ops::Bound};

use ipnet::IpNet;
use ixward_bgp::{Attributes, Community, LargeCommunity, Nlri, Origin};
use rand::{RngExt, rngs::StdRng};

use crate::world::{ROUTE_SERVER_ASN, World, address, asn};

pub const ORIGIN_ASN: u32 = 4_211_223_344;
pub const TAG: LargeCommunity = LargeCommunity(4_255_667_788, 0x1357_9bdf, 0x2468_ace0);

pub fn nlri(index: usize) -> Nlri {
    let address = [100, 64 + (index >> 16) as u8, (index >> 8) as u8, index as u8];
    Nlri { prefix: IpNet::new(address.into(), 32).unwrap(), path_id: 0 }
}

/// A policy, by member.
#[derive(Clone, Default)]
pub struct Intent {
    /// If set, `listed` are the only ones that get the route. If not, they are the only ones that do not.
    pub closed: bool,
    pub listed: Vec<usize>,
    /// This member sees two prepends and NO_EXPORT.
    pub treated: Option<usize>,
}

impl Intent {
    pub fn denying(listed: &[usize]) -> Self {
        Self { listed: listed.to_vec(), ..Self::default() }
    }

    pub fn random(rng: &mut StdRng, members: usize) -> Self {
        let listed = (0..rng.random_range(0..6)).map(|_| rng.random_range(0..members)).collect();
        Self { closed: rng.random(), listed, treated: rng.random::<bool>().then(|| rng.random_range(0..members)) }
    }

    pub fn attach(&self, route: Attributes) -> Attributes {
        let large = |function, member| LargeCommunity(ROUTE_SERVER_ASN, function, asn(member));
        let listed = self.listed.iter().map(|member| large(self.closed.into(), *member));
        let treated = self.treated.into_iter().flat_map(|member| [large(102, member), large(65281, member)]);
        let route = listed.chain(treated).fold(route, |route, community| route.with_large_community(community));
        if self.closed { route.with_community(Community(0, ROUTE_SERVER_ASN as u16)) } else { route }
    }
}

type Table = BTreeMap<(Nlri, usize), Attributes>;

#[derive(Default)]
pub struct Model {
    /// The announcer and policy of every version of every route. A route's MED is its index here.
    versions: Vec<(usize, Intent)>,
    current: BTreeMap<(Nlri, usize), usize>,
}

fn route(announcer: usize, version: usize, repeats: usize) -> Attributes {
    let path = [vec![asn(announcer); repeats], vec![4_233_445_566, ORIGIN_ASN]].concat();
    Attributes::new(Origin::Igp, &path, address(announcer)).with_med(version as u32).with_large_community(TAG)
}

impl Model {
    pub fn announce(&mut self, world: &mut World, announcer: usize, nlri: Nlri, intent: Intent) {
        let version = self.versions.len();
        world.agents[announcer].announce(nlri, &intent.attach(route(announcer, version, 1))).unwrap();
        self.versions.push((announcer, intent));
        self.current.insert((nlri, announcer), version);
    }

    pub fn withdraw(&mut self, world: &mut World, announcer: usize, nlri: Nlri) {
        world.agents[announcer].withdraw(nlri);
        self.current.remove(&(nlri, announcer));
    }

    pub fn crash_agent(&mut self, world: &mut World, member: usize) {
        world.crash_agent(member);
        self.current.retain(|(_, announcer), _| *announcer != member);
    }

    fn as_seen(&self, version: usize, member: usize) -> Option<Attributes> {
        let (announcer, intent) = &self.versions[version];
        if *announcer == member || intent.listed.contains(&member) != intent.closed {
            return None;
        }
        Some(match intent.treated == Some(member) {
            true => route(*announcer, version, 3).with_community(Community::NO_EXPORT),
            false => route(*announcer, version, 1),
        })
    }

    pub fn due(&self, member: usize) -> Table {
        self.current.iter().filter_map(|(key, version)| Some((*key, self.as_seen(*version, member)?))).collect()
    }

    /// Whatever else has gone wrong, a member holds only versions that were meant for it.
    pub fn assert_safe(&self, world: &World) {
        for member in 0..world.agents.len() {
            for route in held(world, member).into_values() {
                let version = route.med().unwrap() as usize;
                assert_eq!(Some(route), self.as_seen(version, member), "member {member}");
            }
        }
    }

    pub fn assert_converged(&self, world: &World) {
        for (member, agent) in world.agents.iter().enumerate() {
            let (due, counts) = (self.due(member), agent.counts());
            assert_eq!(held(world, member), due, "member {member}");
            assert_eq!((counts.held_routes, counts.stale_routes, counts.unsent), (due.len(), 0, 0), "member {member}");
            assert!(agent.is_synchronised());
        }
        for side in 0..2 {
            let stored: usize =
                world.sites.values().map(|site| site.servers[side].table().unwrap().total_routes()).sum();
            assert_eq!(stored, self.current.len() * world.sites.len().min(2));
        }
    }
}

pub fn held(world: &World, member: usize) -> Table {
    let routes = world.agents[member].table(Bound::Unbounded).flat_map(|(prefix, routes)| {
        let key = move |path_id, announcer| (Nlri { prefix, path_id }, announcer as usize);
        routes.into_iter().map(move |route| (key(route.path_id, route.announcer), route.attributes))
    });
    routes.collect()
}
