//! The Adj-RIB-In across a peer's restart.

use ixward_bgp::{AdjRibIn, Families, Family, Nlri};

use crate::wire::*;

#[test]
fn a_route_is_stale_until_it_is_announced_again_or_withdrawn() {
    let [first, other, ipv6] = ["10.0.0.0/8", "10.0.0.0/9", "2001:db8::/32"].map(nlri);
    let (second, mut rib) = (Nlri { path_id: 7, ..first }, AdjRibIn::default());
    for nlri in [first, second, other, ipv6] {
        rib.insert(nlri, route(&[1], "2001:db8::1")).unwrap();
    }
    assert!(rib.prefixes(None).eq([first, other, ipv6].map(|nlri| nlri.prefix)));
    assert!(rib.prefixes(Some(first.prefix)).eq([other.prefix, ipv6.prefix]));

    rib.mark_stale();
    rib.insert(first, route(&[2], "2001:db8::1")).unwrap();
    rib.remove(other);
    assert!(rib.stale(Families::BOTH).eq([second, ipv6]) && rib.stale(Family::Ipv6.into()).eq([ipv6]));
    assert_eq!(rib.stale_routes(), 2);
    for (is_stale, due) in [(false, first), (true, second)] {
        assert!(rib.paths_where(first.prefix, is_stale).map(|(nlri, _)| nlri).eq([due]));
    }
    assert!(rib.paths(first.prefix).map(|route| route.as_path().first()).eq([Some(2), Some(1)]));
}
