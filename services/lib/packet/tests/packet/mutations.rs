//! Damaged frames.

use ixward_packet::{
    Fragment, Header,
    capture::{Frame, Unreadable},
    parse, parse_into,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{MORE_FRAGMENTS, SYN_ACK, UDP, ethernet, fragment_header, ipv4, ipv6, options};

pub fn mutate(bytes: &mut Vec<u8>, rng: &mut StdRng) {
    for _ in 0..rng.random_range(1..4) {
        let at = rng.random_range(..bytes.len());
        match rng.random_range(0..8) {
            0 => bytes.truncate(at + 1),
            1 => bytes.insert(at, rng.random()),
            2 | 3 => bytes[at] = [0, 1, 6, 17, 44, 51, 60, 255][rng.random_range(..8usize)],
            _ => bytes[at] ^= 1 << rng.random_range(0..8),
        }
    }
}

#[test]
fn a_header_depends_on_the_ip_packet_alone() {
    let seeds = [
        ethernet(&[0x8100], &ipv4(6, MORE_FRAGMENTS, &[1; 4], &SYN_ACK)),
        ethernet(&[], &ipv4(1, 0, &[], &UDP)),
        ethernet(&[], &ipv6(0, &[&options(44), &fragment_header(60, 0, true), &options(17), &UDP])),
    ];
    let (rng, mut parsed) = (&mut StdRng::seed_from_u64(1), 0);
    for seed in seeds.iter().cycle().take(300_000) {
        let mut bytes = [&seed[..], &[0; 6]].concat();
        mutate(&mut bytes, rng);
        let Ok(packet) = parse(&bytes) else { continue };
        parsed += 1;
        let header = packet.header;
        assert_eq!(usize::from(header.length), packet.ip.len());
        assert_eq!(parse(&ethernet(&[], &bytes[packet.ip.clone()])).unwrap().header, header);
        assert!(header.fragment != Fragment::Later || (header.source_port, header.tcp_flags) == (0, 0));

        // A snap length changes nothing or says so.
        let length = bytes.len() as u32;
        bytes.truncate(rng.random_range(..=bytes.len()));
        let snapped = Frame { length, bytes, ..Frame::default() }.parse();
        assert!(snapped == Err(Unreadable::Snapped) || snapped == Ok(packet), "{snapped:?}");
    }
    assert!((100_000..290_000).contains(&parsed), "{parsed}");
}

#[test]
fn the_short_way_agrees_with_the_long_one() {
    let seeds = [ipv4(6, 0, &[], &SYN_ACK), ipv4(17, 0, &[], &UDP), ipv6(17, &[&UDP])].map(|ip| ethernet(&[], &ip));
    let (rng, mut header) = (&mut StdRng::seed_from_u64(2), Header::default());
    for seed in seeds.iter().cycle().take(300_000) {
        let mut bytes = [&seed[..], &rng.random::<[u8; 18]>()].concat();
        mutate(&mut bytes, rng);
        let expected = parse(&bytes).ok().map(|packet| (&bytes[packet.ip], packet.header));
        assert_eq!(parse_into(&bytes, &mut header).map(|ip| (ip, header)), expected, "{bytes:?}");
    }
}
