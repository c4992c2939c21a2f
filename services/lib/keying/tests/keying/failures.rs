//! Networks, peers and daemons that fail.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ixward_keying::{Peer, Settings, State, Timers};
use ixward_sandbox::{eventually, sandboxed};
use rustix::process::{Pid, Signal, kill_process};

use crate::network::{IKE, Identity, block, hosts, unblock};
use crate::traffic::Ping;
use crate::tunnel::{Tunnel, linked, member};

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
