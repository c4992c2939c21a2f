//! The Adj-RIB-Out, judged by what a router that reads its messages ends up holding.

use std::collections::{BTreeMap, HashMap, HashSet};

use ipnet::IpNet;
use ixward_bgp::{AdjRibOut, Attributes, Encoding, Family, Nlri, Written};
use rand::prelude::*;

use crate::wire::*;

type Table = BTreeMap<Nlri, Attributes>;

/// Applies the messages, none of which may be needless.
fn apply(router: &mut Table, written: &Written, encoding: Encoding) {
    let (mut announced, mut withdrawn) = (0, 0);
    for update in updates(&written.messages, encoding) {
        assert_eq!(update.end_of_rib, None);
        for nlri in update.withdrawn {
            assert!(router.remove(&nlri).is_some(), "{nlri} was withdrawn but never sent");
            withdrawn += 1;
        }
        for (attributes, routes) in update.announced {
            for nlri in routes {
                assert_ne!(router.insert(nlri, attributes.clone()), Some(attributes.clone()), "{nlri} did not change");
                announced += 1;
            }
        }
    }
    assert_eq!((written.announced, written.withdrawn), (announced, withdrawn));
}

fn prefix(family: Family, index: u32) -> IpNet {
    let text = match family {
        Family::Ipv4 => format!("10.{}.{}.0/24", index >> 8, index & 0xff),
        Family::Ipv6 => format!("2001:db8:{index:x}::/48"),
    };
    nlri(&text).prefix
}

/// A route that shows its source as its path.
fn candidate(prefix: &IpNet, source: u32, med: u32) -> Attributes {
    let next_hop = if Family::of(prefix) == Family::Ipv4 { "192.0.2.1" } else { "2001:db8::1" };
    route(&[source], next_hop).with_med(med)
}

#[test]
fn the_router_holds_what_a_naive_model_says() {
    let mixed = Encoding { add_path: Family::Ipv6.into(), ..NARROW };
    let ipv4_only = Encoding { families: Family::Ipv4.into(), ..WIDE };
    for (seed, encoding) in (0..).zip([WIDE, ADD_PATH, mixed, ipv4_only]) {
        let mut rng = StdRng::seed_from_u64(seed);
        let (mut rib, mut router) = (AdjRibOut::new(encoding, false), Table::new());
        let mut model: BTreeMap<IpNet, Vec<Attributes>> = BTreeMap::new();
        for _ in 0..500 {
            let mut changed = Vec::new();
            for _ in 0..rng.random_range(0..8) {
                let prefix = prefix(if rng.random() { Family::Ipv4 } else { Family::Ipv6 }, rng.random_range(0..6));
                let mut sources = vec![1, 2, 2, 3, 70_000, 4_200_000_000];
                sources.shuffle(&mut rng);
                sources.truncate(rng.random_range(0..5));
                model.insert(prefix, sources.iter().map(|&s| candidate(&prefix, s, rng.random_range(0..2))).collect());
                changed.push(prefix);
            }
            let ids = |router: &Table| -> HashMap<_, _> {
                router.iter().map(|(nlri, route)| ((nlri.prefix, route.clone()), nlri.path_id)).collect()
            };
            let before = ids(&router);
            apply(&mut router, &rib.update(changed, |prefix| model[prefix].clone()), encoding);

            let carried = model.iter().filter(|(prefix, _)| encoding.families.contains(Family::of(prefix)));
            let due = carried.flat_map(|(prefix, routes)| {
                let count = if encoding.add_path.contains(Family::of(prefix)) { usize::MAX } else { 1 };
                routes.iter().take(count).map(move |route| (*prefix, route))
            });
            let due: HashSet<_> = due.collect();
            assert_eq!(router.iter().map(|(nlri, route)| (nlri.prefix, route)).collect::<HashSet<_>>(), due);
            assert_eq!((router.len(), rib.routes()), (due.len(), due.len()));
            assert!(ids(&router).iter().all(|(route, id)| before.get(route).is_none_or(|earlier| earlier == id)));
        }
    }
}

#[test]
fn equal_attributes_share_full_messages() {
    for (family, bytes_each) in [(Family::Ipv4, 4), (Family::Ipv6, 7)] {
        let prefixes: Vec<IpNet> = (0..10_000).map(|index| prefix(family, index)).collect();
        let (mut rib, mut router) = (AdjRibOut::new(WIDE, false), Table::new());
        let fewest = (10_000 * bytes_each as usize).div_ceil(4000);

        let written = rib.update(prefixes.clone(), |prefix| vec![candidate(prefix, 1, 0)]);
        apply(&mut router, &written, WIDE);
        assert_eq!((router.len(), messages(&written.messages).len()), (10_000, fewest));

        let written = rib.update(prefixes, |_| Vec::new());
        apply(&mut router, &written, WIDE);
        assert_eq!((router.len(), messages(&written.messages).len()), (0, fewest));
    }
}

#[test]
fn a_refresh_sends_one_family_again_in_steps() {
    let mut prefixes: Vec<IpNet> = (0..9).flat_map(|i| [prefix(Family::Ipv4, i), prefix(Family::Ipv6, i)]).collect();
    prefixes.extend(["0.0.0.0/0", "::/0"].map(|default| nlri(default).prefix));
    let (mut rib, mut router) = (AdjRibOut::new(ADD_PATH, false), Table::new());
    let ranked = |prefix: &IpNet| [candidate(prefix, 1, 0), candidate(prefix, 2, 0)];
    apply(&mut router, &rib.update(prefixes, ranked), ADD_PATH);
    for (family, step) in [(Family::Ipv4, 3), (Family::Ipv6, 5)] {
        let mut again = Table::new();
        rib.start_refresh(family);
        while rib.is_refreshing() {
            let written = rib.refresh(step, ranked);
            assert!(written.announced <= 2 * step);
            apply(&mut again, &written, ADD_PATH);
        }
        assert!(again.iter().eq(router.iter().filter(|(nlri, _)| Family::of(&nlri.prefix) == family)));
    }
}

#[test]
fn a_route_that_the_router_cannot_take_gives_way_to_the_next() {
    let prefix = prefix(Family::Ipv4, 0);
    for (best, reason) in [
        (
            route(&[1], "2001:db8::1"),
            "it has an IPv6 next hop, and the router has not offered to take those (RFC 8950)",
        ),
        (route(&[1], "127.0.0.1"), "its next hop is a loopback address"),
        (route(&[70_000; 800], "192.0.2.1"), "it does not fit in an UPDATE to this router"),
    ] {
        let ranked = vec![best, candidate(&prefix, 2, 0)];
        let written = AdjRibOut::new(NARROW, false).update(vec![prefix], |_| ranked.clone());
        assert_eq!(written.withheld, [(prefix, reason)]);
        assert_eq!(updates(&written.messages, NARROW)[0].announced[0].0, ranked[1]);
    }
}

#[test]
fn a_changed_path_replaces_its_old_self() {
    let (prefix, mut rib, mut router) = (prefix(Family::Ipv4, 0), AdjRibOut::new(ADD_PATH, false), Table::new());
    let [first, second, changed] = [(1, 0), (2, 0), (1, 9)].map(|(source, med)| candidate(&prefix, source, med));
    apply(&mut router, &rib.update(vec![prefix], |_| [first.clone(), second.clone()]), ADD_PATH);
    let written = rib.update(vec![prefix], |_| [second.clone(), changed.clone()]);
    apply(&mut router, &written, ADD_PATH);
    assert_eq!((written.announced, written.withdrawn, &router[&Nlri { prefix, path_id: 1 }]), (1, 0, &changed));
}

#[test]
fn both_families_may_share_attributes_but_not_a_message() {
    let encoding = Encoding { extended_next_hop: true, ..WIDE };
    let prefixes = vec![prefix(Family::Ipv4, 0), prefix(Family::Ipv6, 0)];
    let written = AdjRibOut::new(encoding, false).update(prefixes.clone(), |_| [route(&[1], "2001:db8::1")]);
    let mut router = Table::new();
    apply(&mut router, &written, encoding);
    assert!(router.keys().map(|nlri| nlri.prefix).eq(prefixes));
}
