//! More than one pair of route servers, and more than one agent on a port.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use ixward_directory::{PairId, Side};
use ixward_e2e::{Announcement, Lab, Peer, Profile, eventually, eventually_after};
use ixward_routes::agent::HAND_OVER;
use rustix::process::Signal;
use serde_json::Value;

use crate::recording::withdrawals;
use crate::scene::{EACH, Scene, TRIO, others, play_with_pairs, stage, trio_routes};
use crate::watch::{Watch, watched};

#[test]
fn with_two_pairs_losing_a_server_or_a_pair_withdraws_nothing_and_changes_flow() -> Result<()> {
    // So short that it is the other pair that keeps the routes, and not the stale time.
    let trio = TRIO.map(|profile| Profile { agent_options: "stale-time: 1s", ..profile });
    play_with_pairs(&trio, 2, |scene| {
        scene.announce_all(0)?;
        scene.announce_all(1)?;
        scene.check()?;
        await_copies(scene, &[0, 1])?;
        let outages: [(PairId, &[Side]); 4] = [(0, &[Side::A]), (1, &[Side::B]), (0, &Side::BOTH), (1, &Side::BOTH)];
        for ((pair, sides), slot) in outages.into_iter().zip(1..) {
            for &side in sides {
                scene.lab.runtime.block_on(scene.lab.servers.kill_server((pair, side)))?;
                scene.lab.await_outage(pair, side)?;
            }
            for (member, route) in trio_routes(0) {
                scene.announce(member, &Announcement { med: slot.into(), ..route }, &others(member))?;
            }
            trio_routes(slot).try_for_each(|(member, route)| scene.withdraw(member, route.prefix))?;
            scene.announce_all(slot + 1)?;
            scene.check()?;

            for &side in sides {
                scene.lab.runtime.block_on(scene.lab.servers.start_server((pair, side)))?;
            }
            scene.lab.await_members()?;
            await_copies(scene, &[0, 1])?;
        }
        scene.flush()?;
        for receiver in EACH {
            let real = (1..=4).flat_map(trio_routes).filter(|(member, _)| *member != receiver);
            let mut told = withdrawals(scene.lab.router(receiver))?;
            told.sort();
            assert_eq!(told, Vec::from_iter(real.map(|(_, route)| route.prefix).collect::<BTreeSet<_>>()));
        }
        Ok(())
    })
}

#[test]
fn adding_and_removing_pairs_loses_no_prefix() -> Result<()> {
    play_with_pairs(&TRIO, 4, |scene| {
        let listing: Vec<Value> = serde_json::from_str(&scene.lab.as_operator(Side::A, "server list --output json")?)?;
        for pair in 1..4 {
            remove_pair(&mut scene.lab, pair)?;
        }
        await_copies(scene, &[0])?;
        (0..4).try_for_each(|slot| scene.announce_all(slot))?;
        scene.flush()?;

        for pair in 1..4 {
            add_pair(&mut scene.lab, pair, &listing)?;
            scene.flush()?;
        }
        // The first round waits for the agents to leave the pairs that a prefix is no longer on.
        let pairs = [0, 1, 2, 3];
        for first in 0..pairs.len() {
            if first > 0 {
                remove_pair(&mut scene.lab, pairs[first - 1])?;
            }
            await_copies(scene, &pairs[first..])?;
            scene.flush()?;
        }
        for router in scene.lab.routers() {
            assert_eq!(withdrawals(router)?, [], "{}", router.profile.name);
        }
        Ok(())
    })
}

/// Has each operator publish its server again, as an earlier `ixward server list` had it, and start it.
fn add_pair(lab: &mut Lab, pair: PairId, listing: &[Value]) -> Result<()> {
    for (side, operator) in [(Side::A, "exchange"), (Side::B, "partner")] {
        let server = listing.iter().find(|server| server["pair"] == pair && server["operator"] == operator);
        let server = server.context("the server was never listed")?;
        let options = format!("--pair {pair} --server-key={} --endpoint {}", server["key"], server["endpoint"]);
        lab.as_operator(side, &format!("server publish {options}"))?;
    }
    eventually("the pair to be listed", || {
        ensure!(lab.agent(0).status()?.servers.iter().any(|server| server.pair == pair), "it is not");
        Ok(())
    })?;
    Side::BOTH.into_iter().try_for_each(|side| lab.runtime.block_on(lab.servers.start_server((pair, side))))
}

fn remove_pair(lab: &mut Lab, pair: PairId) -> Result<()> {
    lab.as_both_operators(&format!("server unpublish --pair {pair}"))?;
    Side::BOTH.into_iter().try_for_each(|side| lab.runtime.block_on(lab.servers.kill_server((pair, side))))
}

/// Waits until the agents use just these pairs, which between them hold each route twice, or once if there is one.
fn await_copies(scene: &Scene, pairs: &[PairId]) -> Result<()> {
    let (lab, announced) = (&scene.lab, scene.due.keys().map(|&(_, _, prefix)| prefix).collect::<BTreeSet<_>>().len());
    eventually_after(HAND_OVER, &format!("the routes to settle on pairs {pairs:?}"), || {
        for agent in lab.agents() {
            let servers = agent.status()?.servers;
            ensure!(servers.iter().step_by(2).map(|server| &server.pair).eq(pairs), "an agent uses {servers:?}");
        }
        let mut held = Vec::new();
        for &pair in pairs {
            let status = lab.runtime.block_on(lab.servers.server_status((pair, Side::A)))?;
            held.push(status.members.iter().map(|member| member.routes as usize).sum::<usize>());
        }
        ensure!(held.iter().sum::<usize>() == announced * pairs.len().min(2), "they hold {held:?} of {announced}");
        ensure!(pairs.len() <= 2 || held.iter().all(|&count| count < announced), "one of {held:?} has all");
        Ok(())
    })?;
    lab.await_members()
}

#[test]
fn with_two_agents_on_a_port_either_can_be_killed() -> Result<()> {
    let agent_options = "  graceful-restart: false";
    let trio = TRIO.map(|profile| Profile { second_agent: true, add_path: true, agent_options, ..profile });
    stage(&watched(trio), |scene| {
        scene.announce_all(0)?;
        let watch = Watch::begin(scene)?;
        for (instance, peer) in [Peer::Agent, Peer::SecondAgent].into_iter().enumerate() {
            for member in EACH {
                scene.lab.members[member].agents[instance].stop(Signal::KILL)?;
                scene.lab.await_table(member, peer, Vec::new())?;
            }
            scene.announce_all(1 + instance as u8)?;
            let other = [Peer::SecondAgent, Peer::Agent][instance];
            EACH.into_iter().try_for_each(|member| scene.lab.await_table(member, other, scene.due_to(member)))?;

            EACH.into_iter().try_for_each(|member| scene.lab.members[member].agents[instance].start())?;
            scene.lab.await_members()?;
            scene.flush()?;
        }
        watch.end(scene, &[])
    })
}
