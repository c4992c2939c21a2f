//! FlowSpec in OPENs and UPDATEs (RFC 8955, RFC 8956).

use ixward_bgp::{Consequence, Encoding, Event, Families, Family, FlowChange, FlowCommunities, Settings, Update};

use crate::session::{CAPABILITIES, Peer, SETTINGS, open};
use crate::wire::*;

const ROUTER: Settings = Settings { flowspec: Families::BOTH, ..SETTINGS };
const DETECTOR: Settings = Settings { families: Families::NONE, ..ROUTER };
const FLOWS: Encoding = Encoding { flowspec: Families::BOTH, ..WIDE };
const IPV4_FLOWS: &str = "0104 00010085";
const REACH: &str = "800e0b 000185 00 00 05 0118c00002";
const OVERRUN: &str = "800e0b 000185 00 00 06 0118c00002";
const DISCARD: &str = "c01008 8006000000000000";

fn established(settings: Settings, capabilities: &str) -> (Peer, Encoding) {
    let mut peer = Peer::to(settings);
    let events = peer.send(&[open(capabilities), message(4, &[])].concat()).expect("an acceptable OPEN");
    let [_, Event::Established(negotiated)] = events[..] else { panic!("{events:?}") };
    (peer, negotiated.inbound)
}

fn update(peer: &mut Peer, attributes: &[&str], nlri: &str) -> Update {
    match peer.send(&message(2, &body("", attributes, nlri))).expect("the session stays").pop() {
        Some(Event::Update { update, .. }) => update,
        other => panic!("{other:?}"),
    }
}

#[test]
fn flowspec_is_carried_where_both_offer_it() {
    let offer = format!("{CAPABILITIES} {IPV4_FLOWS}");
    for (settings, offer, families, flowspec) in [
        (SETTINGS, &*offer, Families::BOTH, Families::NONE),
        (ROUTER, CAPABILITIES, Families::BOTH, Families::NONE),
        (ROUTER, &offer, Families::BOTH, Family::Ipv4.into()),
        (DETECTOR, &offer, Families::NONE, Family::Ipv4.into()),
    ] {
        let (mut peer, encoding) = established(settings, offer);
        assert_eq!((encoding.families, encoding.flowspec), (families, flowspec));
        let ends: Vec<_> =
            peer.read()[1..].iter().map(|(_, body)| Update::decode(body, FLOWS).map(|it| it.flows)).collect();
        assert_eq!(ends, flowspec.iter().map(|family| Ok(vec![(family, FlowChange::EndOfRib)])).collect::<Vec<_>>());
    }
    for (settings, offer, cause) in [(DETECTOR, CAPABILITIES, "no FlowSpec"), (ROUTER, IPV4_FLOWS, "families are none")]
    {
        let ended = Peer::to(settings).send(&open(offer)).expect_err("a refusal");
        assert!(ended.codes() == (2, 7) && ended.to_string().contains(cause), "{ended}");
    }
}

#[test]
fn flows_are_framed_by_either_length() {
    let flows = [vec![1; 239], vec![2; 240], vec![3; 241], vec![4; 5]];
    let field =
        format!("ef{} f0f0{} f0f1{} f005{}", "01".repeat(239), "02".repeat(240), "03".repeat(241), "04".repeat(5));
    let reach = format!("900e{:04x} 000285 04 c0000201 00 {field}", hex(&field).len() + 9);
    let update = Update::decode(&body("", &[ORIGIN, PATH, DISCARD, &reach], ""), FLOWS).expect("a readable UPDATE");
    let communities = FlowCommunities { extended: vec![[0x80, 6, 0, 0, 0, 0, 0, 0]], ipv6: Vec::new() };
    let flows = vec![(Family::Ipv6, FlowChange::Announced(flows.into(), communities))];
    assert_eq!(update, Update { flows, ..Update::default() });
}

#[test]
fn a_damaged_action_withdraws_the_flow_and_never_makes_it_an_accept() {
    for attributes in [&[ORIGIN, PATH, REACH, "c01007 80060000000000"][..], &[PATH, REACH, DISCARD]] {
        let update = Update::decode(&body("", attributes, ""), FLOWS).expect("a readable UPDATE");
        assert_eq!(update.flows, [(Family::Ipv4, FlowChange::Withdrawn(vec![hex("0118c00002")]))]);
        assert_eq!(update.faults[0].consequence, Consequence::Withdraw);
    }
}

#[test]
fn damaged_framing_spares_a_routers_routes_and_resets_a_detector() {
    let offer = format!("{CAPABILITIES} {IPV4_FLOWS}");
    let (mut router, _) = established(ROUTER, &offer);
    let damaged = update(&mut router, &[ORIGIN, PATH, NEXT_HOP, OVERRUN], PREFIX);
    assert!(matches!(damaged.flows[..], [(Family::Ipv4, FlowChange::Disabled(_))]), "{damaged:?}");
    assert_eq!((damaged.announced.len(), damaged.faults[0].consequence), (1, Consequence::Disable));
    let later = update(&mut router, &[ORIGIN, PATH, REACH], "");
    assert_eq!((later.flows, later.faults[0].consequence), (vec![], Consequence::Ignore));

    let (mut detector, _) = established(DETECTOR, &offer);
    assert_eq!(update(&mut detector, &[ORIGIN, PATH, NEXT_HOP], PREFIX).announced, []);
    let ended = detector.send(&message(2, &body("", &[ORIGIN, PATH, OVERRUN], ""))).expect_err("a reset");
    assert_eq!(ended.codes(), (3, 9));
}

#[test]
fn only_a_shutdown_or_a_removal_is_a_farewell() {
    for (codes, is_farewell) in [([6, 2], true), ([6, 3], true), ([6, 4], false), ([4, 0], false)] {
        let ended = established(SETTINGS, CAPABILITIES).0.send(&message(3, &codes)).expect_err("the end");
        assert_eq!(ended.is_farewell(), is_farewell);
    }
}
