//! Precedence (RFC 8955 5.1, RFC 8956 4).

use ixward_bgp::Family;
use ixward_flowspec::{Flow, merge};
use rand::prelude::*;

use crate::wire::*;

#[test]
fn flows_come_out_in_order_however_they_arrive() {
    let due = [
        ("01 08 0a", "destination 10.0.0.0/8"),
        ("01 20 c0000201", "destination 192.0.2.1/32"),
        ("01 19 c0000280", "destination 192.0.2.128/25"),
        ("01 18 c00002 02 10 0a01", "destination 192.0.2.0/24 source 10.1.0.0/16"),
        ("01 18 c00002 02 08 0a 038106", "destination 192.0.2.0/24 source 10.0.0.0/8 protocol =6"),
        ("01 18 c00002 03 0111 8106", "destination 192.0.2.0/24 protocol =17,=6"),
        ("01 18 c00002 038106 058150", "destination 192.0.2.0/24 protocol =6 destination-port =80"),
        ("01 18 c00002 038106 05910019", "destination 192.0.2.0/24 protocol =6 destination-port =25"),
        ("01 18 c00002 038106 068101", "destination 192.0.2.0/24 protocol =6 source-port =1"),
        ("01 18 c00002 038106", "destination 192.0.2.0/24 protocol =6"),
        ("01 18 c00002 038111", "destination 192.0.2.0/24 protocol =17"),
        ("01 18 c00002", "destination 192.0.2.0/24"),
        ("01 18 c00003", "destination 192.0.3.0/24"),
        ("01 00", "destination 0.0.0.0/0"),
    ];
    let (mut shuffled, mut rng) = (due, StdRng::seed_from_u64(51));
    for _ in 0..20 {
        shuffled.shuffle(&mut rng);
        let mut tables = [table("router"), table("detector")];
        for (flow, _) in shuffled {
            receive(&mut tables[rng.random_range(0..2)], &announcement(Family::Ipv4, &hex(flow), DISCARD));
        }
        let names: Vec<_> = merge(&tables, |_| true).0.into_iter().map(|flow| flow.name).collect();
        assert_eq!(names, due.map(|(_, name)| name));
    }
}

#[test]
fn a_lower_offset_comes_first() {
    // The last two are the examples of RFC 8956 3.8.
    let sources = [
        ("02 10 00 ffff", "ffff::/16"),
        ("02 68 40 123456789a", "::1234:5678:9a00:0/64-104"),
        ("02 68 41 2468acf134", "::1234:5678:9a00:0/65-104"),
    ];
    let flows = sources.map(|(source, text)| {
        let flow = Flow::decode(Family::Ipv6, &hex(&format!("{TO_V6} {source}"))).expect("a flow");
        assert_eq!(flow.to_string(), format!("destination 2001:db8::/32 source {text}"));
        flow
    });
    assert!(flows.is_sorted_by(|first, second| first < second));
}
