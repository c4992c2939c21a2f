//! Roles (RFC 9234), TCP MD5 (RFC 2385), GTSM (RFC 5082) and blackholing (RFC 7999).

use anyhow::{Result, ensure};
use ixward_e2e::{Announcement, CUSTOMER_ASN, Peer, Profile, ROUTE_SERVER_ASN, Route, eventually};

use crate::customer::Customer;
use crate::recording::history;
use crate::scene::{EACH, Scene, TRIO, others, play, routes, stage};
use crate::watch::watched;

const MISFITS: [usize; 3] = [3, 4, 5];

/// The trio, and then another router of each make, which is to get no session.
fn with_misfits(fit: impl Fn(usize) -> Profile, misfit: impl Fn(usize) -> Profile) -> Vec<Profile> {
    let names = ["BIRD-misfit", "FRR-misfit", "GoBGP-misfit"];
    let renamed = |make: usize| Profile { name: names[make], asn: TRIO[make].asn + 3, ..misfit(make) };
    [EACH.map(fit), EACH.map(renamed)].concat()
}

/// The trio exchange routes, while the misfits neither give nor get any.
fn only_the_trio_connect(scene: &mut Scene) -> Result<()> {
    for misfit in MISFITS {
        routes(misfit, 0).iter().try_for_each(|route| scene.announce(misfit, route, &[]))?;
    }
    scene.announce_all(0)?;
    scene.check()?;
    for misfit in MISFITS {
        assert_eq!(scene.lab.router(misfit).established(Peer::Agent)?, 0);
    }
    Ok(())
}

#[test]
fn roles_must_match_and_otc_is_added_and_stops_a_leak() -> Result<()> {
    // GoBGP has no roles: its agent must tolerate that by default, and not when strict.
    let with_role = |make: usize, role| Profile { role: (make < 2).then_some(role), ..watched(TRIO)[make].clone() };
    let misfit = |make| Profile { agent_options: "  role: strict", ..with_role(make, "peer") };
    stage(&with_misfits(|make| with_role(make, "rs-client"), misfit), |scene| {
        for misfit in MISFITS {
            eventually("a mismatch of roles to be logged", || {
                let log = scene.lab.agent(misfit).log()?;
                ensure!(log.to_lowercase().contains("role mismatch"), "{log}");
                Ok(())
            })?;
        }
        only_the_trio_connect(scene)?;
        let customers = EACH.map(|member| Customer::connect(scene.lab.router(member)));
        let customers = customers.into_iter().collect::<Result<Vec<_>>>()?;
        for &(receiver, _, prefix) in scene.due.keys() {
            assert_eq!(customers[receiver].await_route(prefix)?.otc(), Some(ROUTE_SERVER_ASN), "{prefix}");
        }

        // BIRD and FRR would stop this leak themselves.
        for (leak, sound) in routes(2, 1).into_iter().zip(routes(2, 2)) {
            customers[2].announce(leak.prefix, |attributes| Ok(attributes.with_otc(64510)))?;
            customers[2].announce(sound.prefix, Ok)?;
            let due = scene.lab.router(2).as_received(&Announcement { behind: vec![CUSTOMER_ASN], ..sound });
            scene.due.extend(others(2).map(|receiver| ((receiver, 2, due.prefix), Route { med: None, ..due.clone() })));
            eventually("the leak to be explained to its announcer", || {
                let listing = scene.lab.agent(2).ask(&format!("routes {} --announced", leak.prefix))?;
                ensure!(listing.contains("only-to-customer"), "{listing}");
                Ok(())
            })?;
        }
        scene.check()
    })
}

#[test]
fn tcp_md5_admits_the_right_password_only() -> Result<()> {
    let using = |password, make: usize| Profile { passwords: Some((password, "sesame")), ..TRIO[make].clone() };
    stage(&with_misfits(|make| using("sesame", make), |make| using("barley", make)), |scene| {
        await_dropped_packets(scene, "TcpExtTCPMD5Failure")?;
        only_the_trio_connect(scene)
    })
}

#[test]
fn gtsm_admits_only_packets_that_were_sent_with_a_ttl_of_255() -> Result<()> {
    let guarded = |make: usize| Profile { agent_options: "  gtsm: true", ..TRIO[make].clone() };
    stage(&with_misfits(|make| Profile { gtsm: true, ..guarded(make) }, guarded), |scene| {
        await_dropped_packets(scene, "TcpExtTCPMinTTLDrop")?;
        only_the_trio_connect(scene)
    })
}

/// Waits until each misfit has tried to connect, as a counter in its agent's kernel shows.
fn await_dropped_packets(scene: &Scene, counter: &str) -> Result<()> {
    MISFITS.into_iter().try_for_each(|misfit| {
        eventually(&format!("{} to try", scene.lab.router(misfit).profile.name), || {
            ensure!(scene.lab.agent(misfit).counter(counter)? > 0, "{counter} is 0");
            Ok(())
        })
    })
}

#[test]
fn a_blackhole_gets_the_exchanges_next_hop_if_its_prefix_is_the_members() -> Result<()> {
    play(&TRIO, |scene| {
        let mut refused = Vec::new();
        for member in EACH {
            scene.blackhole(member, 0)?;
            let unmarked = routes(member, 1).map(|route| Announcement::new(route.prefix.addr().into()));
            let foreign = [format!("198.19.0.{member}/32"), format!("3fff::{member}/128")];
            let foreign = foreign.iter().map(|prefix| Ok(Announcement::blackhole(prefix.parse()?)));
            for route in unmarked.into_iter().map(Ok).chain(foreign).collect::<Result<Vec<_>>>()? {
                scene.announce(member, &route, &[])?;
                refused.push(route.prefix);
            }
        }
        scene.flush()?;
        for router in scene.lab.routers() {
            for &prefix in &refused {
                assert_eq!(history(router, prefix)?, "", "{prefix} at {}", router.profile.name);
            }
        }
        Ok(())
    })
}
