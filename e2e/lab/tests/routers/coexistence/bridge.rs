//! The classic route server and the gateway, and the steps of a move.

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_directory::Side;
use ixward_e2e::{Agent, Classic, Client, Lab, Peer, Profile, Setup, Station, authorisation, eventually};

use crate::manual::example;
use crate::scene::{Scene, stage};

pub struct Bridge {
    pub gateway: Agent,
    classic: Classic,
}

/// Gives `test` routers that are all on the classic server, and a gateway.
pub fn beside_classic(profiles: &[Profile], test: impl FnOnce(&mut Scene, &mut Bridge) -> Result<()>) -> Result<()> {
    stage(&[], |scene| {
        let profiles: Vec<_> = profiles.iter().map(|profile| Profile { classic: true, ..profile.clone() }).collect();
        let mut bridge = Bridge::start(&mut scene.lab, &profiles)?;
        test(scene, &mut bridge)
    })
}

impl Bridge {
    /// Gives a lab its first members, a classic server that would take each as a client, and a gateway.
    pub fn start(lab: &mut Lab, profiles: &[Profile]) -> Result<Self> {
        let client =
            |(profile, number): (&Profile, u8)| Client { asn: profile.asn, station: Station(number), add_path: false };
        let setup = Setup {
            clients: profiles.iter().zip(1..).map(client).collect(),
            other_clients: example("clients.yml")?.into(),
            authorisations: profiles.iter().map(|profile| authorisation(profile.asn)).collect(),
            footer: example("footer.local")?.into(),
            ..Setup::default()
        };
        let classic = Classic::start(&lab.folder, Station::CLASSIC, &setup)?;
        lab.join(profiles)?;

        for command in example("Both operators")?.lines() {
            lab.as_both_operators(command.strip_prefix("ixward ").context("not a command")?)?;
        }
        let mut gateway = lab.enrol_gateway(example("The gateway's agent.yaml")?)?;
        gateway.start()?;
        lab.await_members()?;
        Ok(Self { gateway, classic })
    }

    /// Steps 1 and 3: the router then has every route twice.
    pub fn add_agent(&self, scene: &mut Scene, member: usize) -> Result<()> {
        scene.lab.enrol_member(member)?;
        scene.lab.members[member].agents[0].start()?;
        scene.lab.members[member].router.connect(Peer::Agent)?;
        scene.lab.await_member(member)?;
        scene.check()
    }

    pub fn move_over(&self, scene: &mut Scene, member: usize) -> Result<()> {
        self.add_agent(scene, member)?;
        await_second_copies(scene, member, |prefix| self.has_from_gateway(prefix))?;
        scene.lab.members[member].router.disconnect(Peer::Classic)?;
        self.set_classic(scene, member, false)
    }

    pub fn move_back(&self, scene: &mut Scene, member: usize) -> Result<()> {
        self.set_classic(scene, member, true)?;
        scene.lab.members[member].router.connect(Peer::Classic)?;
        scene.lab.await_member(member)?;
        scene.check()?;
        await_second_copies(scene, member, |prefix| self.has_from_router(member, prefix))?;
        scene.lab.members[member].router.disconnect(Peer::Agent)
    }

    /// Step 5, until every agent has heard of it.
    pub fn set_classic(&self, scene: &Scene, member: usize, classic: bool) -> Result<()> {
        let (lab, word) = (&scene.lab, if classic { "yes" } else { "no" });
        let before = lab.runtime.block_on(lab.registries[Side::A].status())?.directory_version;
        let address = lab.router(member).host.station.ipv4();
        lab.as_both_operators(&format!("member port set {address} --classic {word}"))?;
        eventually("the next directory", || {
            for agent in lab.agents().chain([&self.gateway]) {
                ensure!(agent.status()?.directory_version > before, "an agent does not have it");
            }
            Ok(())
        })
    }

    pub fn has_from_gateway(&self, prefix: IpNet) -> Result<bool> {
        self.has(prefix, "proto = \"ixward_gateway\"")
    }

    pub fn has_from_router(&self, member: usize, prefix: IpNet) -> Result<bool> {
        self.has(prefix, &format!("from = {}", Station(member as u8 + 1).address_for(prefix)))
    }

    fn has(&self, prefix: IpNet, condition: &str) -> Result<bool> {
        Ok(self.classic.ask(&format!("show route where {condition}"))?.contains(&format!("\n{prefix} ")))
    }
}

/// Waits until each receiver can have a member's routes by both paths: from the classic server, which `has_copy`, or
/// from its agent, which counts both copies.
fn await_second_copies(scene: &Scene, member: usize, has_copy: impl Fn(IpNet) -> Result<bool>) -> Result<()> {
    for receiver in scene.all_but(&[member]) {
        let routes = scene.due.keys().filter(|&&(to, from, _)| (to, from) == (receiver, member));
        eventually(&format!("a second copy of each route for {}", scene.lab.router(receiver).profile.name), || {
            if scene.lab.router(receiver).route_servers() == [Peer::Agent] {
                let held = scene.lab.agent(receiver).status()?.held_routes as usize;
                ensure!(held == scene.due_to(receiver).len() + routes.clone().count(), "its agent holds {held}");
            } else {
                for &(.., prefix) in routes.clone() {
                    ensure!(has_copy(prefix)?, "the classic server has none of {prefix}");
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}
