//! A lab in a sandbox, with a record of who is due which route.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::thread;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_e2e::{Announcement, Bird, Frr, GoBgp, Lab, Profile, Route, Sandbox};

use crate::recording;

/// One router of each make.
pub const TRIO: [Profile; 3] =
    [Profile::new("BIRD", 64501, &Bird), Profile::new("FRR", 64502, &Frr), Profile::new("GoBGP", 64503, &GoBgp)];
/// The positions of [`TRIO`].
pub const EACH: [usize; 3] = [0, 1, 2];
/// The slot of the routes that [`Scene::flush`] sends.
const MARKER_SLOT: u8 = 15;

/// The two members of the trio that follow `member`, in a circle.
pub fn others(member: usize) -> [usize; 2] {
    [(member + 1) % 3, (member + 2) % 3]
}

/// An IPv4 and an IPv6 route, for prefixes that are `member`'s own. Each has 16 slots.
pub fn routes(member: usize, slot: u8) -> [Announcement; 2] {
    let number = member * 16 + usize::from(slot);
    [format!("198.51.100.{}/31", number * 2), format!("2001:db8:{:x}::/48", number + 1)]
        .map(|prefix| Announcement::new(prefix.parse().expect("a documentation prefix")))
}

pub struct Scene {
    pub lab: Lab,
    /// By receiver, announcer and prefix.
    pub due: BTreeMap<(usize, usize, IpNet), Route>,
    flushes: u32,
}

/// Runs the calling test again in a sandbox, where `test` gets a lab whose sessions may not be up yet.
pub fn stage(profiles: &[Profile], test: impl FnOnce(&mut Scene) -> Result<()>) -> Result<()> {
    if let Some(folder) = Sandbox::entered() {
        return test(&mut Scene { lab: Lab::start(&folder, profiles)?, due: BTreeMap::new(), flushes: 0 });
    }
    let thread = thread::current();
    let name = thread.name().context("the test harness names each thread after its test")?;
    let (sandbox, mut file, mut printed) = (Sandbox::new()?, tempfile::tempfile()?, String::new());
    let mut command = sandbox.command([name, "--exact", "--nocapture"])?;
    let passed = sandbox.run(command.stdout(file.try_clone()?).stderr(file.try_clone()?))?;
    file.rewind()?;
    file.read_to_string(&mut printed)?;
    ensure!(passed && printed.contains(" 1 passed"), "{printed}\n{}", sandbox.logs());
    Ok(())
}

/// [`stage`], once every session is up. None may be reset, which would take routes away with no withdrawal to show.
pub fn play(profiles: &[Profile], test: impl FnOnce(&mut Scene) -> Result<()>) -> Result<()> {
    let connections = |lab: &Lab| -> Result<Vec<u64>> {
        lab.await_members()?;
        lab.members[..profiles.len()].iter().map(|member| member.agent_host.counter("TcpPassiveOpens")).collect()
    };
    stage(profiles, |scene| {
        let before = connections(&scene.lab)?;
        test(scene)?;
        assert_eq!(connections(&scene.lab)?, before, "a router had to connect to its agent again");
        Ok(())
    })
}

impl Scene {
    /// Has a router announce a route, which exactly the members in `audience` are due.
    pub fn announce(&mut self, member: usize, announcement: &Announcement, audience: &[usize]) -> Result<()> {
        self.forget(member, announcement.prefix);
        let router = &mut self.lab.members[member].router;
        for &receiver in audience {
            self.due.insert((receiver, member, announcement.prefix), router.as_received(announcement));
        }
        router.announce(announcement)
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

    /// Waits until each of these routers holds exactly what it is due.
    pub fn check_only(&self, receivers: impl IntoIterator<Item = usize>) -> Result<()> {
        receivers.into_iter().try_for_each(|receiver| {
            let due = self.due.iter().filter(|((to, ..), _)| *to == receiver).map(|(_, route)| route.clone());
            self.lab.await_table(receiver, due.collect())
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
        let everyone = 0..self.lab.members.len();
        let mut markers = Vec::new();
        for member in everyone.clone() {
            let audience: Vec<_> = everyone.clone().filter(|&other| other != member).collect();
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

    fn forget(&mut self, member: usize, prefix: IpNet) {
        self.due.retain(|&(_, from, route), _| (from, route) != (member, prefix));
    }
}

/// Each member of the trio with each of its routes in a slot.
pub fn trio_routes(slot: u8) -> impl Iterator<Item = (usize, Announcement)> {
    EACH.into_iter().flat_map(move |member| routes(member, slot).map(|route| (member, route)))
}
