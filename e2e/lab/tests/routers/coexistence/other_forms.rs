//! Denials that a classic server may act on, and that ixward does not read.

use anyhow::Result;
use ixward_bgp::{Attributes, Community};
use ixward_e2e::{Announcement, Bird, CUSTOMER_ASN, Parts, Profile, Route};

use super::bridge::beside_classic;
use crate::customer::Customer;
use crate::recording::history;
use crate::scene::routes;
use crate::watch::watched;

/// What arouteserver suggests in place of a 32-bit route server ASN.
const PLACEHOLDER: u16 = 65534;
/// The extended community `rt:0:64501`.
const NOT_TO_ALDER: [u8; 8] = [0, 2, 0, 0, 0, 0, 0xfb, 0xf5];

#[test]
fn a_denial_in_another_form_still_holds_for_a_member_that_has_moved() -> Result<()> {
    let names = [("Alder", 64501), ("Birch", 64502), ("Cedar", 64503)];
    beside_classic(&watched(names.map(|(name, asn)| Profile::new(name, asn, &Bird))), |scene, bridge| {
        bridge.move_over(scene, 0)?;
        bridge.move_over(scene, 1)?;
        let customer = Customer::connect(scene.lab.router(2))?;
        let only_to_birch = |route: Attributes| {
            Ok(route.with_community(Community(0, PLACEHOLDER)).with_community(Community(PLACEHOLDER, 64502)))
        };
        for (extended, standard) in routes(2, 0).into_iter().zip(routes(2, 1)) {
            customer.announce(extended.prefix, |route| Parts::of(&route).set(0xc0, 16, &NOT_TO_ALDER).join())?;
            customer.announce(standard.prefix, only_to_birch)?;
            let due = scene.lab.router(2).as_received(&Announcement { behind: vec![CUSTOMER_ASN], ..standard });
            scene.due.insert((1, 2, due.prefix), Route { med: None, ..due });
        }
        scene.flush()?;
        for route in routes(2, 0).into_iter().chain(routes(2, 1)) {
            assert!(bridge.has_from_router(2, route.prefix)?, "the classic server lacks {}", route.prefix);
            assert_eq!(history(scene.lab.router(0), route.prefix)?, "", "{}", route.prefix);
        }
        Ok(())
    })
}
