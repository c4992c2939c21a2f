//! The classic route server and the gateway, and the steps of a move.

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_directory::Side;
use ixward_e2e::{Agent, Classic, Client, Peer, Profile, Setup, Station, authorisation, eventually};
use serde_json::Value;

use crate::scene::{Scene, stage};

const MANUAL: &str = include_str!("../../../../../docs/coexistence.md");

/// The manual's example that starts with this comment.
pub fn example(title: &str) -> Result<&'static str> {
    let (_, rest) = MANUAL.split_once(&format!("\n# {title}\n")).with_context(|| format!("no example {title}"))?;
    Ok(rest.split_once("```").context("the example has no end")?.0)
}

pub struct Bridge {
    pub gateway: Agent,
    classic: Classic,
}

/// Gives `test` routers that are all on the classic server, and a gateway.
pub fn beside_classic(profiles: &[Profile], test: impl FnOnce(&mut Scene, &mut Bridge) -> Result<()>) -> Result<()> {
    stage(&[], |scene| {
        let client =
            |(profile, number): (&Profile, u8)| Client { asn: profile.asn, station: Station(number), add_path: false };
        let setup = Setup {
            clients: profiles.iter().zip(1..).map(client).collect(),
            other_clients: example("clients.yml")?.into(),
            authorisations: profiles.iter().map(|profile| authorisation(profile.asn)).collect(),
            footer: example("footer.local")?.into(),
            ..Setup::default()
        };
        let classic = Classic::start(&scene.lab.folder, &setup)?;
        let profiles: Vec<_> = profiles.iter().map(|profile| Profile { classic: true, ..profile.clone() }).collect();
        scene.lab.join(&profiles)?;

        for command in example("Both operators")?.lines() {
            scene.lab.as_both_operators(command.strip_prefix("ixward ").context("not a command")?)?;
        }
        let mut gateway = scene.lab.enrol_gateway(example("The gateway's agent.yaml")?)?;
        gateway.start()?;
        scene.lab.await_members()?;
        test(scene, &mut Bridge { gateway, classic })
    })
}

impl Bridge {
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
        await_second_copies(scene, member, Peer::Classic, |_, prefix| self.has_from_gateway(prefix))?;
        await_second_copies(scene, member, Peer::Agent, |receiver, prefix| holds(scene, receiver, prefix, false))?;
        scene.lab.members[member].router.disconnect(Peer::Classic)?;
        self.set_classic(scene, member, false)
    }

    pub fn move_back(&self, scene: &mut Scene, member: usize) -> Result<()> {
        self.set_classic(scene, member, true)?;
        scene.lab.members[member].router.connect(Peer::Classic)?;
        scene.lab.await_member(member)?;
        scene.check()?;
        await_second_copies(scene, member, Peer::Classic, |_, prefix| self.has_from_router(member, prefix))?;
        await_second_copies(scene, member, Peer::Agent, |receiver, prefix| holds(scene, receiver, prefix, true))?;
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

    fn has_from_router(&self, member: usize, prefix: IpNet) -> Result<bool> {
        self.has(prefix, &format!("from = {}", Station(member as u8 + 1).address_for(prefix)))
    }

    fn has(&self, prefix: IpNet, condition: &str) -> Result<bool> {
        Ok(self.classic.ask(&format!("show route where {condition}"))?.contains(&format!("\n{prefix} ")))
    }
}

/// Waits until `has_copy` holds for each of a member's prefixes, and each receiver that takes it from `peer`.
fn await_second_copies(
    scene: &Scene,
    member: usize,
    peer: Peer,
    has_copy: impl Fn(usize, IpNet) -> Result<bool>,
) -> Result<()> {
    for &(receiver, announcer, prefix) in scene.due.keys() {
        if announcer == member && scene.lab.router(receiver).route_servers().contains(&peer) {
            eventually(&format!("a second copy of {prefix}"), || {
                has_copy(receiver, prefix)?.then_some(()).context("none")
            })?;
        }
    }
    Ok(())
}

/// Whether a member's agent has a route that came through the gateway, or one that did not.
fn holds(scene: &Scene, member: usize, prefix: IpNet, relayed: bool) -> Result<bool> {
    let listing = scene.lab.agent(member).ask(&format!("routes {prefix} --output json"))?;
    Ok(serde_json::from_str::<Vec<Value>>(&listing)?.iter().any(|route| route["relayed"] == relayed))
}
