//! Two tunnels that agree.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ixward_keying::{State, Timers};
use ixward_sandbox::{eventually, sandboxed};
use ixward_tunnel::Reason;

use crate::network::{IKE, block, blocked, forward, hosts, unblock};
use crate::traffic::{Iperf, Ping, Traffic};
use crate::tunnel::{Tunnel, linked, member};

#[test]
fn a_path_is_up_while_both_consent() -> Result<()> {
    sandboxed(|folder| {
        let [a, b] = &hosts(folder)?;
        let (first, second) = (Tunnel::start(a, b, Timers::default())?, Tunnel::start(b, a, Timers::default())?);
        assert_eq!(fs::read_dir(&a.folder)?.count(), 0, "charon has left a file");
        for (id, name) in [(0, "lan"), (1, "transit")] {
            first.add_path(id, member(b, name))?;
            first.until_in(id, State::NotConsented)?;
            second.add_path(id, member(a, name))?;
            assert!(first.until_settled(id)?.esn && second.until_settled(id)?.esn);
        }
        Ping::start(a, b)?.lost_none()?;

        let before = first.status(1)?;
        first.keying.set_path(1, member(b, "transit"));
        second.remove_path(0);
        assert_eq!(second.keying.status(0), None);
        first.until_in(0, State::NotConsented)?;
        assert_eq!(first.status(1)?, before);
        Ping::start(b, a)?.lost_none()
    })
}

#[test]
fn ends_that_connect_at_once_keep_one_ike_sa_and_lose_nothing() -> Result<()> {
    sandboxed(|folder| {
        let [a, b] = &hosts(folder)?;
        // The responses to IKE_AUTH wait until each end has answered the other's.
        [a, b].iter().try_for_each(|host| block(host, &format!("{IKE} @th,240,16 0x2320")))?;
        forward(false)?;
        let tunnels = [Tunnel::consenting(a, b, Timers::default())?, Tunnel::consenting(b, a, Timers::default())?];
        forward(true)?;
        tunnels.iter().try_for_each(|tunnel| tunnel.until(0, "an IKE SA", |status| status.sessions > 0).map(drop))?;
        unblock()?;
        tunnels.iter().try_for_each(|tunnel| tunnel.until_in(0, State::Up).map(drop))?;
        let ping = Ping::start(a, b)?;
        tunnels.iter().try_for_each(|tunnel| tunnel.until_settled(0).map(drop))?;
        ping.lost_none()
    })
}

#[test]
fn a_path_counts_no_loss_from_its_first_packet_though_the_handshakes_end_is_late() -> Result<()> {
    sandboxed(|folder| {
        let [a, b] = &hosts(folder)?;
        [a, b].iter().try_for_each(|host| block(host, &format!("{IKE} @th,240,16 0x2320")))?;
        let tunnels = [Tunnel::measuring(a, b)?, Tunnel::measuring(b, a)?];
        eventually("a response to be repeated", || {
            ensure!(blocked(a)?.max(blocked(b)?) > 1);
            Ok(())
        })?;
        assert!(!tunnels.iter().any(Tunnel::has_sa), "flows would take a path that cannot carry them");
        unblock()?;
        for tunnel in &tunnels {
            tunnel.until_settled(0)?;
            let sample = eventually("reports", || {
                tunnel.plane.sample(0).filter(|it| it.due.iter().sum::<u64>() > 5).context("too few packets are due")
            })?;
            assert_eq!((sample.arrived, tunnel.plane.status().drops.get(Reason::UnknownSpi)), (sample.due, 0));
        }
        Ok(())
    })
}

#[test]
fn rekeys_by_time_lose_nothing() -> Result<()> {
    sandboxed(|folder| {
        let hosts = hosts(folder)?;
        let (rekey_after, ike_rekey_after) = (Duration::from_secs(2), Duration::from_secs(3));
        let tunnels = linked(&hosts, Timers { rekey_after, ike_rekey_after, ..Timers::default() })?;
        let ping = Ping::start(&hosts[0], &hosts[1])?;
        for (tunnel, before) in tunnels.iter().zip([tunnels[0].status(0)?, tunnels[1].status(0)?]) {
            let status = tunnel.until(0, "rekeys", |status| status.rekeys >= 2 && status.ike_rekeys >= 1)?;
            assert!(status.esn && status.sessions == 1 && status.since == before.since, "{status:?}");
        }
        ping.lost_none()
    })
}

#[test]
fn volume_brings_a_rekey() -> Result<()> {
    sandboxed(|folder| {
        let hosts = hosts(folder)?;
        let tunnels = linked(&hosts, Timers { rekey_bytes: 1 << 20, ..Timers::default() })?;
        assert_eq!(tunnels[0].status(0)?.rekeys, 0);
        let iperf = Iperf::start(&hosts[0], &hosts[1])?;
        tunnels.iter().try_for_each(|tunnel| tunnel.until(0, "rekeys", |status| status.rekeys >= 2).map(drop))?;
        iperf.flows()
    })
}
