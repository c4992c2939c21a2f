//! FlowSpec from real speakers, through the agent, to a real filter. Each test has a namespace with no way out.

#![cfg(test)]

mod scene;
mod speakers;

use std::net::UdpSocket;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ixward_e2e::eventually;

use crate::scene::{Scene, in_scene};
use crate::speakers::{Bird, ExaBgp, GoBgp, Speaker};

/// What the flows of every [`Speaker`] become: the start of each rule's name, and its action.
const RULES: [(&str, &str); 3] = [
    ("destination 203.0.113.7/32 protocol =17 source-port =123 length >=468&<=1500", "drop"),
    ("destination 203.0.113.8/32 destination-port =1000,=1002,", "drop"),
    ("destination 2001:db8:100::/64 protocol =6 tcp-flags ", "pass"),
];
const REFUSED: [(&str, &str); 2] =
    [("destination 198.51.100.0/24", "authorises"), ("destination 203.0.113.9/32", "redirects")];

fn announces_and_withdraws(scene: &Scene, speaker: &dyn Speaker) -> Result<()> {
    speaker.announce()?;
    eventually("the flows to be filtered", || {
        let (rules, refused) = (scene.filtering_rules()?, scene.refused()?);
        let agree = |found: &[(String, String)], due: &[(&str, &str)]| {
            let each = |((name, detail), due): (&(String, String), &(&str, &str))| {
                name.starts_with(due.0) && detail.contains(due.1)
            };
            found.len() == due.len() && found.iter().zip(due).all(each)
        };
        ensure!(agree(&rules, &RULES) && agree(&refused, &REFUSED), "{rules:#?} {refused:#?}");
        Ok(())
    })?;
    let log = scene.agent_log()?;
    ensure!(log.contains("125000 bytes/s") && !log.contains("malformed") && !log.contains("NOTIFICATION"), "{log}");
    speaker.withdraw()?;
    eventually("the flows to go", || {
        let left = [scene.filtering_rules()?, scene.refused()?].concat();
        ensure!(left.is_empty(), "{left:#?}");
        Ok(())
    })
}

#[test]
fn from_bird_beside_its_routes() {
    in_scene(|scene| announces_and_withdraws(scene, &Bird::start(scene)?));
}

#[test]
fn from_gobgp_over_ebgp() {
    in_scene(|scene| {
        let _router = Bird::start(scene)?;
        announces_and_withdraws(scene, &GoBgp::start(scene)?)
    });
}

#[test]
fn from_exabgp_over_ibgp() {
    in_scene(|scene| {
        let _router = Bird::start(scene)?;
        announces_and_withdraws(scene, &ExaBgp::start(scene)?)
    });
}

/// Up to 2,000 packets of 500 bytes a second, each from a port of its own, for five minutes at most.
fn flood(is_over: &AtomicBool) -> Result<()> {
    for _ in (0..30_000).take_while(|_| !is_over.load(Relaxed)) {
        for _ in 0..20 {
            UdpSocket::bind("0.0.0.0:0")?.send_to(&[0; 472], "203.0.113.7:9")?;
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

#[test]
fn a_rate_limit_follows_the_filters_counts() {
    in_scene(|scene| {
        let (_router, detector) = (Bird::start(scene)?, ExaBgp::start(scene)?);
        detector.say("announce flow route { match { destination 203.0.113.7/32; } then { rate-limit 20000; } }")?;
        let reaches = |awaited: &str, is_due: fn(&str) -> bool| {
            eventually(awaited, || {
                let (_, action) = scene.filtering_rules()?.pop().context("there is no rule")?;
                ensure!(is_due(&action), "the action is {action}");
                Ok(())
            })
        };
        reaches("the rule", |action| action == "pass")?;
        let is_over = AtomicBool::new(false);
        thread::scope(|scope| {
            let flooding = scope.spawn(|| flood(&is_over));
            let held = reaches("most flows to be dropped", |action| action.starts_with("drop 0.9"));
            is_over.store(true, Relaxed);
            flooding.join().unwrap().and(held)
        })?;
        reaches("the limit to let go", |action| action == "pass")
    });
}
