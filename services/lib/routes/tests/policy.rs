//! Every control community, against the table in the manual.

use ixward_bgp::{Attributes, Community, LargeCommunity, Origin};
use ixward_routes::policy::{Policy, Treatment, without_control_communities};

const RS: u32 = 64496;
const WIDE_RS: u32 = 65536 + RS;
/// A member, another, and one whose low 16 bits are the first one's.
const PEERS: [u32; 3] = [64501, 64502, 65536 + 64501];

fn route(communities: &str) -> Attributes {
    let bare = Attributes::new(Origin::Igp, &[64500], [192, 0, 2, 1].into());
    communities.split_whitespace().fold(bare, |route, text| {
        match text.split(':').map(|part| part.parse().expect("a number")).collect::<Vec<u32>>()[..] {
            [high, low] => route.with_community(Community(high as u16, low as u16)),
            [global, function, peer] => route.with_large_community(LargeCommunity(global, function, peer)),
            _ => panic!("{text} is not a community"),
        }
    })
}

/// For each of `PEERS`: `-` if denied, else its prepends, with `e` for NO_EXPORT and `a` for NO_ADVERTISE.
fn outcome(communities: &str, route_server: u32) -> String {
    let policy = Policy::of(&route(communities), route_server);
    let describe = |Treatment { prepends, no_export, no_advertise }| {
        format!("{prepends}{}{}", if no_export { "e" } else { "" }, if no_advertise { "a" } else { "" })
    };
    PEERS.map(|peer| policy.towards(peer).map_or("-".to_owned(), describe)).join(" ")
}

#[test]
fn each_community_acts_and_is_stripped() {
    for (communities, expected) in [
        ("", "0 0 0"),
        ("0:64501", "- 0 0"),
        ("64496:0:130037", "0 0 -"),
        ("0:23456", "0 0 0"),
        ("0:64496", "- - -"),
        ("64496:0:0", "- - -"),
        ("0:64496 64496:64501", "0 - -"),
        ("0:64496 64496:1:130037", "- - 0"),
        ("64496:64496", "0 0 0"),
        ("64496:1:0", "0 0 0"),
        ("64496:64496 0:64496", "- - -"),
        ("64496:1:0 64496:0:0", "- - -"),
        ("64496:64501 0:64501", "- 0 0"),
        ("64496:1:64501 0:64501", "- 0 0"),
        ("65511:64501 65512:64502", "1 2 0"),
        ("65513:64501 65511:64501", "1 0 0"),
        ("64496:101:64501 64496:102:64502 64496:103:130037", "1 2 3"),
        ("65501:64496", "1 1 1"),
        ("65502:64496", "2 2 2"),
        ("65503:64496 65511:64501", "1 3 3"),
        ("64496:101:0", "1 1 1"),
        ("64496:102:0 64496:103:0", "2 2 2"),
        ("65281:64501 65282:64502", "0e 0a 0"),
        ("64496:65281:130037 64496:65282:130037", "0 0 0ea"),
        ("65513:64501 65281:64501 0:64501", "- 0 0"),
    ] {
        assert_eq!(outcome(communities, RS), expected, "{communities}");
        assert_eq!(without_control_communities(&route(communities), RS), route(""), "{communities}");
    }
}

#[test]
fn other_communities_pass_and_do_nothing() {
    let others = "64500:1 65535:65281 65535:666 65501:64501 65514:64501 64500:0:64501 64496:1000:1";
    assert_eq!(outcome(others, RS), "0 0 0");
    assert_eq!(without_control_communities(&route(&format!("0:64501 {others} 64496:0:0")), RS), route(others));
}

#[test]
fn a_32_bit_route_server_is_never_matched_by_its_low_half() {
    assert_eq!(outcome("0:64496 65501:64496", WIDE_RS), "0 0 0");
    assert_eq!(outcome("130032:0:0 64496:64501", WIDE_RS), "- - -");
    assert_eq!(outcome("130032:0:0 130032:1:64502 0:64501", WIDE_RS), "- 0 -");
}
