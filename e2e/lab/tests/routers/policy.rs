//! Who gets a route, and who is told when it goes.

use anyhow::Result;
use ixward_e2e::{Announcement, Profile, ROUTE_SERVER_ASN as RS};

use crate::recording::history;
use crate::scene::{TRIO, others, play, trio_routes};

#[test]
fn a_route_is_announced_replaced_narrowed_widened_and_withdrawn() -> Result<()> {
    play(&TRIO, |scene| {
        scene.announce_all(0)?;
        scene.check()?;

        let replaced =
            || trio_routes(0).map(|(member, route)| (member, Announcement { behind: vec![64510], med: 7, ..route }));
        for (member, route) in replaced() {
            scene.announce(member, &route, &others(member))?;
        }
        scene.check()?;

        for (member, route) in replaced() {
            let [dropped, kept] = others(member);
            scene.announce(member, &route.with_policy([format!("0:{}", TRIO[dropped].asn)]), &[kept])?;
        }
        scene.check()?;

        for (member, route) in replaced() {
            let [restored, dropped] = others(member);
            scene.announce(member, &route.with_policy([format!("{RS}:0:{}", TRIO[dropped].asn)]), &[restored])?;
        }
        scene.check()?;

        for (member, route) in replaced() {
            scene.withdraw(member, route.prefix)?;
        }
        scene.flush()?;

        // A replacement is no withdrawal, and a member that was dropped earlier is not told again.
        for (member, route) in replaced() {
            let told = |receiver| history(scene.lab.router(receiver), route.prefix);
            let [first, second] = others(member);
            assert_eq!([told(member)?, told(first)?, told(second)?], ["", "AWAW", "AW"], "{}", route.prefix);
        }
        Ok(())
    })
}

#[test]
fn a_member_that_never_had_a_route_hears_nothing_of_it() -> Result<()> {
    play(&TRIO, |scene| {
        // Between the two slots, each router is denied by each other.
        let cases = || {
            [0, 1].into_iter().flat_map(|slot| {
                trio_routes(slot).map(move |(member, route)| {
                    let mut pair = others(member);
                    pair.rotate_left(slot.into());
                    (member, route.with_policy([format!("0:{}", TRIO[pair[0]].asn)]), pair)
                })
            })
        };
        for med in [1, 2] {
            for (member, route, [_, allowed]) in cases() {
                scene.announce(member, &Announcement { med, ..route }, &[allowed])?;
            }
            scene.check()?;
        }
        for (member, route, _) in cases() {
            scene.withdraw(member, route.prefix)?;
        }
        scene.flush()?;

        for (_, route, [denied, allowed]) in cases() {
            assert_eq!(history(scene.lab.router(denied), route.prefix)?, "", "{}", route.prefix);
            assert_eq!(history(scene.lab.router(allowed), route.prefix)?, "AW", "{}", route.prefix);
        }
        Ok(())
    })
}

#[test]
fn to_nobody_holds_for_members_with_32_bit_asns() -> Result<()> {
    let trio = TRIO.map(|profile| Profile { asn: 65540 + profile.asn % 10, ..profile });
    play(&trio, |scene| {
        for (member, route) in trio_routes(0) {
            scene.announce(member, &route.with_policy([format!("0:{RS}")]), &[])?;
        }
        for (member, route) in trio_routes(1) {
            let [chosen, _] = others(member);
            let policy = [format!("0:{RS}"), format!("{RS}:1:{}", trio[chosen].asn)];
            scene.announce(member, &route.with_policy(policy), &[chosen])?;
        }
        // A standard community names no such member: not by AS_TRANS, and not by the low half of its ASN.
        for (member, route) in trio_routes(2) {
            let low_half = trio[others(member)[0]].asn & 0xffff;
            let policy = [format!("0:{RS}"), format!("{RS}:23456"), format!("{RS}:{low_half}")];
            scene.announce(member, &route.with_policy(policy), &[])?;
        }
        scene.flush()?;

        for (member, route) in trio_routes(0).chain(trio_routes(2)) {
            for receiver in others(member) {
                assert_eq!(history(scene.lab.router(receiver), route.prefix)?, "", "{}", route.prefix);
            }
        }
        Ok(())
    })
}
