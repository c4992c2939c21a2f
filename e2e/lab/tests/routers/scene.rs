//! A lab in a sandbox, with a record of who is due which route.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_e2e::{Announcement, Bird, Frr, GoBgp, Lab, Profile, Route, Station};
use ixward_sandbox::sandboxed;

use crate::recording;

/// One router of each make.
pub const TRIO: [Profile; 3] =
    [Profile::new("BIRD", 64501, &Bird), Profile::new("FRR", 64502, &Frr), Profile::new("GoBGP", 64503, &GoBgp)];
/// The positions of [`TRIO`].
pub const EACH: [usize; 3] = [0, 1, 2];
pub const NO_EXPORT: &str = "65535:65281";
/// The slot of the routes that [`Scene::flush`] sends.
const MARKER_SLOT: u8 = 15;

/// The two members of the trio that follow `member`, in a circle.
pub fn others(member: usize) -> [usize; 2] {
    [(member + 1) % 3, (member + 2) % 3]
}

/// An IPv4 and an IPv6 route, for prefixes that only `member` announces. Each has 16 slots.
pub fn routes(member: usize, slot: u8) -> [Announcement; 2] {
    let number = member * 16 + usize::from(slot);
    [format!("198.18.{number}.0/24"), format!("2001:db8:{:x}::/48", number + 1)]
        .map(|prefix| Announcement::new(prefix.parse().expect("a registered prefix")))
}

pub struct Scene {
    pub lab: Lab,
    /// By receiver, announcer and prefix.
    pub due: BTreeMap<(usize, usize, IpNet), Route>,
    flushes: u32,
}

/// Runs the calling test again in a sandbox, where `test` gets a lab whose sessions may not be up yet.
pub fn stage(profiles: &[Profile], test: impl FnOnce(&mut Scene) -> Result<()>) -> Result<()> {
    stage_with_pairs(profiles, 1, test)
}

fn stage_with_pairs(profiles: &[Profile], pairs: u32, test: impl FnOnce(&mut Scene) -> Result<()>) -> Result<()> {
    sandboxed(|folder| test(&mut Scene { lab: Lab::start(folder, profiles, pairs)?, due: BTreeMap::new(), flushes: 0 }))
}

/// [`stage`], and then [`without_resets`].
pub fn play(profiles: &[Profile], test: impl FnOnce(&mut Scene) -> Result<()>) -> Result<()> {
    play_with_pairs(profiles, 1, test)
}

/// [`play`], with so many pairs of route servers.
pub fn play_with_pairs(profiles: &[Profile], pairs: u32, test: impl FnOnce(&mut Scene) -> Result<()>) -> Result<()> {
    stage_with_pairs(profiles, pairs, |scene| without_resets(scene, test))
}

/// Runs `test` once every session is up. None may be reset, which would take routes away with no withdrawal to show.
pub fn without_resets(scene: &mut Scene, test: impl FnOnce(&mut Scene) -> Result<()>) -> Result<()> {
    let members = scene.lab.members.len();
    let connections = |lab: &Lab| -> Result<Vec<u64>> {
        lab.await_members()?;
        (0..members).map(|member| lab.agent(member).counter("TcpPassiveOpens")).collect()
    };
    let before = connections(&scene.lab)?;
    test(scene)?;
    assert_eq!(connections(&scene.lab)?, before, "a router had to connect to its agent again");
    Ok(())
}

impl Scene {
    /// Has a router announce a route, which exactly the members in `audience` are due.
    pub fn announce(&mut self, member: usize, announcement: &Announcement, audience: &[usize]) -> Result<()> {
        self.expect(member, announcement, audience);
        self.lab.members[member].router.announce(announcement)
    }

    /// Changes who is due a route, and tells no router.
    pub fn expect(&mut self, member: usize, announcement: &Announcement, audience: &[usize]) {
        self.forget(member, announcement.prefix);
        let route = self.lab.router(member).as_received(announcement);
        self.due.extend(audience.iter().map(|&receiver| ((receiver, member, route.prefix), route.clone())));
    }

    /// Has one of the trio blackhole the first address of each of its prefixes in a slot.
    pub fn blackhole(&mut self, member: usize, slot: u8) -> Result<()> {
        for route in routes(member, slot).map(|route| Announcement::blackhole(route.prefix.addr().into())) {
            self.announce(member, &route, &others(member))?;
            for (_, due) in self.due.iter_mut().filter(|((.., prefix), _)| *prefix == route.prefix) {
                due.next_hop = Station::BLACKHOLE.address_for(route.prefix);
                due.communities.insert(NO_EXPORT.into());
            }
        }
        Ok(())
    }

    /// Has each of the trio announce its routes of one slot to the other two.
    pub fn announce_all(&mut self, slot: u8) -> Result<()> {
        for (member, route) in trio_routes(slot) {
            self.announce(member, &route, &others(member))?;
        }
        Ok(())
    }

    pub fn withdraw(&mut self, member: usize, prefix: IpNet) -> Result<()> {
        self.forget(member, prefix);
        self.lab.members[member].router.withdraw(prefix)
    }

    /// Waits until each of these routers holds exactly what it is due, from each agent or server that it peers with.
    pub fn check_only(&self, receivers: impl IntoIterator<Item = usize>) -> Result<()> {
        receivers.into_iter().try_for_each(|receiver| {
            let mut peers = self.lab.router(receiver).route_servers().into_iter();
            peers.try_for_each(|peer| self.lab.await_table(receiver, peer, self.due_to(receiver)))
        })
    }

    /// Waits until every router holds exactly what it is due.
    pub fn check(&self) -> Result<()> {
        self.check_only(0..self.lab.members.len())
    }

    /// Sends a new route from every router to every other, and waits until all are held and recorded. A message that
    /// should not have been sent earlier has then arrived too, so a test can trust that it is absent.
    pub fn flush(&mut self) -> Result<()> {
        self.check()?;
        self.flushes += 1;
        let mut markers = Vec::new();
        for member in self.all_but(&[]) {
            let audience = self.all_but(&[member]);
            for marker in routes(member, MARKER_SLOT) {
                markers.extend(audience.iter().map(|&receiver| (receiver, marker.prefix)));
                self.announce(member, &Announcement { med: self.flushes, ..marker }, &audience)?;
            }
        }
        self.check()?;
        markers.into_iter().try_for_each(|(receiver, prefix)| {
            recording::await_announcement(self.lab.router(receiver), prefix, |seen| seen.med == self.flushes)
        })
    }

    pub fn due_to(&self, receiver: usize) -> Vec<Route> {
        self.due.iter().filter(|((to, ..), _)| *to == receiver).map(|(_, route)| route.clone()).collect()
    }

    pub fn all_but(&self, members: &[usize]) -> Vec<usize> {
        (0..self.lab.members.len()).filter(|member| !members.contains(member)).collect()
    }

    /// Has the route that a receiver is due come with so many prepends, and perhaps a community.
    pub fn treat(&mut self, key: (usize, usize, IpNet), prepends: usize, community: Option<&str>) -> Result<()> {
        let due = self.due.get_mut(&key).context("no such route is due")?;
        due.path.splice(..0, vec![due.path[0]; prepends]);
        due.communities.extend(community.map(String::from));
        Ok(())
    }

    fn forget(&mut self, member: usize, prefix: IpNet) {
        self.due.retain(|&(_, from, route), _| (from, route) != (member, prefix));
    }
}

/// Each member of the trio with each of its routes in a slot.
pub fn trio_routes(slot: u8) -> impl Iterator<Item = (usize, Announcement)> {
    EACH.into_iter().flat_map(move |member| routes(member, slot).map(|route| (member, route)))
}
