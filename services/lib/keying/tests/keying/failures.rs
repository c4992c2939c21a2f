//! Networks, peers and daemons that fail.

use std::fs;
use std::net::UdpSocket;
use std::os::unix::fs::PermissionsExt;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ixward_keying::{Peer, Settings, State, Timers};
use ixward_sandbox::{eventually, sandboxed};
use ixward_tunnel::{Path, Reason, Via};
use rustix::process::{Pid, Signal, kill_process};

use crate::network::{IKE, Identity, block, hosts, router, unblock};
use crate::traffic::Ping;
use crate::tunnel::{LINK, Tunnel, linked, member};

#[test]
fn blocked_ike_is_a_failure_while_esp_flows() -> Result<()> {
    sandboxed(|folder| {
        let hosts = hosts(folder)?;
        let tunnels = linked(&hosts, Timers { dead_after: Duration::from_secs(120), ..Timers::default() })?;
        let ping = Ping::start(&hosts[0], &hosts[1])?;
        block(&hosts[0], IKE)?;
        tunnels.iter().try_for_each(|tunnel| tunnel.until_in(0, State::NoAnswer).map(drop))?;
        unblock()?;
        tunnels.iter().try_for_each(|tunnel| tunnel.until_settled(0).map(drop))?;
        ping.lost_none()
    })
}

#[test]
fn rekeys_go_on_while_both_ends_are_flooded_with_ike_in_the_peers_name() -> Result<()> {
    sandboxed(|folder| {
        let hosts @ [a, b] = &hosts(folder)?;
        let (rekey_after, ike_rekey_after) = (Duration::from_secs(2), Duration::from_secs(3));
        let tunnels = linked(hosts, Timers { rekey_after, ike_rekey_after, ..Timers::default() })?;
        router("nft add rule ip test forward udp sport 4501 udp sport set 4500")?;
        let mut forgers = Vec::new();
        for (from, to) in [(a, b), (b, a)] {
            forgers.push((from.namespace.open(|| UdpSocket::bind((from.endpoint(0).ip(), 4501)))?, to.endpoint(0)));
        }
        let is_rekeyed = |tunnel: &Tunnel| tunnel.status(0).is_ok_and(|it| it.ike_rekeys >= 2 && it.rekeys >= 2);
        let start = Instant::now();
        while !tunnels.iter().all(is_rekeyed) {
            ensure!(start.elapsed() < Duration::from_secs(60) && tunnels.iter().all(Tunnel::has_sa), "IKE has starved");
            for (socket, target) in &forgers {
                (0..20).try_for_each(|_| socket.send_to(&[0; 32], target).map(drop))?;
            }
            thread::sleep(Duration::from_millis(2));
        }
        for tunnel in &tunnels {
            assert!(tunnel.plane.link_status(LINK).context("no link")?.paths[0].drops.get(Reason::IkeRate) > 1000);
        }
        Ok(())
    })
}

#[test]
fn silent_paths_are_removed_in_the_time_of_one() -> Result<()> {
    sandboxed(|folder| {
        let [a, b] = &hosts(folder)?;
        let tunnels = [Tunnel::start(a, b, Timers::default())?, Tunnel::start(b, a, Timers::default())?];
        let ids: Vec<u32> = (0..8).collect();
        for (tunnel, (host, other)) in tunnels.iter().zip([(a, b), (b, a)]) {
            for &id in &ids {
                // A relay's header tells the paths between two addresses apart.
                let via = Some(Via { own: id as u16, peer: id as u16 });
                let path = Path { local: host.endpoint(0), remote: other.endpoint(0), via, mtu: 1500 };
                host.namespace.open(|| Ok(tunnel.plane.add_path(LINK, id, path)))??;
                tunnel.keying.set_path(id, member(other, &id.to_string()));
            }
        }
        ids.iter().try_for_each(|&id| tunnels[0].until_in(id, State::Up).map(drop))?;
        block(b, "")?;
        let start = Instant::now();
        tunnels[0].keying.remove_paths(&ids);
        assert!(start.elapsed() < Duration::from_millis(1500), "each of 8 has had its own 0.2 s");
        eventually("the SAs to go", || (!tunnels[0].has_sa()).then_some(()).context("a path has one"))
    })
}

#[test]
fn a_dead_peer_loses_its_sas_and_may_return() -> Result<()> {
    sandboxed(|folder| {
        let hosts = hosts(folder)?;
        let [first, second] = linked(&hosts, Timers { dead_after: Duration::from_secs(4), ..Timers::default() })?;
        block(&hosts[1], "")?;
        drop(second);
        first.until(0, "the SAs to go", |status| status.state == State::NoAnswer && status.sessions == 0)?;
        assert!(!first.has_sa());

        unblock()?;
        let second = Tunnel::consenting(&hosts[1], &hosts[0], Timers::default())?;
        first.until_settled(0).and(second.until_settled(0))?;
        Ping::start(&hosts[0], &hosts[1])?.lost_none()
    })
}

#[test]
fn a_killed_charon_costs_no_packet() -> Result<()> {
    sandboxed(|folder| {
        let hosts = hosts(folder)?;
        let tunnels = linked(&hosts, Timers::default())?;
        let ping = Ping::start(&hosts[0], &hosts[1])?;
        for tunnel in &tunnels {
            let process = tunnel.keying.daemon().process.context("no charon")?;
            let status = fs::read_to_string(format!("/proc/{process}/status"))?;
            assert!(status.contains("CapPrm:\t0000000000000000"), "charon has privileges: {status}");
            kill_process(Pid::from_raw(process.try_into()?).context("no process")?, Signal::KILL)?;
            eventually("another charon", || {
                ensure!(tunnel.keying.daemon().restarts == 1);
                Ok(())
            })?;

            // Only an IKE SA that both ends have can rekey.
            let before = tunnels.each_ref().map(|tunnel| tunnel.status(0).map_or(0, |status| status.rekeys));
            eventually("a rekey", || {
                tunnel.keying.rekey(0);
                ensure!(tunnels[0].status(0)?.rekeys > before[0] && tunnels[1].status(0)?.rekeys > before[1]);
                Ok(())
            })?;
            tunnels.iter().try_for_each(|tunnel| tunnel.until_settled(0).map(drop))?;
        }
        ping.lost_none()
    })
}

#[test]
fn a_key_is_good_only_on_its_own_path() -> Result<()> {
    sandboxed(|folder| {
        let hosts @ [a, b] = &hosts(folder)?;
        let [first, second] = linked(hosts, Timers::default())?;
        // The second end uses the very key and name that the first accepts on path 0.
        first.add_path(1, Peer::Member { key: Identity::new()?.public, path_name: "lan".into() })?;
        second.add_path(1, member(a, "lan"))?;
        first.until_in(1, State::AuthenticationFailed).and(second.until_in(1, State::AuthenticationFailed))?;

        first.keying.set_path(1, member(b, "transit"));
        second.keying.set_path(1, member(a, "transit"));
        first.until_settled(1).and(second.until_settled(1))?;

        // The right keys, but the ends disagree about which path this is.
        first.keying.set_path(1, member(b, "backbone"));
        assert_eq!(first.until_in(1, State::AuthenticationFailed)?.sessions, 0);
        first.until_settled(0).map(drop)
    })
}

#[test]
fn a_charon_that_cannot_run_is_an_error_with_the_cause() -> Result<()> {
    sandboxed(|folder| {
        let [host, other] = &hosts(folder)?;
        let complaint =
            |settings| Tunnel::with(host, other, settings).err().context("it started").map(|e| e.to_string());
        let broken = folder.join("broken");
        fs::write(&broken, "#!/bin/sh\necho no such library >&2\nexit 127\n")?;
        fs::set_permissions(&broken, fs::Permissions::from_mode(0o755))?;
        for (settings, cause) in [
            (Settings { charon: folder.join("absent"), ..Settings::default() }, "absent: No such file"),
            (Settings { charon: broken, ..Settings::default() }, "no such library"),
            (Settings { scratch: folder.join("nowhere"), ..Settings::default() }, "cannot write in"),
        ] {
            let complaint = complaint(settings)?;
            assert!(complaint.contains(cause), "{complaint}");
        }
        Ok(())
    })
}
