//! Comparing before switching.

use anyhow::{Context, Result, ensure};
use ixward_e2e::{Agent, Announcement, Peer, authorisation, eventually};
use serde_json::{Value, json};

use super::announce_policies;
use super::bridge::beside_classic;
use crate::manual::example;
use crate::scene::TRIO;

/// Waits until `ixward shadow` finds no difference at all, among so many prefixes in each family.
fn await_agreement(agent: &Agent, equal: [usize; 2]) -> Result<()> {
    eventually("the tables to agree", || {
        let report: Value = serde_json::from_str(&agent.ask("shadow --intended --output json")?)?;
        for (server, equal) in [&report["servers"][0], &report["servers"][1]].into_iter().zip(equal) {
            ensure!(server["differences"] == json!([]) && server["equal"] == equal, "{report:#}");
        }
        Ok(())
    })
}

#[test]
fn shadow_mode_reports_no_difference_and_then_a_planted_one() -> Result<()> {
    beside_classic(&TRIO, |scene, bridge| {
        announce_policies(scene)?;
        // One neighbour is heard directly, and the other through the gateway.
        bridge.move_over(scene, 1)?;
        scene.lab.enrol_member(0)?;
        let member = &mut scene.lab.members[0];
        member.agents[0].config += example("The member's agent.yaml")?;
        member.agents[0].start()?;
        member.router.connect(Peer::Agent)?;
        scene.lab.await_member(0)?;
        let equal = scene.due_to(0).len() / 2;
        await_agreement(scene.lab.agent(0), [equal; 2])?;

        // The operators' IRR data loses a prefix that the classic server's still has.
        let planted = "203.0.113.0/24".parse()?;
        let mut narrowed = authorisation(TRIO[2].asn);
        narrowed.prefixes.retain(|range| range.prefix != planted);
        scene.lab.import_irr(&narrowed)?;
        let route = Announcement::new(planted).with_policy([format!("0:{}", TRIO[1].asn)]);
        scene.announce(2, &route, &[0])?;
        eventually("the difference to be reported", || {
            let failure = scene.lab.agent(0).ask("shadow").err().context("the command succeeds")?.to_string();
            let listed = failure.lines().any(|line| line.split_whitespace().take(2).eq(["203.0.113.0/24", "missing"]));
            ensure!(listed && failure.contains("not intended: 1"), "{failure}");
            Ok(())
        })?;

        scene.lab.import_irr(&authorisation(TRIO[2].asn))?;
        await_agreement(scene.lab.agent(0), [equal + 1, equal])?;
        scene.lab.await_table(0, Peer::Classic, scene.due_to(0))?;
        assert_eq!(scene.lab.router(0).table(Peer::Agent)?, [], "an agent in shadow mode sends nothing");
        Ok(())
    })
}
