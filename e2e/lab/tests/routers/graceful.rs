//! Graceful restart (RFC 4724) of an agent and of a router, and graceful shutdown (RFC 8326).

use anyhow::{Result, ensure};
use ixward_e2e::{Announcement, Peer, Profile, eventually};
use rustix::process::Signal;

use crate::recording::history;
use crate::scene::{EACH, TRIO, others, play, routes, stage, trio_routes};
use crate::watch::{Watch, watched};

fn restarting() -> [Profile; 3] {
    TRIO.map(|profile| Profile { graceful_restart: true, ..profile })
}

#[test]
fn an_agents_restart_withdraws_only_what_went_meanwhile() -> Result<()> {
    stage(&watched(restarting()), |scene| {
        (0..3).try_for_each(|slot| scene.announce_all(slot))?;
        let (watch, mut gone) = (Watch::begin(scene)?, Vec::new());
        for member in EACH {
            scene.lab.members[member].agents[0].stop(Signal::TERM)?;
            eventually("the router to miss its agent", || {
                ensure!(scene.lab.router(member).established(Peer::Agent)? == 0, "it has not");
                Ok(())
            })?;
            scene.check()?;

            // One route that its router announces, and one that it holds.
            for (announcer, slot) in [(member, 1), (others(member)[0], 2)] {
                for route in routes(announcer, slot) {
                    scene.withdraw(announcer, route.prefix)?;
                    gone.push(route.prefix);
                }
            }
            scene.lab.members[member].agents[0].start()?;
            scene.lab.await_member(member)?;
            scene.flush()?;
        }
        watch.end(scene, &gone)?;

        // SIGINT is for good.
        scene.lab.members[0].agents[0].stop(Signal::INT)?;
        scene.due.retain(|&(receiver, announcer, _), _| receiver != 0 && announcer != 0);
        scene.check()
    })
}

#[test]
fn a_routers_restart_withdraws_only_what_it_does_not_announce_again() -> Result<()> {
    stage(&restarting(), |scene| {
        scene.announce_all(0)?;
        scene.announce_all(1)?;
        scene.check()?;
        for member in EACH {
            scene.lab.members[member].router.crash();
            scene.check_only(others(member))?;
            routes(member, 1).iter().try_for_each(|route| scene.withdraw(member, route.prefix))?;
            scene.lab.members[member].router.start()?;
            scene.flush()?;
            for router in others(member).map(|other| scene.lab.router(other)) {
                for (slot, told) in [(0, "A"), (1, "AW")] {
                    for route in routes(member, slot) {
                        assert_eq!(history(router, route.prefix)?, told, "{} at {}", route.prefix, router.profile.name);
                    }
                }
            }
        }
        Ok(())
    })
}

#[test]
fn a_route_that_is_shutting_down_gives_way_without_a_gap() -> Result<()> {
    play(&TRIO, |scene| {
        // Each announces only to the receiver, so that neither prefers the other's route to its own.
        let offer = |route: &Announcement, other: usize| route.with_policy([format!("0:{}", TRIO[other].asn)]);
        let longer = |route, other| Announcement { behind: vec![64510], ..offer(route, other) };
        let leaving = |route, other| Announcement { communities: vec!["65535:0".into()], ..offer(route, other) };
        let cases: Vec<_> = trio_routes(0).map(|(receiver, route)| (receiver, others(receiver), route)).collect();
        for (receiver, [short, long], route) in &cases {
            scene.announce(*long, &longer(route, *short), &[])?;
            scene.announce(*short, &offer(route, *long), &[*receiver])?;
        }
        scene.check()?;

        for (receiver, [short, long], route) in &cases {
            scene.announce(*short, &leaving(route, *long), &[])?;
            scene.expect(*long, &longer(route, *short), &[*receiver]);
        }
        scene.check()?;

        // As the last resort it is still used, and keeps its community.
        for (receiver, [short, long], route) in &cases {
            scene.withdraw(*long, route.prefix)?;
            scene.expect(*short, &leaving(route, *long), &[*receiver]);
        }
        scene.flush()?;
        for (receiver, _, route) in &cases {
            assert_eq!(history(scene.lab.router(*receiver), route.prefix)?, "A", "{} had a gap", route.prefix);
        }
        Ok(())
    })
}
