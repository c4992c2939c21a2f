//! The ends have plain routes to each other too, so that anything which escapes the tunnel arrives.

use std::process::Command;

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_sandbox::{output, sandboxed};
use ixward_tunnel::*;

use crate::fixture::*;

fn route_in_clear(from: &End, to: &End) -> Result<()> {
    let [v4, v6] = to.outside.map(|address| address.ip());
    from.host.run(&format!("ip route add default via {v4}; ip route add default via {v6}")).map(drop)
}

/// Whether a datagram between the inside addresses arrives, by family. A later one between the outside addresses
/// shows when it would have.
fn gets_through(from: &End, to: &End) -> Result<[bool; 2]> {
    let attempt = |family: usize| -> Result<bool> {
        let sink = to.udp((["0.0.0.0", "::"][family].parse::<std::net::IpAddr>()?, 0))?;
        let port = sink.local_addr()?.port();
        let (inner, outer) = (from.udp((from.inside[family], 0))?, from.udp((from.outside[family].ip(), 0))?);
        let _may_be_refused = inner.send_to(b"inside", (to.inside[family], port));
        outer.send_to(b"outside", (to.outside[family].ip(), port))?;
        Ok(receive(&sink)? == b"inside")
    };
    Ok([attempt(0)?, attempt(1)?])
}

fn nets(list: &str) -> Result<Vec<IpNet>> {
    Ok(list.split(' ').map(str::parse).collect::<Result<_, _>>()?)
}

#[test]
fn nothing_passes_in_clear_whatever_dies_until_the_prefixes_are_released() -> Result<()> {
    sandboxed(|_| {
        let [a, b] = ends()?;
        route_in_clear(&a, &b)?;
        route_in_clear(&b, &a)?;
        a.host.run("ip rule add priority 100 from 198.51.100.1 table 9; ip -6 rule add from 3fff::1 table 9")?;
        let state = || a.host.run("ip rule; ip -6 rule; nft list ruleset");
        let (at_first, prefixes) = (state()?, a.prefixes_with(&b));
        let both_ways = || Ok::<_, anyhow::Error>([gets_through(&a, &b)?, gets_through(&b, &a)?]);
        assert_eq!(both_ways()?, [[true; 2]; 2]);

        a.inside(|| a.routes().set(&prefixes))?;
        assert_eq!(both_ways()?, [[false; 2]; 2], "before any plane");
        let running = a.start_with(&b)?;
        assert_eq!(both_ways()?, [[false; 2]; 2], "with no path");
        drop(running);
        assert_eq!(both_ways()?, [[false; 2]; 2], "after the plane");
        a.host.run("ip link delete surelink0")?;
        assert_eq!(both_ways()?, [[false; 2]; 2], "without the device");
        a.host.run("nft flush ruleset")?;
        assert_eq!(gets_through(&a, &b)?, [false; 2], "with the blackhole alone");
        assert_eq!(a.inside(|| a.routes().protected())?, nets("10.2.0.0/16 2001:db8:2::/48")?);

        a.inside(|| a.routes().set(&prefixes))?;
        a.host.run("ip rule delete priority 101; ip -6 rule delete priority 101")?;
        assert_eq!(both_ways()?, [[false; 2]; 2], "with the guard alone");

        let fewer = Prefixes { peer: nets("10.2.0.1/32 3fff::/20")?, ..prefixes };
        a.inside(|| a.routes().set(&fewer))?;
        assert_eq!(both_ways()?, [[false, true]; 2]);
        let everything = Prefixes { peer: nets("0.0.0.0/0 ::/0")?, own: nets("192.0.2.0/24 2001:db8::/32")? };
        a.inside(|| a.routes().set(&everything))?;
        assert_eq!(both_ways()?, [[false, true]; 2], "our own prefixes are exempt");
        assert_eq!(a.inside(|| a.routes().protected())?, everything.peer);

        a.inside(|| a.routes().set(&Prefixes::default()))?;
        assert_eq!((both_ways()?, state()?), ([[true; 2]; 2], at_first));
        Ok(())
    })
}

#[test]
fn a_peers_endpoint_may_lie_in_its_prefixes_under_strict_reverse_path_filtering() -> Result<()> {
    sandboxed(|_| {
        let [mut a, mut b] = ends()?;
        route_in_clear(&a, &b)?;
        route_in_clear(&b, &a)?;
        for end in [&mut a, &mut b] {
            // With no router between them, ARP must not name an inside address, for it is filtered too.
            end.host.run("cd /proc/sys/net/ipv4/conf/all; echo 1 >rp_filter; echo 2 >arp_announce")?;
            end.outside = end.inside.map(|address| (address, 4500).into());
            end.options.endpoints = end.outside.map(Endpoint::from).into();
        }
        let running = [a.start_with(&b)?, b.start_with(&a)?];
        for network in 0..2 {
            a.add_path(&running[0], network, &b, None)?;
            b.add_path(&running[1], network, &a, None)?;
            key(&running, network as PathId, 0x1000 << network)?;
            transfer(&connect(&a, &b, network)?, 100_000)?;
            running.iter().for_each(|end| end.plane.remove_path(network as PathId));
        }
        Ok(())
    })
}

#[test]
fn nothing_leaves_in_clear_if_nft_fails() -> Result<()> {
    sandboxed(|_| {
        let [a, b] = ends()?;
        route_in_clear(&a, &b)?;
        route_in_clear(&b, &a)?;
        assert_eq!(gets_through(&a, &b)?, [true; 2]);
        // The sandbox has mounts of its own.
        output(Command::new("sh").args(["-ec", "mount --bind /bin/false $(PATH=$PATH:/usr/sbin command -v nft)"]))?;
        let refusal = a.inside(|| a.routes().set(&a.prefixes_with(&b))).err().context("nft has worked")?;
        assert!(refusal.to_string().starts_with("cannot run nft"), "{refusal}");
        assert_eq!(gets_through(&a, &b)?, [false; 2]);
        Ok(())
    })
}
