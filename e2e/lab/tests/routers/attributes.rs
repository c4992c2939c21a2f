//! What a route keeps, loses and gains on its way.

use anyhow::Result;
use ixward_e2e::{Announcement, CUSTOMER_ASN, Parts, Profile, ROUTE_SERVER_ASN as RS, Route};

use crate::customer::Customer;
use crate::recording;
use crate::scene::{EACH, NO_EXPORT, Scene, TRIO, others, play, routes, trio_routes};

const NO_ADVERTISE: &str = "65535:65282";

#[test]
fn attributes_arrive_unchanged_and_control_communities_do_not() -> Result<()> {
    play(&TRIO, |scene| {
        for (member, route) in trio_routes(0) {
            let [first, second] = others(member).map(|other| TRIO[other].asn);
            let route = Announcement {
                behind: vec![64510, 65550, 65550, 64509],
                med: 4_000_000 + TRIO[member].asn,
                communities: ["64510:1", "64510:65535", "65550:0:64501", "65550:4294967295:7"].map(String::from).into(),
                policy: vec![format!("0:{RS}"), format!("{RS}:{first}"), format!("{RS}:1:{second}"), "0:64508".into()],
                ..route
            };
            scene.announce(member, &route, &others(member))?;
        }
        scene.check()
    })
}

#[test]
fn an_unknown_transitive_attribute_arrives_unchanged() -> Result<()> {
    // Optional, transitive and partial, with the type that RFC 2042 reserves for development.
    let add = |attributes| Parts::of(&attributes).set(0xe0, 255, &[0x01, 0x23, 0x45, 0x67, 0x89]).join();
    const AS_RECORDED: &str = "ff:e0:0123456789";

    play(&TRIO.map(|profile| Profile { customer: true, ..profile }), |scene| {
        let customers = scene.lab.routers().map(Customer::connect).collect::<Result<Vec<_>>>()?;
        for (member, route) in trio_routes(0) {
            customers[member].announce(route.prefix, add)?;
            let due = scene.lab.router(member).as_received(&Announcement { behind: vec![CUSTOMER_ASN], ..route });
            for receiver in others(member) {
                recording::await_announcement(scene.lab.router(receiver), due.prefix, |seen| {
                    seen.unknown.split(' ').any(|attribute| attribute == AS_RECORDED)
                })?;
                scene.due.insert((receiver, member, due.prefix), Route { med: None, ..due.clone() });
            }
        }
        scene.check()
    })
}

#[test]
fn prepends_and_no_export_reach_only_the_members_named() -> Result<()> {
    play(&TRIO, |scene| {
        for member in EACH {
            let [first, second] = others(member);
            let [first_asn, second_asn] = [TRIO[first].asn, TRIO[second].asn];
            let mut case = |slot, policy: &[String], effects| expect(scene, member, slot, policy, effects);
            case(0, &[format!("65512:{first_asn}")], [(2, None), (0, None)])?;
            case(1, &[format!("{RS}:103:{second_asn}")], [(0, None), (3, None)])?;
            case(2, &[format!("65501:{RS}")], [(1, None), (1, None)])?;
            case(3, &[format!("{RS}:102:0")], [(2, None), (2, None)])?;
            let marks = [format!("65281:{first_asn}"), format!("{RS}:65282:{second_asn}")];
            case(4, &marks, [(0, Some(NO_EXPORT)), (0, Some(NO_ADVERTISE))])?;
            let both = [format!("{RS}:65281:{second_asn}"), format!("65511:{second_asn}")];
            case(5, &both, [(0, None), (1, Some(NO_EXPORT))])?;
        }
        scene.check()
    })
}

/// Announces under `policy`. Each of the other two members is due so many prepends, and perhaps a community.
fn expect(
    scene: &mut Scene,
    member: usize,
    slot: u8,
    policy: &[String],
    effects: [(usize, Option<&str>); 2],
) -> Result<()> {
    for route in routes(member, slot) {
        let route = Announcement { behind: vec![64510], ..route.with_policy(policy) };
        scene.announce(member, &route, &others(member))?;
        for (receiver, (prepends, community)) in others(member).into_iter().zip(effects) {
            scene.treat((receiver, member, route.prefix), prepends, community)?;
        }
    }
    Ok(())
}
