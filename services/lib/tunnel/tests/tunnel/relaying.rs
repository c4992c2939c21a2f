use anyhow::{Result, ensure};
use ixward_sandbox::{eventually, sandboxed};
use ixward_tunnel::*;

use crate::fixture::*;

#[test]
fn a_relay_joins_only_the_members_that_it_agreed_to_and_at_its_rate() -> Result<()> {
    sandboxed(|_| {
        let [a, b, c] = ends()?;
        let (running, relay) = ([a.start_with(&b)?, b.start_with(&a)?], c.start()?);
        let (from_a, from_b) = (Via { own: 1, peer: 2 }, Via { own: 2, peer: 1 });
        let relay_drops = |reason| relay.plane.status().drops.get(reason);
        let refused = |count| reaches("a refusal", count, || Ok(relay_drops(Reason::RelayRefused)));
        relay.plane.set_position(Some(3));
        running[1].plane.set_position(Some(2));
        a.add_path(&running[0], 0, &c, Some(from_a))?;
        running[0].plane.send_ike(0, b"hello")?;
        refused(1)?;

        // One leg is IPv4 and the other IPv6.
        let legs = vec![
            Leg { position: 1, local: c.outside[0], remote: a.outside[0] },
            Leg { position: 2, local: c.outside[1], remote: b.outside[1] },
        ];
        let agree =
            |bits_per_second| c.inside(|| relay.plane.set_relaying(Relaying { legs: legs.clone(), bits_per_second }));
        agree(10_000_000_000)?;
        a.udp((a.outside[0].ip(), 4501))?.send_to(b"\0\0\0\xff\0\x01\0\x02\0\0\0\0unlisted port", c.outside[0])?;
        for via in [from_b, Via { own: 1, peer: 4 }, Via { own: 1, peer: 1 }] {
            running[0].plane.send_ike_to(a.outside[0], c.outside[0], Some(via), b"not agreed")?;
        }
        refused(5)?;

        let (local, remote, via) = (b.outside[1], c.outside[1], Some(from_b));
        running[0].plane.send_ike(0, b"hello")?;
        assert_eq!(
            running[1].event()?,
            Event::Ike { path: None, local, remote, via, is_expected: false, message: b"hello".into() }
        );
        b.inside(|| running[1].plane.add_path(LINK, 0, Path { local, remote, via, mtu: 1500 }))?;
        running[1].plane.send_ike(0, b"welcome")?;
        assert!(matches!(running[0].event()?, Event::Ike { path: Some(0), message, .. } if message == b"welcome"));

        key(&running, 0, 0x1000)?;
        transfer(&connect(&a, &b, 1)?, 2 << 20)?;
        assert!(relay.plane.status().relayed.bytes > 2 << 20 && relay.events.lock().try_recv().is_err());
        let sink = b.udp((b.inside[0], 9))?;
        let (source, largest) =
            (a.udp((a.inside[0], 0))?, running[0].plane.link_status(LINK).map_or(0, |link| link.mtu));
        for length in [1000, usize::from(largest) - 28] {
            source.send_to(&vec![1; length], sink.local_addr()?)?;
            assert_eq!(receive(&sink)?.len(), length);
        }

        agree(1_000_000)?;
        eventually("the limit", || {
            (0..200).try_for_each(|_| source.send_to(&[0; 1300], (b.inside[0], 9)).map(drop))?;
            ensure!(relay_drops(Reason::RelayRate) > 0);
            Ok(())
        })
    })
}
