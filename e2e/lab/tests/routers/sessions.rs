//! The BGP session between a router and its agent.

use anyhow::{Result, ensure};
use ixward_e2e::{Bird, Frr, Profile, eventually};

use crate::recording::{self, history};
use crate::scene::{EACH, TRIO, others, play, routes, stage, trio_routes};

#[test]
fn a_lost_session_withdraws_its_routes_until_the_router_is_back() -> Result<()> {
    stage(&TRIO, |scene| {
        scene.announce_all(0)?;
        for (member, route) in trio_routes(1) {
            let [denied, allowed] = others(member);
            scene.announce(member, &route.with_policy([format!("0:{}", TRIO[denied].asn)]), &[allowed])?;
        }
        scene.check()?;

        for member in EACH {
            scene.lab.members[member].router.crash();
            let due = scene.due.clone();
            scene.due.retain(|&(_, announcer, _), _| announcer != member);
            scene.check_only(others(member))?;

            scene.lab.members[member].router.start()?;
            scene.due = due;
            scene.flush()?;
            let [denied, allowed] = others(member).map(|other| scene.lab.router(other));
            for route in routes(member, 1) {
                assert_eq!(history(allowed, route.prefix)?, "AWA", "{}", route.prefix);
                assert_eq!(history(denied, route.prefix)?, "", "{}", route.prefix);
            }
        }
        Ok(())
    })
}

/// GoBGP never sends a ROUTE-REFRESH, since it keeps all that it receives.
#[test]
fn a_route_refresh_sends_the_table_again() -> Result<()> {
    play(&TRIO, |scene| {
        scene.announce_all(0)?;
        scene.flush()?;
        let announcements = |receiver, prefix| -> Result<usize> {
            Ok(recording::read(scene.lab.router(receiver))?.iter().filter(|message| message.prefix == prefix).count())
        };
        let mut before = Vec::new();
        for &(receiver, _, prefix) in scene.due.keys().filter(|(receiver, ..)| *receiver < 2) {
            before.push((receiver, prefix, announcements(receiver, prefix)?));
        }

        let reload = |words| Bird::ask(scene.lab.router(0), &format!("reload {words} \"agent_*\""));
        // BIRD 3 has only the second form.
        reload("in").or_else(|_| reload("bgp in"))?;
        Frr::ask(scene.lab.router(1), "clear bgp ipv4 unicast * soft in\nclear bgp ipv6 unicast * soft in")?;
        for (receiver, prefix, count) in before {
            eventually(&format!("{prefix} to reach {} again", TRIO[receiver].name), || {
                ensure!(announcements(receiver, prefix)? > count, "it has not");
                Ok(())
            })?;
        }
        scene.flush()?;
        for router in scene.lab.routers() {
            assert_eq!(recording::withdrawals(router)?, []);
        }
        Ok(())
    })
}

#[test]
fn ipv4_routes_travel_with_ipv6_next_hops_to_the_routers_that_take_them() -> Result<()> {
    let [bird, frr, gobgp] = TRIO.map(|profile| Profile { ipv6_only: true, ..profile });
    play(&[bird, frr, gobgp, Profile::new("Dual", 64504, &Bird)], |scene| {
        for (member, route) in trio_routes(0) {
            let without = if route.prefix.addr().is_ipv4() { vec![member, 3] } else { vec![member] };
            scene.announce(member, &route, &scene.all_but(&without))?;
        }
        routes(3, 0).iter().try_for_each(|route| scene.announce(3, route, &EACH))?;
        scene.check()
    })
}
