//! Whole frames.

use ixward_packet::{Family, Fragment, Header, Malformed, Unparsed, parse};

use crate::{MORE_FRAGMENTS, SYN_ACK, UDP, ethernet, fragment_header, ipv4, ipv6, options};

fn header(ip: &[u8]) -> Header {
    parse(&ethernet(&[], ip)).unwrap().header
}

fn transport(ip: &[u8]) -> (u8, u16, u16, Fragment, u32) {
    let header = header(ip);
    (header.protocol, header.source_port, header.destination_port, header.fragment, header.fragment_id)
}

#[test]
fn every_field_is_read_behind_tags_and_options_and_before_padding() {
    let mut frame = ethernet(&[0x88a8, 0x8100], &ipv4(6, 0x4000, &[1; 8], &SYN_ACK));
    frame.extend([0; 9]);
    let packet = parse(&frame).unwrap();
    let expected = Header {
        source: 0xc633_6407,
        destination: 0xc000_0201,
        source_port: 443,
        destination_port: 12345,
        length: 48,
        protocol: 6,
        tcp_flags: 0x12,
        dscp: 46,
        ..Header::default()
    };
    assert_eq!((packet.header, packet.ip), (expected, 22..70));
    assert_eq!(expected.source_address().to_string(), "198.51.100.7");

    let authentication = [&[60, 4][..], &[0; 22]].concat();
    let found = header(&ipv6(0, &[&options(43), &options(51), &authentication, &options(6), &SYN_ACK]));
    let (source, destination) = (0x2001_0db8 << 96 | 7, 0x2001_0db8 << 96 | 1);
    assert_eq!(found, Header { family: Family::V6, source, destination, length: 108, ..expected });
    assert_eq!(header(&ipv4(17, 0, &[], &[0xff; 20])).tcp_flags, 0);
}

#[test]
fn only_a_first_fragment_has_ports() {
    assert_eq!(transport(&ipv4(17, MORE_FRAGMENTS, &[], &UDP)), (17, 53, 12345, Fragment::First, 0x1234));
    assert_eq!(transport(&ipv4(17, 1, &[], &UDP)), (17, 0, 0, Fragment::Later, 0x1234));
    let v6 = |next, offset, more| transport(&ipv6(44, &[&fragment_header(next, offset, more), &UDP]));
    assert_eq!(v6(17, 0, true), (17, 53, 12345, Fragment::First, 0x0102_0304));
    assert_eq!(v6(17, 0, false), (17, 53, 12345, Fragment::None, 0));
    assert_eq!(v6(60, 185, false), (60, 0, 0, Fragment::Later, 0x0102_0304));
}

#[test]
fn a_quoted_or_tunnelled_packet_is_not_read() {
    let inner = ipv4(17, 0, &[], &UDP);
    let error = [&[3, 1, 0, 0, 0, 0, 0, 0][..], &inner].concat();
    assert_eq!(transport(&ipv4(1, 0, &[], &error)), (1, 3, 1, Fragment::None, 0));
    assert_eq!(transport(&ipv6(58, &[&error])), (58, 3, 1, Fragment::None, 0));
    assert_eq!(transport(&ipv4(58, 0, &[], &error)), (58, 0, 0, Fragment::None, 0));
    assert_eq!(transport(&ipv4(4, 0, &[], &inner)), (4, 0, 0, Fragment::None, 0));
}

#[test]
fn what_could_slip_past_a_rule_is_malformed() {
    let chain = |headers: usize| ipv6(60, &[&options(60).repeat(headers - 1), &options(17), &UDP]);
    let changed = |at: usize, byte: u8| {
        let mut ip = ipv4(17, 0, &[], &UDP);
        ip[at] = byte;
        ip
    };
    assert_eq!(header(&chain(8)).source_port, 53);
    for (ip, cause) in [
        (chain(9), Malformed::LongChain),
        (ipv6(44, &[&fragment_header(44, 0, true), &fragment_header(17, 9, false)]), Malformed::LongChain),
        (ipv6(44, &[&fragment_header(60, 0, true), &options(17)]), Malformed::IncompleteChain),
        (ipv6(60, &[&[59, 1, 0, 0, 0, 0, 0, 0]]), Malformed::IncompleteChain),
        (ipv4(6, MORE_FRAGMENTS, &[], &SYN_ACK[..16]), Malformed::IncompleteChain),
        (ipv4(17, 0, &[], &UDP[..4]), Malformed::IncompleteChain),
        (ipv4(6, 1, &[], &SYN_ACK), Malformed::TcpOffsetOne),
        (ipv6(44, &[&fragment_header(6, 1, false), &SYN_ACK]), Malformed::TcpOffsetOne),
        (changed(0, 0x44), Malformed::IpHeader),
        (changed(0, 0x55), Malformed::IpHeader),
        (changed(3, 0), Malformed::IpHeader),
        (changed(2, 1), Malformed::Truncated),
    ] {
        // Padding must not stand in for what is missing.
        let frame = [ethernet(&[], &ip), vec![0; 32]].concat();
        assert_eq!(parse(&frame), Err(cause.into()), "{ip:x?}");
    }
    assert!(parse(&ethernet(&[0x8100; 4], &chain(1))).is_ok());
    assert_eq!(parse(&ethernet(&[0x8100; 5], &chain(1))), Err(Malformed::TooManyTags.into()));
    assert_eq!(parse(&ethernet(&[0x0806], &chain(1))), Err(Unparsed::NotIp));
}
