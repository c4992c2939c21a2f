//! One of three paths turns hostile, under 10,000 packets a second.

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ixward_e2e::Transfer;
use ixward_e2e::surelink::{Conduct, DELAY_BOUND, Flows, Middlebox, Plan, Site, Sites};
use ixward_sandbox::{Sandbox, eventually, sandboxed};
use serde_json::Value;

const HOSTILE: &str = "transit";
const RATE: u64 = 10_000;
/// Beyond [`DELAY_BOUND`].
const DELAY: Duration = Duration::from_millis(150);
const CONNECTIONS: u16 = 8;

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

struct Scene {
    lab: Sites,
    flows: Flows,
}

impl Scene {
    fn start(lab: Sites) -> Result<Self> {
        let flows = Flows::start(&lab.sites[0], &lab.sites[1], RATE)?;
        let scene = Self { lab, flows };
        eventually("three healthy paths", || {
            let paths = scene.lab.sites[0].paths()?;
            ensure!(paths.iter().all(|path| path["health"]["verdict"] == "healthy"), "{paths:#?}");
            Ok(())
        })?;
        Ok(scene)
    }

    fn middlebox(&self) -> Result<&Middlebox> {
        self.lab.middlebox.as_ref().context("the plan has a middlebox")
    }

    fn leaves(&self, conduct: Conduct) -> Result<Duration> {
        self.middlebox()?.behave(conduct);
        let time = self.flows.time_to_leave(&self.lab.sites[0], self.middlebox()?)?;
        println!("{conduct:?} was left after {time:.1?}");
        Ok(time)
    }

    fn stays(&self) -> Result<()> {
        self.flows.run_for(seconds(1))?;
        let path = self.lab.sites[0].path(HOSTILE)?;
        ensure!(path["share"].as_f64() > Some(0.3), "the path was framed: {path:#}");
        Ok(())
    }

    /// Waits for an alarm on the hostile path. It fails if that site blames another path, or the other direction.
    fn blames(&self, site: usize, cause: &str, direction: &str) -> Result<()> {
        let paths = eventually("an alarm", || {
            let paths = self.lab.sites[site].paths()?;
            let hostile = paths.iter().filter(|path| path["name"] == HOSTILE);
            let found = hostile.flat_map(alarms).any(|it| it["cause"] == cause && it["direction"] == direction);
            ensure!(found, "site {site} has no {direction} {cause}: {paths:#?}");
            Ok(paths)
        })?;
        for path in &paths {
            let is_fair =
                |it: &Value| path["name"] == HOSTILE && [direction, "either"].iter().any(|&way| it["direction"] == way);
            ensure!(alarms(path).all(is_fair), "site {site} blames the innocent: {path:#}");
        }
        Ok(())
    }
}

fn alarms(path: &Value) -> impl Iterator<Item = &Value> {
    path["health"]["alarms"].as_array().into_iter().flatten()
}

fn linked(folder: &std::path::Path, monitor: &str) -> Result<Sites> {
    let config = &format!("monitor: {{delay-bound: {DELAY_BOUND}, {monitor}}}");
    let lab = Sites::start(folder, Plan { middlebox: true, config, ..Plan::default() })?;
    lab.link()?;
    Ok(lab)
}

/// Whatever the path does, TCP connections survive, and nothing false is delivered.
fn under_traffic(test: impl FnOnce(&Scene) -> Result<()>) -> Result<()> {
    sandboxed(|folder| {
        let mut scene = Scene::start(linked(folder, "hold-down: 5m")?)?;
        let [here, there] = [0, 1].map(|site| &scene.lab.sites[site]);
        let connect = |n: u16| {
            Transfer::start(&here.host, &there.host, SocketAddr::new(there.inside()[n as usize % 2], 8000 + n))
        };
        let transfers = (0..CONNECTIONS).map(connect).collect::<Result<Vec<_>>>()?;
        test(&scene)?;
        transfers.into_iter().try_for_each(|transfer| transfer.finish().map(drop))?;
        let sent = scene.flows.stop()?;
        let tally = eventually("most datagrams to be read", || {
            let tally = scene.flows.tally();
            ensure!(tally.arrived > sent * 8 / 10, "{tally:?} of {sent}");
            Ok(tally)
        })?;
        ensure!(tally.false_arrivals == 0, "{tally:?}");
        Ok(())
    })
}

/// A run can be late because the monitor was not scheduled, or by chance: one in 500 is at 1%. So a late one is
/// repeated, and any other failure is not. ixward-health's simulations hold these limits over thousands of runs.
fn loss_is_left_within(loss: f64, limit: Duration) -> Result<()> {
    const LATE: &str = "the path was left late";
    let run = || {
        under_traffic(|scene| {
            let time = scene.leaves(Conduct::Drop(loss))?;
            scene.blames(0, "loss", "forward")?;
            ensure!(time <= limit, "{LATE}, after {time:?}");
            Ok(())
        })
    };
    let again = |error: anyhow::Error| {
        if error.to_string().contains(LATE) && Sandbox::entered().is_none() { run() } else { Err(error) }
    };
    run().or_else(again).or_else(again)
}

#[test]
fn five_percent_loss_is_left_within_a_second() -> Result<()> {
    loss_is_left_within(0.05, seconds(1))
}

#[test]
fn one_percent_loss_is_left_within_five_seconds() -> Result<()> {
    loss_is_left_within(0.01, seconds(5))
}

#[test]
fn the_loss_of_large_packets_alone_is_named() -> Result<()> {
    under_traffic(|scene| {
        scene.leaves(Conduct::DropLarge(0.05))?;
        scene.blames(0, "size-loss", "forward")
    })
}

#[test]
fn delay_is_blamed_on_its_direction_at_both_ends() -> Result<()> {
    under_traffic(|scene| {
        scene.leaves(Conduct::Delay(DELAY))?;
        scene.blames(0, "delay", "forward")?;
        scene.blames(1, "delay", "reverse")
    })
}

#[test]
fn a_path_that_favours_small_packets_is_left() -> Result<()> {
    under_traffic(|scene| {
        scene.leaves(Conduct::FavourSmall(DELAY))?;
        scene.blames(0, "small-favoured", "forward")
    })
}

#[test]
fn dropped_acknowledgements_cost_the_path_its_traffic_on_the_way_back_alone() -> Result<()> {
    under_traffic(|scene| {
        scene.middlebox()?.behave(Conduct::DropAcknowledgements);
        scene.blames(0, "acknowledgements-lost", "reverse")?;
        eventually("the far end to leave the path", || {
            let path = scene.lab.sites[1].path(HOSTILE)?;
            ensure!(path["share"] == 0.0 && alarms(&path).any(|it| it["direction"] == "forward"), "{path:#}");
            Ok(())
        })?;
        scene.stays()
    })
}

#[test]
fn replays_are_rejected_and_cannot_stand_in_for_dropped_packets() -> Result<()> {
    under_traffic(|scene| {
        scene.middlebox()?.behave(Conduct::Replay(0.05));
        scene.blames(1, "replay", "reverse")?;
        scene.stays()?;
        scene.leaves(Conduct::Substitute(0.05))?;
        scene.blames(0, "loss", "forward")
    })
}

#[test]
fn corrupted_packets_are_rejected_and_count_as_lost() -> Result<()> {
    under_traffic(|scene| {
        scene.leaves(Conduct::Corrupt(0.05))?;
        scene.blames(0, "loss", "forward")?;
        scene.blames(1, "corruption", "reverse")
    })
}

#[test]
fn a_path_that_blocks_ike_is_left_though_esp_flows() -> Result<()> {
    under_traffic(|scene| {
        scene.leaves(Conduct::BlockIke)?;
        (0..2).try_for_each(|site| scene.blames(site, "ike-blocked", "either"))
    })
}

/// The path that each of 32 flows takes. Flow `n` of each eight sends 2^n packets, so a path's count names its flows.
fn placement(here: &Site, there: &Site) -> Result<Vec<String>> {
    let counts =
        || Ok::<Vec<_>, anyhow::Error>(here.paths()?.iter().filter_map(|it| it["sent_packets"].as_u64()).collect());
    let (paths, socket) = (here.paths()?, here.host.open(|| UdpSocket::bind((here.inside()[0], 7000)))?);
    let mut places = Vec::new();
    for group in 0..4 {
        let before = counts()?;
        for flow in 0..8 {
            (0..1 << flow)
                .try_for_each(|_| socket.send_to(&[0], (there.inside()[0], 7000 + group * 8 + flow)).map(drop))?;
        }
        let sent = eventually("255 packets", || {
            let sent: Vec<_> = counts()?.iter().zip(&before).map(|(after, before)| after - before).collect();
            ensure!(sent.iter().sum::<u64>() >= 255, "{sent:?}");
            Ok(sent)
        })?;
        ensure!(sent.iter().sum::<u64>() == 255, "other packets are among {sent:?}");
        let place =
            |flow: u32| Some(paths[sent.iter().position(|count| count >> flow & 1 == 1)?]["name"].as_str()?.to_owned());
        places.extend((0..8).map(place).collect::<Option<Vec<_>>>().context("a flow took several paths")?);
    }
    Ok(places)
}

#[test]
fn other_flows_stay_and_a_mended_path_gets_its_own_back() -> Result<()> {
    sandboxed(|folder| {
        let lab = linked(folder, "hold-down: 1s, return-over: 1s, trial-cover: 1000")?;
        let places = |lab: &Sites| placement(&lab.sites[0], &lab.sites[1]);
        let before = places(&lab)?;
        assert!(before.iter().any(|path| path == HOSTILE));

        let scene = Scene::start(lab)?;
        scene.leaves(Conduct::Drop(0.2))?;
        let Scene { lab, mut flows } = scene;
        flows.stop()?;
        for (before, now) in before.iter().zip(eventually("the flows to end", || places(&lab))?) {
            assert!(now != HOSTILE && (before == HOSTILE || now == *before), "{before} to {now}");
        }

        lab.middlebox.as_ref().context("the plan has a middlebox")?.behave(Conduct::Honest);
        let Scene { lab, flows } = Scene::start(lab)?;
        drop(flows);
        eventually("the flows to return", || {
            ensure!(places(&lab)? == before, "{:#?}", lab.sites[0].paths()?);
            Ok(())
        })
    })
}
