//! A surelink over three paths, of which one turns hostile.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ixward_e2e::surelink::{Conduct, Flows, Plan, Site, Sites};
use ixward_e2e::{Transfer, eventually};

use crate::page::{checked, heading, number, say};

const RATE: u64 = 10_000;
const LOSS: f64 = 0.02;

/// Gives back the sites, whose link stays up.
pub fn leave_a_path(folder: &Path) -> Result<Sites> {
    heading("10. A surelink finds a path that mistreats it, and leaves");
    say("Rowan and Alder have a tunnel each, and can reach each other over the exchange's fabric, over\n\
         transit, and over an IPv6 backbone. Each names the other, and the rest comes from a directory.\n");
    let lab = Sites::start(folder, Plan { middlebox: true, ..Plan::default() })?;
    let (rowan, alder) = (&lab.sites[0], &lab.sites[1]);
    let middlebox = lab.middlebox.as_ref().context("the plan has a middlebox")?;
    say(format!("Rowan$ ixward surelink up AS{}\nAlder$ ixward surelink up AS{}\n", alder.asn(), rowan.asn()));
    lab.link()?;

    let flows = Flows::start(rowan, alder, RATE)?;
    let transfer = Transfer::start(&rowan.host, &alder.host, SocketAddr::new(alder.inside()[0], 443))?;
    eventually("three healthy paths", || {
        ensure!(rowan.paths()?.iter().all(|path| path["health"]["verdict"] == "healthy"), "one is not");
        Ok(())
    })?;
    show(rowan)?;
    checked(format!("IKEv2 has keyed each path, and they share {} packets a second and an upload.", number(RATE)));

    say(format!("\nNow transit drops {}% of Rowan's packets. It cannot tell which ones measure it.\n", LOSS * 100.0));
    middlebox.behave(Conduct::Drop(LOSS));
    let time = flows.time_to_leave(middlebox)?;
    show(rowan)?;
    let transit = rowan.path("transit")?;
    ensure!(transit["health"]["alarms"][0]["direction"] == "forward", "the wrong direction is blamed: {transit:#}");
    let bytes = number(transfer.finish()?);
    checked(format!("The traffic left transit after {time:.1?}, and all {bytes} bytes of the upload arrived."));
    Ok(lab)
}

fn show(site: &Site) -> Result<()> {
    say(format!("Rowan$ ixward surelink status\n{}", site.ask("status")?));
    Ok(())
}
