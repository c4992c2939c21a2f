//! The monitor beside a real tunnel, while either restarts.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use ixward_e2e::surelink::{Conduct, Plan, Site, Sites};
use ixward_lab::program;
use ixward_sandbox::{eventually, output, sandboxed};
use rustix::process::Signal;
use serde_json::Value;

fn watch(site: &Site, options: &str) -> Result<String> {
    let socket = site.folder.join("surelink-monitor.sock");
    output(
        Command::new(program("ixward")?)
            .args(["surelink", "watch"])
            .args(options.split(' '))
            .arg("--socket")
            .arg(socket),
    )
}

fn await_avoidance(site: &Site) -> Result<()> {
    eventually("transit to be avoided", || {
        let path = site.path("transit")?;
        let is_avoided = path["established"] == true && path["share"] == 0.0 && path["health"]["verdict"] == "bad";
        ensure!(is_avoided && path["health"]["alarms"][0]["direction"] == "forward", "{path:#}");
        Ok(())
    })
}

#[test]
fn an_alarm_outlasts_the_monitor_and_then_the_tunnel() -> Result<()> {
    sandboxed(|folder| {
        // With so low a threshold, cover traffic would need many minutes to prove a recovery.
        let config = "monitor: {loss-threshold: 0.01%, hold-down: 1h, cover: 200, trial-cover: 200}";
        let mut lab = Sites::start(folder, Plan { middlebox: true, config, ..Plan::default() })?;
        lab.link()?;
        let (middlebox, site) = (lab.middlebox.as_ref().context("the plan has a middlebox")?, &mut lab.sites[0]);
        middlebox.behave(Conduct::Drop(0.3));
        await_avoidance(site)?;
        // A busy machine's delay may have been the first alarm.
        eventually("the loss to be named", || {
            let events = watch(site, "--once")?;
            ensure!(events.contains(" AS64501 transit: alarm (loss, forward): "), "{events}");
            Ok(())
        })?;
        middlebox.behave(Conduct::Honest);

        site.monitor.take().context("it has a monitor")?.stop(Signal::KILL)?;
        site.start_monitor()?;
        eventually("the new monitor's first seconds", || {
            let lines = watch(site, "64501 --figures --once --output json")?;
            let entries = lines.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
            let seconds: Vec<_> =
                entries.iter().filter(|it| it["path"] == "transit" && it["event"] == "figures").collect();
            assert!(seconds.iter().all(|second| second["weight"] == 0.0), "{lines}");
            ensure!(seconds.iter().any(|second| second["packets"].as_u64() > Some(100)), "{lines}");
            Ok(())
        })?;
        await_avoidance(site)?;

        site.stop_tunnel(Signal::TERM)?;
        site.start_tunnel()?;
        await_avoidance(site)
    })
}
