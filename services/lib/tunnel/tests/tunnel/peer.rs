//! A plane against a peer that the test plays with a plain socket.

use std::net::{IpAddr, UdpSocket};
use std::sync::{Arc, Barrier};

use anyhow::{Context, Result, ensure};
use ixward_esp::{HEADER, Opener, Sealer, next_header, packet_length};
use ixward_sandbox::{eventually, sandboxed};
use ixward_tunnel::*;
use socket2::SockRef;

use crate::fixture::*;

fn setup() -> Result<([End; 2], Running, UdpSocket)> {
    let [a, b] = ends()?;
    let (running, socket) = (a.start_with(&b)?, b.udp(b.outside[0])?);
    socket.connect(a.outside[0])?;
    a.add_path(&running, 0, &b, None)?;
    Ok(([a, b], running, socket))
}

/// IPv4 and UDP to port 9, in ESP.
fn sealed(sealer: &mut Sealer, source: IpAddr, destination: IpAddr, mark: u8) -> Result<Vec<u8>> {
    let (IpAddr::V4(source), IpAddr::V4(destination)) = (source, destination) else { anyhow::bail!("not IPv4") };
    let mut inner = [&[0x45, 0, 0, 29, 0, 0, 0, 0, 64, 17, 0, 0][..], &source.octets(), &destination.octets()].concat();
    let checksum = internet_checksum::checksum(&inner);
    inner[10..12].copy_from_slice(&checksum);
    inner.extend([0, 9, 0, 9, 0, 9, 0, 0, mark]);
    let mut packet = vec![0; packet_length(128)];
    packet[HEADER..][..inner.len()].copy_from_slice(&inner);
    sealer.seal(&mut packet, inner.len(), 128, next_header::IPV4)?;
    Ok(packet)
}

#[test]
fn only_authentic_fresh_packets_between_the_right_prefixes_get_in() -> Result<()> {
    sandboxed(|_| {
        let ([a, b], running, socket) = setup()?;
        let sink = a.udp(([0, 0, 0, 0], 9))?;
        running.plane.add_sa(0, Direction::Inbound, sa(0x100)?)?;
        let sealer = &mut Sealer::new(0x100, sa(0x100)?.key, true, 5);
        let (ours, theirs) = (a.inside[0], b.inside[0]);
        let path_drops = |reason| Ok(running.path(0)?.drops.get(reason));

        let first = sealed(sealer, theirs, ours, 1)?;
        let mut corrupt = first.clone();
        corrupt[40] ^= 1;
        socket.send(&corrupt)?;
        reaches("a corrupt packet", 1, || path_drops(Reason::Corrupt))?;
        assert_eq!(running.plane.sample(0).context("no sample")?.heard_age, None);

        for datagram in [
            &first[..],
            &first,
            &sealed(sealer, [10, 3, 0, 1].into(), ours, 2)?,
            &sealed(sealer, [10, 1, 0, 2].into(), ours, 3)?,
            &sealed(sealer, theirs, a.outside[0].ip(), 4)?,
            &[9; 64],
            &[0xff],
            &[1, 2],
            &[],
            &sealed(sealer, theirs, ours, 5)?,
        ] {
            socket.send(datagram)?;
        }
        assert_eq!([receive(&sink)?, receive(&sink)?], [[1], [5]]);
        assert_eq!(path_drops(Reason::Replayed)?, 1);
        assert_eq!(path_drops(Reason::ForeignSource)?, 2);
        assert_eq!(path_drops(Reason::ForeignDestination)?, 1);
        let drops = running.plane.status().drops;
        assert_eq!([Reason::UnknownSpi, Reason::Malformed].map(|reason| drops.get(reason)), [1, 1]);
        reaches("the meter's count", 5, || Ok(running.plane.sample(0).context("no sample")?.reverse_arrived))
    })
}

#[test]
fn a_path_sees_size_classes_and_no_dscp_and_a_stock_peer_gets_plain_esp() -> Result<()> {
    sandboxed(|_| {
        let ([a, b], running, socket) = setup()?;
        let marked = "chain in { type filter hook prerouting priority 0; udp dport 4500 ip dscp != 0 drop; }";
        b.host.run(&format!("nft 'table ip test {{ {marked}; }}'"))?;
        let source = a.udp((a.inside[0], 0))?;
        SockRef::from(&source).set_tos_v4(0xb8)?;
        for (spi, padded) in [(0x100, [128, 256, 1024, 1438]), (0x102, [29, 129, 1024, 1025])] {
            running.plane.add_sa(0, Direction::Outbound, sa(spi)?)?;
            running.plane.send_with(0, spi)?;
            let mut opener = Opener::new(sa(spi)?.key, true);
            for (length, padded) in [1, 101, 996, 997].into_iter().zip(padded) {
                source.send_to(&vec![0x5a; length], (b.inside[0], 9))?;
                let (packet, opened) = loop {
                    let mut packet = receive(&socket)?;
                    assert!(!packet.windows(8).any(|bytes| bytes == [0x5a; 8]));
                    match opener.open(&mut packet) {
                        Ok(opened) if opened.next_header == next_header::IPV4 => break (packet, opened),
                        Ok(_) => assert_eq!(spi, 0x100, "a stock peer got a message"),
                        Err(_) => assert_eq!(packet[..4], 0x100u32.to_be_bytes()),
                    }
                };
                assert_eq!((opened.length, packet[HEADER + 1]), (padded, 0xb8));
            }
            running.plane.remove_link(LINK);
            running.plane.add_link(LINK, Link { prefixes: a.prefixes_with(&b), sampling_rate: None })?;
            a.add_path(&running, 0, &b, None)?;
        }
        a.udp((a.outside[0].ip(), 0))?.send_to(b"not from our prefixes", (b.inside[0], 9))?;
        reaches("a foreign source", 1, || Ok(running.link_drops(Reason::ForeignSource)))
    })
}

#[test]
fn ike_passes_by_path_and_a_flood_of_strangers_does_not_crowd_it_out() -> Result<()> {
    sandboxed(|_| {
        let ([a, b], running, socket) = setup()?;
        let (local, stranger) = (a.outside[0], b.udp((b.outside[0].ip(), 500))?);
        let ike =
            |path, remote| Event::Ike { path, local, remote, via: None, is_expected: false, message: b"hello".into() };
        stranger.send_to(b"\0\0\0\0hello", local)?;
        assert_eq!(running.event()?, ike(None, stranger.local_addr()?));
        running.plane.send_ike_to(local, stranger.local_addr()?, None, b"who?")?;
        assert_eq!(receive(&stranger)?, b"\0\0\0\0who?");

        eventually("the limit", || {
            (0..300).try_for_each(|_| stranger.send_to(b"\0\0\0\0hello", local).map(drop))?;
            ensure!(running.plane.status().drops.get(Reason::IkeRate) > 0);
            Ok(())
        })?;
        socket.send(b"\0\0\0\0hello")?;
        while running.event()? != ike(Some(0), b.outside[0]) {}
        running.plane.send_ike(0, b"welcome")?;
        assert_eq!(receive(&socket)?, b"\0\0\0\0welcome");

        let refusal = a.start().err().context("two planes share a port")?;
        assert!(refusal.to_string().starts_with("cannot listen on 192.0.2.1:4500"), "{refusal}");
        Ok(())
    })
}

#[test]
fn a_flood_from_the_peers_address_does_not_crowd_out_an_ike_sa() -> Result<()> {
    sandboxed(|_| {
        let (_ends, running, socket) = setup()?;
        // An encrypted INFORMATIONAL message of RFC 7296 3.1.
        let message = |spi: u8, flags: u8| [&[spi; 8][..], &[2; 8], &[46, 0x20, 37, flags], &[0; 8]].concat();
        let respond = |spi| socket.send(&[vec![0; 4], message(spi, 0x20)].concat()).map(drop);
        running.plane.send_ike(0, &message(1, 0x08))?;
        // More in all than the limit, and few enough at a time for any socket's buffer.
        eventually("the limit", || {
            for _ in 0..10 {
                (0..100).try_for_each(|_| respond(7))?;
                respond(1)?;
                let is_genuine = |event| matches!(event, Event::Ike { message, .. } if message[0] == 1);
                while !is_genuine(running.event().expect("the genuine message")) {}
            }
            ensure!(running.path(0)?.drops.get(Reason::IkeRate) > 0);
            Ok(())
        })
    })
}

#[test]
fn a_thread_that_was_held_up_across_a_rekey_knows_the_new_sa() -> Result<()> {
    sandboxed(|_| {
        let ([a, b], meeting) = (ends()?, Arc::new(Barrier::new(2)));
        let held = meeting.clone();
        let plane = a.inside(|| Plane::start(a.options.clone(), move |_| _ = [held.wait(), held.wait()]))?;
        plane.add_link(LINK, Link { prefixes: a.prefixes_with(&b), sampling_rate: None })?;
        let path = Path { local: a.outside[0], remote: b.outside[0], via: None, mtu: 1500 };
        a.inside(|| plane.add_path(LINK, 0, path))?;
        let (socket, sealer) = (b.udp(b.outside[0])?, &mut Sealer::new(0x100, sa(0x100)?.key, true, 5));
        let packet = sealed(sealer, b.inside[0], a.inside[0], 1)?;

        socket.send_to(b"\0\0\0\0hold", a.outside[0])?;
        meeting.wait();
        let (added, sent) = (plane.add_sa(0, Direction::Inbound, sa(0x100)?), socket.send_to(&packet, a.outside[0]));
        meeting.wait();
        added?;
        sent?;
        let opened = || plane.usage(0, Direction::Inbound, 0x100).map_or(0, |usage| usage.packets);
        reaches("the packet", 1, || Ok(opened() + plane.status().drops.get(Reason::UnknownSpi)))?;
        assert_eq!(opened(), 1);
        Ok(())
    })
}
