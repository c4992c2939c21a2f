//! What the local kernel will not send.

use anyhow::{Context, Result, ensure};
use ixward_sandbox::{eventually, sandboxed};
use ixward_tunnel::*;

use crate::fixture::*;

/// Queues all that the IPv4 path sends, so that its socket fills.
fn throttle(end: &End, running: &Running, to: &End, rate: &str, until: Reason) -> Result<()> {
    end.host.run(&format!("tc qdisc add dev net0 root tbf rate {rate} burst 70k limit 100m"))?;
    running.plane.set_weights(LINK, &[(1, 0.0)])?;
    let source = end.udp((end.inside[0], 0))?;
    eventually("the socket to fill", || {
        for _ in 0..5000 {
            source.send_to(&[0; 1300], (to.inside[0], 9))?;
        }
        ensure!(running.path(0)?.drops.get(until) > 0, "it has room");
        Ok(())
    })
}

#[test]
fn a_full_socket_is_nobodys_loss() -> Result<()> {
    sandboxed(|_| {
        let ([a, b], running) = linked()?;
        throttle(&a, &running[0], &b, "40mbit", Reason::Congested)?;
        running[0].settled(0)?;
        assert_eq!(running[0].path(0)?.drops.get(Reason::SendFailed), 0);
        eventually("both ends to count no loss", || {
            let (ours, theirs) = (running[0].settled(0)?, running[1].settled(0)?);
            ensure!(ours.due[4] > 100 && ours.arrived == ours.due, "{ours:?}");
            ensure!(theirs.reverse_due > 100 && theirs.reverse_arrived == theirs.reverse_due, "{theirs:?}");
            Ok(())
        })
    })
}

#[test]
fn a_stuck_socket_is_its_paths_loss_and_stalls_no_other() -> Result<()> {
    sandboxed(|_| {
        let ([a, b], running) = linked()?;
        throttle(&a, &running[0], &b, "8bit", Reason::SendFailed)?;
        running.iter().try_for_each(|end| end.plane.set_weights(LINK, &[(0, 0.0), (1, 1.0)]))?;
        transfer(&connect(&a, &b, 0)?, 1 << 20)?;
        let sample = running[0].settled(0)?;
        assert!(sample.arrived[4] * 2 < sample.due[4], "{sample:?}");
        Ok(())
    })
}

#[test]
fn a_path_with_no_route_loses_its_packets_until_it_has_one() -> Result<()> {
    sandboxed(|_| {
        let ([a, b], running) = linked()?;
        a.host.run("ip route add prohibit 192.0.2.2")?;
        running.iter().for_each(|end| end.plane.remove_path(0));
        a.add_path(&running[0], 0, &b, None)?;
        b.add_path(&running[1], 0, &a, None)?;
        key(&running, 0, 0x3000)?;
        eventually("loss", || {
            let sample = running[0].plane.sample(0).context("no sample")?;
            ensure!(sample.due.iter().sum::<u64>() > 0 && sample.arrived == [0; 5], "{sample:?}");
            Ok(())
        })?;
        assert!(running[0].path(0)?.drops.get(Reason::SendFailed) > 0);
        a.host.run("ip route delete prohibit 192.0.2.2")?;
        running[0].plane.set_weights(LINK, &[(1, 0.0)])?;
        transfer(&connect(&a, &b, 0)?, 100_000)?;

        a.host.run("ip link delete surelink0")?;
        eventually("the plane to notice", || (!running[0].plane.status().running).then_some(()).context("it runs"))
    })
}
