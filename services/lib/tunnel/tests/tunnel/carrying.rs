use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use ixward_sandbox::{eventually, sandboxed};
use ixward_tunnel::*;
use socket2::SockRef;

use crate::fixture::*;

#[test]
fn tcp_of_either_family_crosses_either_family_through_rekeys_with_exact_counts() -> Result<()> {
    sandboxed(|_| {
        let ([a, b], running) = linked()?;
        for (path, family) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            running.iter().try_for_each(|end| end.plane.set_weights(LINK, &[(path, 1.0), (1 - path, 0.0)]))?;
            let before = running[1].path(path)?.received.bytes;
            let streams = connect(&a, &b, family)?;
            // The IPv6 path leaves 1,418 bytes, less the headers and TCP's timestamps.
            assert_eq!(SockRef::from(&streams[0]).tcp_mss()?, [1366, 1346][family]);
            transfer(&streams, 2 << 20)?;
            key(&running, path, 0x8000 + path * 16 + family as u32 * 2)?;
            transfer(&streams, 2 << 20)?;
            assert!(running[1].path(path)?.received.bytes - before > 4 << 20);
        }
        // A rootless sandbox has small socket buffers, which a busy machine can overrun.
        let is_overrun = b.host.counter("UdpRcvbufErrors")? + b.host.counter("Udp6RcvbufErrors")? > 0;
        for path in 0..2 {
            eventually("all to be counted", || {
                let sample = running[0].settled(path)?;
                ensure!(sample.due[4] > 6000 && (is_overrun || sample.arrived == sample.due), "{sample:?}");
                Ok(())
            })?;
            assert_eq!(running[1].path(path)?.drops, Drops::default());
            eventually("a probe", || {
                let probes = running[0].plane.sample(path).context("no sample")?.probes;
                running[0].plane.set_cover(path, 2000)?;
                probes.iter().find_map(|probe| probe.delay).context("none was acknowledged")
            })?;
        }
        assert_eq!(b.host.counter("TcpInCsumErrors")?, 0);
        let (segments, frames) = (running[1].path(0)?.received.packets, b.host.counter("TcpInSegs")?);
        assert!(frames < segments, "{segments} segments of one path came in {frames} frames");
        Ok(())
    })
}

#[test]
fn flows_keep_their_order_and_only_a_leaving_paths_flows_move() -> Result<()> {
    sandboxed(|_| {
        let ([a, b], running) = linked()?;
        let sink = b.udp((b.inside[0], 9))?;
        let flows = (0..32).map(|_| a.udp((a.inside[0], 0))).collect::<Result<Vec<_>>>()?;
        for round in 0..40u8 {
            for number in 0..3 {
                flows
                    .iter()
                    .try_for_each(|flow| flow.send_to(&[round * 3 + number; 40], (b.inside[0], 9)).map(drop))?;
            }
            let mut next = BTreeMap::new();
            for _ in 0..3 * flows.len() {
                let mut datagram = [0; 64];
                let (length, from) = sink.recv_from(&mut datagram)?;
                let expected = next.entry(from).or_insert(round * 3);
                assert_eq!(datagram[..length], [*expected; 40]);
                *expected += 1;
                sink.send_to(b"an answer", from)?;
            }
        }

        let total = || Ok(running[0].path(0)?.sent.packets + running[0].path(1)?.sent.packets);
        reaches("the counters", 32 * 120, total)?;
        let paths = || -> Result<Vec<bool>> {
            let path = |flow: &std::net::UdpSocket| {
                let (all, second) = (total()?, running[0].path(1)?.sent.packets);
                flow.send_to(b"which", (b.inside[0], 9))?;
                receive(&sink)?;
                while total()? == all {
                    std::thread::yield_now();
                }
                Ok(running[0].path(1)?.sent.packets > second)
            };
            flows.iter().map(path).collect()
        };
        let at_first = paths()?;
        assert!(at_first.contains(&true) && at_first.contains(&false));
        running[0].plane.remove_sa(1, Direction::Outbound, 0x2000);
        assert!(!paths()?.contains(&true));
        key(&running, 1, 0x3000)?;
        assert_eq!(paths()?, at_first);

        running[0].plane.remove_path(0);
        running[0].plane.remove_sa(1, Direction::Outbound, 0x3000);
        flows[0].send_to(b"nowhere", (b.inside[0], 9))?;
        reaches("a packet with no path", 1, || Ok(running[0].link_drops(Reason::NoPath)))
    })
}

#[test]
fn a_packet_that_does_not_fit_is_fragmented_or_answered() -> Result<()> {
    sandboxed(|_| {
        let ([a, b], running) = linked()?;
        let long: Vec<u8> = (0..5000).map(|at| at as u8).collect();
        a.host.run("echo 1 >/proc/sys/net/ipv4/ip_no_pmtu_disc")?;
        let (source, sink) = (a.udp((a.inside[0], 0))?, b.udp((b.inside[0], 9))?);
        source.send_to(&long, sink.local_addr()?)?;
        assert_eq!(receive(&sink)?, long);
        assert_eq!(running[0].link_drops(Reason::TooBig), 0);

        a.host.run("echo 0 >/proc/sys/net/ipv4/ip_no_pmtu_disc")?;
        for family in 0..2 {
            let (source, sink) = (a.udp((a.inside[family], 0))?, b.udp((b.inside[family], 10))?);
            source.send_to(&long[..1400], sink.local_addr()?)?;
            eventually("the sender to learn the MTU", || {
                let route = a.host.run(&format!("ip route get {} from {}", b.inside[family], a.inside[family]))?;
                ensure!(route.contains("mtu 1418"), "{route}");
                Ok(())
            })?;
            source.send_to(&long, sink.local_addr()?)?;
            assert_eq!(receive(&sink)?, long);
        }
        assert_eq!(running[0].link_drops(Reason::TooBig), 2);
        Ok(())
    })
}

#[test]
fn an_sa_reports_its_limits_and_stops_at_the_hard_one() -> Result<()> {
    sandboxed(|_| {
        let ([a, b], running) = linked()?;
        let (soft, hard) = (Volume { bytes: 10_000, packets: 0 }, Volume { bytes: 0, packets: 100 });
        running[0].plane.add_sa(0, Direction::Outbound, Sa { soft, hard, ..sa(0x500)? })?;
        running[1].plane.add_sa(0, Direction::Inbound, sa(0x500)?)?;
        assert_eq!(running[0].plane.usage(0, Direction::Outbound, 0x500), Some(Traffic::default()));
        running[0].plane.send_with(0, 0x500)?;
        transfer(&connect(&a, &b, 0)?, 1000)?;
        running[0].plane.set_cover(0, 1000)?;
        for hard in [false, true] {
            assert_eq!(running[0].event()?, Event::Worn { path: 0, direction: Direction::Outbound, spi: 0x500, hard });
        }
        let packets = |end: &Running, direction| Ok(end.plane.usage(0, direction, 0x500).context("no SA")?.packets);
        reaches("the last packet", 100, || packets(&running[1], Direction::Inbound))?;
        assert_eq!(packets(&running[0], Direction::Outbound)?, 100);
        assert!(!running[0].path(0)?.has_sa && running[0].plane.send_with(0, 0x500).is_err());

        running[0].plane.send_with(0, 0x1000)?;
        running[0].plane.set_weights(LINK, &[(1, 0.0)])?;
        transfer(&connect(&a, &b, 0)?, 100_000)?;
        assert_eq!(running[1].path(0)?.drops.get(Reason::Replayed), 0, "an earlier SA goes on from its last number");
        Ok(())
    })
}
