//! What rules match.

use ipnet::IpNet;
use ixward_packet::{Family, Fragment, Header};
use ixward_rules::Share;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{dropping, random};

#[test]
fn a_transport_field_needs_its_header() {
    let udp = Header { protocol: 17, length: 100, ..Header::default() };
    let packets = [
        udp,
        Header { protocol: 6, ..udp },
        Header { protocol: 1, ..udp },
        Header { protocol: 58, family: Family::V6, ..udp },
        Header { fragment: Fragment::First, ..udp },
        Header { fragment: Fragment::Later, ..udp },
    ];
    for (fields, expected) in [
        ("", "111111"),
        ("source-port: 0", "110010"),
        ("destination-port: 0-65535", "110010"),
        ("protocol: udp", "100011"),
        ("tcp-flags: {clear: [ack]}", "010000"),
        ("icmp-type: 0", "001100"),
        ("icmp-code: 0, protocol: icmp", "001000"),
        ("fragment: none", "111100"),
        ("fragment: any", "000011"),
        ("fragment: later, length: 100, dscp: 0", "000001"),
        ("source: 0.0.0.0/0", "111011"),
        ("destination: '::/0'", "000100"),
    ] {
        let rules = dropping(&[fields]);
        let found = packets.map(|packet| if rules.first_match(&packet).is_some() { "1" } else { "0" });
        assert_eq!(found.concat(), expected, "{fields}");
    }
}

#[test]
fn a_slice_judges_its_prefix_as_the_whole_set_does() {
    let rng = &mut StdRng::seed_from_u64(1);
    let rules = random::rules(100, 0.9, rng);
    for _ in 0..2000 {
        let header = random::header(rng);
        let prefix = IpNet::new(header.destination_address(), rng.random_range(0..=32)).unwrap().trunc();
        let slice = rules.touching(&prefix);
        let [whole, sliced] = [&rules, &slice].map(|set| set.first_match(&header).map(|at| &set.rules()[at as usize]));
        assert_eq!(whole, sliced);
        assert!(slice.rules().len() < 80);
    }
}

#[test]
fn a_share_takes_exactly_its_part_of_the_draws() {
    let takes = |share, draw| Share::new(share).unwrap().takes(draw);
    assert!(!takes(0.0, 0) && takes(1.0, u32::MAX) && takes(0.5, (1 << 31) - 1) && !takes(0.5, 1 << 31));
}
