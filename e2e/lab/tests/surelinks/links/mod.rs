//! Setting links up and ending them, as a member does.

mod boot;
mod changes;
mod consent;
mod forwarding;
mod registries;
mod relays;

use std::io::ErrorKind;
use std::net::UdpSocket;
use std::time::Duration;

use anyhow::{Result, ensure};
use ixward_e2e::surelink::{Plan, Site, Sites};
use ixward_sandbox::eventually;
use serde_json::Value;

const ONE_NETWORK: Plan = Plan { sites: 2, networks: 1, middlebox: false, config: "" };

/// Without monitors.
fn start_tunnels(lab: &mut Sites) -> Result<()> {
    lab.sites.iter_mut().try_for_each(Site::start_tunnel)?;
    lab.sites.iter().try_for_each(|site| awaits(site, "/asn", &site.asn().to_string()))
}

/// Waits until the part of a site's status at a JSON pointer contains this text.
fn awaits(site: &Site, pointer: &str, text: &str) -> Result<()> {
    eventually(&format!("{text:?} at {pointer} of AS{}", site.asn()), || {
        let status = site.status()?;
        ensure!(status.pointer(pointer).is_some_and(|part| part.to_string().contains(text)), "{status:#}");
        Ok(())
    })
}

fn refusal(site: &Site, words: &str) -> String {
    site.ask(words).map_or_else(|error| error.to_string(), |printed| format!("no refusal, but {printed}"))
}

/// Whether a datagram of this family crosses.
fn crosses(from: &Site, to: &Site, family: usize) -> Result<bool> {
    let input = to.host.open(|| UdpSocket::bind((to.inside()[family], 0)))?;
    input.set_read_timeout(Some(Duration::from_millis(200)))?;
    let output = from.host.open(|| UdpSocket::bind((from.inside()[family], 0)))?;
    if output.send_to(b"hello", input.local_addr()?).is_err() {
        return Ok(false);
    }
    match input.recv(&mut [0; 8]) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
        received => Ok(received? == 5),
    }
}

fn received(site: &Site) -> Result<u64> {
    let paths = site.status()?["links"][0]["paths"].as_array().cloned().unwrap_or_default();
    Ok(paths.iter().filter_map(|path| path["received_packets"].as_u64()).sum())
}

/// Waits until datagrams of both families cross both ways between the first two sites, and are counted by the link.
fn await_traffic(lab: &Sites) -> Result<()> {
    [[0, 1], [1, 0]].map(|ends| ends.map(|site| &lab.sites[site])).into_iter().try_for_each(|[from, to]| {
        eventually("traffic through the link", || {
            let before = received(to)?;
            ensure!(crosses(from, to, 0)? && crosses(from, to, 1)?, "a datagram was lost: {:#}", from.status()?);
            ensure!(received(to)? >= before + 2, "the datagrams went round the link");
            Ok(())
        })
    })
}

fn up(site: &Site, words: &str) -> Result<Value> {
    Ok(serde_json::from_str(&site.ask(&format!("up {words} --wait 60s --output json"))?)?)
}
