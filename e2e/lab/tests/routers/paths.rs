//! Several routes for one prefix.

use std::fs;

use anyhow::Result;
use ixward_e2e::{Announcement, Profile};

use crate::recording::history;
use crate::scene::{EACH, Scene, TRIO, others, play, routes, stage, trio_routes, without_resets};

/// For each of the trio, has the other two announce that member's prefixes: the first by the shorter path. Both
/// deny each other, so that neither prefers the other's route to its own.
fn offer_two_paths(scene: &mut Scene, both_arrive: bool) -> Result<()> {
    for (receiver, route) in trio_routes(0) {
        let [short, long] = others(receiver);
        let longer = Announcement { behind: vec![64509, 64510], ..route.with_policy([not_to(short)]) };
        scene.announce(long, &longer, if both_arrive { &EACH[receiver..=receiver] } else { &[] })?;
        scene.announce(short, &shorter(&route, [not_to(long)]), &[receiver])?;
    }
    Ok(())
}

fn shorter(route: &Announcement, policy: impl IntoIterator<Item = String>) -> Announcement {
    Announcement { behind: vec![64510], ..route.with_policy(policy) }
}

fn not_to(member: usize) -> String {
    format!("0:{}", TRIO[member].asn)
}

#[test]
fn without_add_path_a_router_gets_the_best_route_that_it_may_have() -> Result<()> {
    play(&TRIO, |scene| {
        offer_two_paths(scene, false)?;
        scene.flush()?;

        // A classic route server would now hide the longer path (RFC 7947 2.3.1).
        for (receiver, route) in trio_routes(0) {
            let [short, long] = others(receiver);
            scene.announce(short, &shorter(&route, [not_to(long), not_to(receiver)]), &[])?;
            scene.expect(long, &Announcement { behind: vec![64509, 64510], ..route }, &[receiver]);
        }
        scene.flush()?;

        for (receiver, route) in trio_routes(0) {
            assert_eq!(history(scene.lab.router(receiver), route.prefix)?, "A", "{} had a gap", route.prefix);
        }
        Ok(())
    })
}

#[test]
fn with_add_path_a_router_gets_every_route_and_loses_them_one_by_one() -> Result<()> {
    play(&TRIO.map(|profile| Profile { add_path: true, ..profile }), |scene| {
        offer_two_paths(scene, true)?;
        scene.check()?;

        for turn in 0..2 {
            for receiver in EACH {
                for route in routes(receiver, 0) {
                    scene.withdraw(others(receiver)[turn], route.prefix)?;
                }
            }
            scene.flush()?;
        }
        for (receiver, route) in trio_routes(0) {
            assert_eq!(history(scene.lab.router(receiver), route.prefix)?, "AWW", "{}", route.prefix);
        }
        Ok(())
    })
}

#[test]
fn a_changed_import_policy_applies_without_a_reset() -> Result<()> {
    stage(&[], |scene| {
        let file = |scene: &Scene, member: usize| scene.lab.folder.join(format!("policy{member}.yaml"));
        let write = |scene: &Scene, member, rules: &str| {
            let next = scene.lab.folder.join("next.yaml");
            fs::write(&next, format!("rules: [{rules}]\n")).and_then(|()| fs::rename(&next, file(scene, member)))
        };
        let options =
            ["import-policy: ../policy0.yaml", "import-policy: ../policy1.yaml", "import-policy: ../policy2.yaml"];
        EACH.into_iter().try_for_each(|member| write(scene, member, ""))?;
        scene.lab.join(&EACH.map(|member| Profile { agent_options: options[member], ..TRIO[member].clone() }))?;

        without_resets(scene, |scene| {
            offer_two_paths(scene, false)?;
            scene.check()?;
            let preferring_short = scene.due.clone();

            for (receiver, route) in trio_routes(0) {
                let [short, long] = others(receiver);
                write(scene, receiver, &format!("{{neighbour: AS{}, local-preference: 200}}", TRIO[long].asn))?;
                scene.expect(short, &route, &[]);
                scene.expect(long, &Announcement { behind: vec![64509, 64510], ..route }, &[receiver]);
            }
            scene.check()?;

            EACH.into_iter().try_for_each(|member| write(scene, member, "{as-path: _64509_, action: reject}"))?;
            scene.due = preferring_short;
            scene.flush()?;
            for (receiver, route) in trio_routes(0) {
                assert_eq!(history(scene.lab.router(receiver), route.prefix)?, "A", "{} had a gap", route.prefix);
            }
            Ok(())
        })
    })
}
