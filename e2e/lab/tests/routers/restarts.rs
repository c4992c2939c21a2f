//! Route servers and registries that go and come back, and members that come late.

use anyhow::Result;
use ixward_directory::Side;
use ixward_e2e::{Lab, Profile, ROUTE_SERVER_ASN as RS};

use crate::recording::{history, withdrawals};
use crate::scene::{EACH, Scene, TRIO, others, play, routes, trio_routes};

#[derive(Clone, Copy, Debug)]
enum Signal {
    Term,
    Kill,
}

fn take_down(scene: &mut Scene, side: Side, signal: Signal) -> Result<()> {
    let Lab { servers, runtime, .. } = &mut scene.lab;
    match signal {
        Signal::Term => runtime.block_on(servers.stop_server(side))?,
        Signal::Kill => runtime.block_on(servers.kill_server(side))?,
    }
    scene.lab.await_outage(0, side)
}

fn bring_back(scene: &mut Scene, side: Side) -> Result<()> {
    scene.lab.runtime.block_on(scene.lab.servers.start_server(side))?;
    scene.lab.await_members()
}

#[test]
fn restarting_either_server_withdraws_nothing_and_new_routes_flow() -> Result<()> {
    play(&TRIO, |scene| {
        scene.announce_all(0)?;
        scene.check()?;
        let restarts = Side::BOTH.into_iter().flat_map(|side| [(side, Signal::Term), (side, Signal::Kill)]);
        for ((side, signal), slot) in restarts.zip(1..) {
            take_down(scene, side, signal)?;
            scene.check()?;
            bring_back(scene, side)?;

            scene.announce_all(slot)?;
            scene.flush()?;
            for router in scene.lab.routers() {
                assert_eq!(withdrawals(router)?, [], "{} after {signal:?} to {side}", router.profile.name);
            }
        }
        Ok(())
    })
}

#[test]
fn changes_made_during_an_outage_arrive() -> Result<()> {
    play(&TRIO, |scene| {
        for (side, [withdrawn, narrowed, added]) in [(Side::A, [0, 1, 2]), (Side::B, [3, 4, 5])] {
            scene.announce_all(withdrawn)?;
            scene.announce_all(narrowed)?;
            scene.check()?;
            take_down(scene, side, Signal::Kill)?;

            // The server that is left withdraws by itself.
            for (member, route) in trio_routes(withdrawn) {
                scene.withdraw(member, route.prefix)?;
            }
            scene.check()?;

            // A new policy or route takes both.
            for (member, route) in trio_routes(narrowed) {
                let [dropped, kept] = others(member);
                scene.announce(member, &route.with_policy([format!("0:{}", TRIO[dropped].asn)]), &[kept])?;
            }
            scene.announce_all(added)?;
            bring_back(scene, side)?;
            scene.flush()?;

            for (member, route) in trio_routes(withdrawn) {
                for receiver in others(member) {
                    assert_eq!(history(scene.lab.router(receiver), route.prefix)?, "AW", "{}", route.prefix);
                }
            }
        }
        Ok(())
    })
}

#[test]
fn routes_flow_while_the_database_or_both_registries_are_down() -> Result<()> {
    play(&TRIO, |scene| {
        scene.announce_all(0)?;
        scene.lab.runtime.block_on(scene.lab.registries.stop_database())?;
        scene.announce_all(1)?;
        scene.flush()?;

        for side in Side::BOTH {
            scene.lab.runtime.block_on(scene.lab.registries[side].stop())?;
            take_down(scene, side, Signal::Kill)?;
            bring_back(scene, side)?;
        }
        scene.announce_all(2)?;
        scene.flush()?;

        let Lab { registries, runtime, .. } = &mut scene.lab;
        runtime.block_on(registries.start_database())?;
        Side::BOTH.into_iter().try_for_each(|side| runtime.block_on(registries[side].start()))?;
        scene.lab.join(&[Profile { name: "BIRD-late", asn: 64504, ..TRIO[0].clone() }])?;
        scene.lab.await_members()?;
        for router in scene.lab.routers() {
            assert_eq!(withdrawals(router)?, [], "{}", router.profile.name);
        }
        Ok(())
    })
}

#[test]
fn late_joiners_get_the_routes_that_they_are_due_and_disturb_nobody() -> Result<()> {
    let names = ["BIRD-late", "FRR-late", "GoBGP-late"];
    let late = EACH.map(|make| Profile { name: names[make], asn: TRIO[make].asn + 3, ..TRIO[make].clone() });
    play(&TRIO, |scene| {
        // The policies name members that the directory does not have yet.
        for member in EACH {
            let ([first, second], named) = (others(member), late[member].asn);
            let audiences = [
                (vec![], vec![first, second, 3, 4, 5]),
                (vec![format!("0:{named}")], vec![first, second, first + 3, second + 3]),
                (vec![format!("0:{RS}"), format!("{RS}:{named}")], vec![member + 3]),
            ];
            for ((policy, audience), slot) in audiences.iter().zip(0..) {
                for route in routes(member, slot) {
                    scene.announce(member, &route.with_policy(policy), audience)?;
                }
            }
        }
        scene.check()?;

        scene.lab.join(&late)?;
        scene.flush()?;
        for router in scene.lab.routers() {
            assert_eq!(withdrawals(router)?, [], "{}", router.profile.name);
        }
        Ok(())
    })
}
