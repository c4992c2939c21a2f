//! The three roles as processes, driven by the command line.

#![cfg(test)]

mod agent;
mod limits;
mod refusals;
mod site;

use std::net::UdpSocket;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, thread, time::Duration};

use anyhow::{Result, ensure};
use ixward_sandbox::{eventually, output, sandboxed};
use rustix::process::Signal;
use serde_json::{Value, json};
use site::{HOST, PARTIES, Site, endpoint, party_at, shell};

const THREE: [&str; 3] = ["entry0", "processor0", "processor1"];

/// It passes UDP to these ports, and drops all else.
fn passing(ports: &str) -> String {
    format!("default: drop\nrules:\n  - {{name: open, protocol: udp, destination-port: [{ports}], action: pass}}\n")
}

fn refusal(outcome: Result<String>) -> String {
    format!("{:#}", outcome.unwrap_err())
}

/// Which of ports 8 and 9 are open. Port 7 must be, and its packet comes behind theirs.
fn open_ports(site: &Site) -> Result<Vec<u16>> {
    let (world, marker, others) =
        (UdpSocket::bind("192.0.2.1:0")?, site.listen(7)?, [site.listen(8)?, site.listen(9)?]);
    marker.set_read_timeout(Some(Duration::from_secs(1)))?;
    eventually("port 7 to be open", || {
        [8, 9, 7].into_iter().try_for_each(|port| world.send_to(b"knock", (HOST, port)).map(drop))?;
        Ok(marker.recv(&mut [])?)
    })?;
    let has_packet = |socket: &&UdpSocket| socket.set_nonblocking(true).is_ok() && socket.recv(&mut []).is_ok();
    others.iter().filter(has_packet).map(|socket| Ok(socket.local_addr()?.port())).collect()
}

/// Sends full-size packets to the open port 7, and others to the closed port 6, for as long as `work` takes. Each of
/// the former must arrive, and none of the latter. Gives their number.
fn losing_nothing(site: &mut Site, work: impl FnOnce(&mut Site) -> Result<()>) -> Result<u64> {
    let (world, open, closed) = (UdpSocket::bind("192.0.2.1:0")?, site.listen(7)?, site.listen(6)?);
    let is_done = AtomicBool::new(false);
    let stream = || {
        let (mut sent, mut bytes) = (0, [0; 2000]);
        while !is_done.load(Relaxed) && sent < 1_000_000 {
            for _ in 0..4 {
                world.send_to(b"blocked", (HOST, 6))?;
                world.send_to(&[sent as u8; 1472], (HOST, 7))?;
            }
            for _ in 0..4 {
                ensure!(
                    open.recv(&mut bytes).is_ok_and(|length| bytes[..length] == [sent as u8; 1472]),
                    "one is lost after {sent}"
                );
            }
            sent += 4;
        }
        Ok(sent)
    };
    let sent = thread::scope(|scope| {
        let (streaming, outcome) = (scope.spawn(stream), work(site));
        is_done.store(true, Relaxed);
        outcome.and(streaming.join().unwrap())
    })?;
    closed.set_nonblocking(true)?;
    ensure!(sent > 0 && closed.recv(&mut []).is_err(), "the closed port got a packet");
    Ok(sent)
}

fn is_serving_anew(status: &Value, before: &Value) -> bool {
    status["state"] == "serving" && status["epoch"] != before["epoch"]
}

#[test]
fn rules_change_with_no_loss_are_refused_with_no_harm_and_outlive_the_client() -> Result<()> {
    sandboxed(|folder| {
        let mut site = Site::new(folder, &PARTIES[1..])?;
        site.start(&["client"], "processors: 3")?;
        assert!(refusal(site.apply(&passing("7"))).contains("the entry 127.0.0.1:7101 is unavailable"));
        assert_eq!(site.status()?["state"], "idle");
        site.start(&["entry1"], "quotas: {masks: 4}")?;
        site.start(&PARTIES[2..], "quotas: {rows: 20}")?;
        assert!(site.apply(&passing("7, 9"))?.contains("The entry learns the packets and these masks"));
        assert_eq!((open_ports(&site)?, site.agent.lease()), (vec![9], Some(0)));

        let many_rows = passing(&(8..40).map(|port| port.to_string()).collect::<Vec<_>>().join(","));
        let many_masks = [
            "source: 10.0.0.0/8",
            "dscp: 1",
            "length: 99",
            "destination: 10.0.0.0/24",
            "source: 10.0.0.1",
            "protocol: 4",
        ];
        let many_masks = many_masks.map(|field| format!("  - {{{field}, fragment: later, action: drop}}\n")).concat();
        losing_nothing(&mut site, |site| {
            // More at once than a processor's quota of epochs.
            (0..10).try_for_each(|round| site.apply(&passing(["7, 9", "7, 8"][round % 2])).map(drop))?;
            assert!(refusal(site.apply(&many_rows)).contains("rows, and a member's quota is 20"));
            assert!(refusal(site.apply(&format!("rules:\n{many_masks}"))).contains("the entry 127.0.0.1:7101 refuses"));
            Ok(())
        })?;
        assert_eq!(open_ports(&site)?, [8]);

        let before = site.status()?;
        site.stop("client", Signal::KILL)?;
        site.start(&["client"], "processors: 3")?;
        site.until("the stored rules to be served", |status| is_serving_anew(status, &before))?;
        let sent = losing_nothing(&mut site, |site| {
            site.until("hits", |it| it["drops"]["rule"].as_u64() > Some(99)).map(drop)
        })?;
        let status = site.until("every verdict", |status| status["packets"]["judged"] == 2 * sent)?;
        let rules = json!([
            {"rule": 1, "name": "open", "action": "pass", "packets": sent, "bytes": 1500 * sent},
            {"rule": null, "name": null, "action": "drop", "packets": sent, "bytes": 35 * sent},
        ]);
        assert_eq!((&status["functions"][0]["rules"], &status["cost"]["masks"]), (&rules, &json!(4)));
        assert_eq!(status["processors"].as_array().map(Vec::len), Some(3));
        let mode = |name| fs::metadata(site.folder.join(name)).unwrap().permissions().mode() & 0o777;
        assert_eq!(["state", "state/applied.yaml", "state/seed"].map(mode), [0o700, 0o600, 0o600]);

        losing_nothing(&mut site, |site| site.ask("stop").map(drop))?;
        site.stop("client", Signal::TERM)?;
        site.start(&["client"], "")?;
        assert_eq!((open_ports(&site)?, site.agent.lease()), (vec![8], None));
        assert!(site.ask("status")?.contains("stopped"));
        losing_nothing(&mut site, |site| site.apply(&passing("7")).map(drop)).map(drop)
    })
}

#[test]
fn service_resumes_after_a_restart_and_falls_back_while_it_cannot() -> Result<()> {
    sandboxed(|folder| {
        let mut site = Site::new(folder, &THREE)?;
        site.start(&THREE, "")?;
        site.start(&["client"], "on-failure: direct")?;
        site.apply(&passing("7, 8"))?;
        for party in ["entry0", "processor1"] {
            let before = site.status()?;
            site.stop(party, Signal::KILL)?;
            site.start(&[party], "")?;
            site.until("a new epoch", |status| is_serving_anew(status, &before))?;
            assert_eq!((open_ports(&site)?, site.agent.lease()), (vec![8], Some(5)));
        }
        site.stop("processor0", Signal::TERM)?;
        let status = site.until("the fallback", |status| status["state"] == "direct")?;
        assert!(
            status["problem"].to_string().contains(&format!("the processor {} is unavailable", endpoint("processor0")))
        );
        assert_eq!((open_ports(&site)?, site.agent.lease()), (vec![8], None));
        site.apply(&passing("7, 9"))?;
        assert_eq!(open_ports(&site)?, [9]);
        site.start(&["processor0"], "")?;
        site.until("the service", |status| status["state"] == "serving")?;
        assert_eq!((open_ports(&site)?, site.agent.lease()), (vec![9], Some(5)));
        Ok(())
    })
}

#[test]
fn a_member_leaves_a_draining_party_with_no_loss_and_a_dead_one_by_itself() -> Result<()> {
    sandboxed(|folder| {
        let mut site = Site::new(folder, &PARTIES)?;
        site.start(&PARTIES, "")?;
        fs::write(site.folder.join("followed.yaml"), passing("7, 8"))?;
        site.start(&["client"], "rules: followed.yaml")?;
        let first = site.until("the file's rules", |status| status["state"] == "serving")?;
        let [entry, draining, staying] = [&first["entry"], &first["processors"][0], &first["processors"][1]]
            .map(|it| party_at(it.as_str().unwrap()));
        assert!(refusal(site.apply(&passing("7"))).contains("change that file instead"));

        fs::write(site.folder.join("followed.yaml"), "rules: [{action: pas}]")?;
        // At first the spare answers, but gets no datagrams.
        let spare = PARTIES[2..].iter().find(|party| ![draining, staying].contains(party)).unwrap();
        shell(&format!("ip link set {spare}-port nomaster"))?;
        let mending = thread::spawn(move || shell(&format!("sleep 3; ip link set {spare}-port master lan")));
        losing_nothing(&mut site, |site| site.stop(draining, Signal::TERM))?;
        mending.join().unwrap()?;
        site.until("the file's mistake", |status| {
            status["problem"].to_string().contains("followed.yaml is not in force")
        })?;
        site.start(&[draining], "")?;
        fs::write(site.folder.join("followed.yaml"), passing("7, 9"))?;
        [entry, staying].into_iter().try_for_each(|party| site.stop(party, Signal::KILL))?;
        site.until("other parties", |status| status["entry"] != first["entry"] && status["problem"].is_null())?;
        assert_eq!((open_ports(&site)?, site.agent.lease()), (vec![9], Some(0)));

        let moved = site.status()?;
        site.stop("client", Signal::KILL)?;
        site.start(&[entry], "")?;
        site.start(&["client"], "rules: followed.yaml")?;
        assert_eq!(site.until("the service", |status| is_serving_anew(status, &moved))?["entry"], moved["entry"]);
        Ok(())
    })
}

#[test]
fn an_entry_that_hangs_does_not_keep_replaced_rules_in_force() -> Result<()> {
    sandboxed(|folder| {
        let mut site = Site::new(folder, &PARTIES[..4])?;
        site.start(&PARTIES[..4], "")?;
        site.start(&["client"], "")?;
        site.apply(&passing("7, 8"))?;
        assert_eq!(open_ports(&site)?, [8]);
        let (entry, closing) = (party_at(site.status()?["entry"].as_str().unwrap()), site.listen(8)?);
        site.freezing(entry, || {
            UdpSocket::bind("192.0.2.1:0")?.send_to(b"late", (HOST, 8))?;
            site.apply(&passing("7"))?;
            thread::sleep(ixward_splitting::AFTERLIFE);
            Ok(())
        })?;
        closing.set_read_timeout(Some(Duration::from_secs(1)))?;
        let mut bytes = [0; 4];
        while closing.recv(&mut bytes).is_ok() {
            ensure!(bytes != *b"late", "the old rules passed a packet");
        }
        Ok(())
    })
}

#[test]
fn a_mistake_in_a_configuration_is_named() -> Result<()> {
    sandboxed(|folder| {
        let site = Site::new(folder, &THREE)?;
        let check = |name, settings| output(site.command(name, settings)?.arg("--check"));
        ["client", "entry0", "processor0"].into_iter().try_for_each(|name| check(name, "").map(drop))?;
        for (name, settings, message) in [
            ("client", "processors: 1", "processors is from 2 to 8"),
            ("client", "on-failure: open", "`drop` or `direct`"),
            ("client", "steering: manual", "name in `entries`"),
            ("client", "rules: absent.yaml", "cannot read"),
            ("entry0", "quota: {}", "unknown field"),
            ("processor0", "quotas: {epochs: 2}", "quotas.epochs is at least 3"),
        ] {
            let said = refusal(check(name, settings));
            assert!(said.contains(message), "{said}");
        }
        site.command("entry0", "")?;
        let mut both = std::process::Command::new(site::PROGRAM);
        let said = refusal(output(both.args(["processor", "--config"]).arg(site.folder.join("entry0.yaml"))));
        assert!(said.contains("no operator may run both"), "{said}");
        Ok(())
    })
}
