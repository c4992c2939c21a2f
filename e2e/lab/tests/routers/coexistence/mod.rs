//! Beside a classic route server, set up and operated as docs/coexistence.md says.

pub mod bridge;
mod other_forms;
mod shadow;

use anyhow::{Result, ensure};
use ixward_directory::Side;
use ixward_e2e::{Announcement, Bird, GATEWAY_ASN, Peer, Profile, ROUTE_SERVER_ASN as RS, eventually};
use rustix::process::Signal;

use self::bridge::beside_classic;
use crate::recording::history;
use crate::scene::{EACH, NO_EXPORT, Scene, TRIO, others, routes, trio_routes};
use crate::watch::{Watch, watched};

/// Slots whose route is kept from one of the trio.
const NOT_TO_FIRST: u8 = 1;
const ONLY_TO_FIRST: u8 = 2;
const FREE_SLOTS: u8 = 4;

/// Each of the trio announces to all, to all but one, to only one, and with prepends and NO_EXPORT.
fn announce_policies(scene: &mut Scene) -> Result<()> {
    scene.announce_all(0)?;
    for member in EACH {
        let [first, second] = others(member);
        let [first_asn, second_asn] = [first, second].map(|other| TRIO[other].asn);
        for route in routes(member, NOT_TO_FIRST) {
            scene.announce(member, &route.with_policy([format!("0:{first_asn}")]), &[second])?;
        }
        for route in routes(member, ONLY_TO_FIRST) {
            scene.announce(member, &route.with_policy([format!("0:{RS}"), format!("{RS}:1:{first_asn}")]), &[first])?;
        }
        for route in routes(member, 3) {
            let policy = [format!("65513:{first_asn}"), format!("{RS}:101:0"), format!("65281:{second_asn}")];
            scene.announce(member, &route.with_policy(policy), &[first, second])?;
            scene.treat((first, member, route.prefix), 3, None)?;
            scene.treat((second, member, route.prefix), 1, Some(NO_EXPORT))?;
        }
    }
    scene.check()
}

/// By neither path, and at no time.
fn denied_routes_never_arrived(scene: &mut Scene) -> Result<()> {
    scene.flush()?;
    for (slot, denied) in [(NOT_TO_FIRST, 0), (ONLY_TO_FIRST, 1)] {
        for (member, route) in trio_routes(slot) {
            let router = scene.lab.router(others(member)[denied]);
            assert_eq!(history(router, route.prefix)?, "", "{} at {}", route.prefix, router.profile.name);
        }
    }
    Ok(())
}

#[test]
fn the_first_member_to_move_keeps_every_route_and_reaches_the_others() -> Result<()> {
    beside_classic(&watched(TRIO), |scene, bridge| {
        announce_policies(scene)?;
        let watch = Watch::begin(scene)?;
        bridge.move_over(scene, 0)?;

        // The classic server's best path is denied to the member that moved, so the gateway has to bring the other.
        for route in routes(1, FREE_SLOTS) {
            let longer = Announcement { behind: vec![64510], ..route.with_policy([format!("0:{}", TRIO[1].asn)]) };
            scene.announce(2, &longer, &[0])?;
            scene.announce(1, &route.with_policy([0, 2].map(|denied| format!("0:{}", TRIO[denied].asn))), &[])?;
        }
        let kept_back = routes(0, FREE_SLOTS);
        for route in &kept_back {
            scene.announce(0, &route.with_policy([format!("0:{GATEWAY_ASN}")]), &[])?;
        }
        EACH.into_iter().try_for_each(|member| scene.blackhole(member, 0))?;
        scene.flush()?;
        for route in &kept_back {
            assert!(!bridge.has_from_gateway(route.prefix)?, "the exchange has seen {}", route.prefix);
        }

        bridge.gateway.stop(Signal::TERM)?;
        bridge.gateway.start()?;
        denied_routes_never_arrived(scene)?;
        watch.end(scene, &[])
    })
}

#[test]
fn members_move_over_one_at_a_time_and_back_and_lose_no_prefix() -> Result<()> {
    beside_classic(&watched(TRIO), |scene, bridge| {
        announce_policies(scene)?;
        let watch = Watch::begin(scene)?;
        for member in EACH {
            bridge.move_over(scene, member)?;
            scene.flush()?;
        }
        eventually("the exchange to see no route", || {
            let held = bridge.gateway.status()?.held_routes;
            ensure!(held == 0, "the gateway holds {held}");
            Ok(())
        })?;
        for member in EACH {
            bridge.move_back(scene, member)?;
            scene.flush()?;
        }
        denied_routes_never_arrived(scene)?;
        watch.end(scene, &[])
    })
}

#[test]
fn a_fallback_session_brings_no_denied_route() -> Result<()> {
    // Enough classic ports that "to all but" is the shorter way to write a policy.
    let names = [("Alder", 64501), ("Birch", 64502), ("Cedar", 64503), ("Hazel", 64504), ("Maple", 64505)];
    beside_classic(&names.map(|(name, asn)| Profile::new(name, asn, &Bird)), |scene, bridge| {
        bridge.move_over(scene, 0)?;
        bridge.add_agent(scene, 1)?;
        bridge.set_classic(scene, 1, false)?;

        let denied = routes(0, NOT_TO_FIRST);
        for route in &denied {
            scene.announce(0, &route.with_policy(["0:64502"]), &[2, 3, 4])?;
        }
        scene.check()?;
        // These follow on the same sessions.
        for route in routes(2, 0) {
            scene.announce(2, &route, &scene.all_but(&[2]))?;
        }
        scene.check()?;
        scene.lab.members[1].router.disconnect(Peer::Classic)?;
        scene.flush()?;
        for route in &denied {
            assert_eq!(history(scene.lab.router(1), route.prefix)?, "", "{}", route.prefix);
        }
        Ok(())
    })
}

#[test]
fn with_the_partner_down_past_the_stale_time_routers_use_the_classic_server() -> Result<()> {
    let [bird, frr, gobgp] = TRIO.map(|profile| Profile { agent_options: "stale-time: 3s", ..profile });
    beside_classic(&watched([bird, frr, gobgp, Profile::new("Stayer", 64504, &Bird)]), |scene, bridge| {
        let announce = |scene: &mut Scene, slot| {
            let mut all = (0..4).flat_map(|member| routes(member, slot).map(|route| (member, route)));
            all.try_for_each(|(member, route)| scene.announce(member, &route, &scene.all_but(&[member])))
        };
        announce(scene, 0)?;
        for member in EACH {
            bridge.add_agent(scene, member)?;
            bridge.set_classic(scene, member, false)?;
        }
        let watch = Watch::begin(scene)?;

        let lab = &mut scene.lab;
        lab.runtime.block_on(lab.registries[Side::B].stop())?;
        lab.runtime.block_on(lab.servers.kill_server(Side::B))?;
        EACH.into_iter().try_for_each(|member| scene.lab.await_table(member, Peer::Agent, Vec::new()))?;
        announce(scene, 1)?;
        (0..4).try_for_each(|member| scene.lab.await_table(member, Peer::Classic, scene.due_to(member)))?;

        let lab = &mut scene.lab;
        lab.runtime.block_on(lab.registries[Side::B].start())?;
        lab.runtime.block_on(lab.servers.start_server(Side::B))?;
        scene.check()?;
        watch.end(scene, &[])
    })
}
