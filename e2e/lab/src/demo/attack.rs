//! The story's flood, the filter that stops it, and the audits that check the filter.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Result, ensure};
use ixward_e2e::{Lab, Station, Stream, Transfer, udp_flows};

use crate::page::{self, checked, heading, number, say};
use crate::stage::{ALDER, ALDERS_PREFIX, BIRCH, HAZEL, MAPLE, MEMBERS};

const TARGET: IpAddr = IpAddr::V4(Ipv4Addr::new(198, 51, 100, 10));
const RULES: &str = "\
rules:
  - name: reflected DNS
    destination: 198.51.100.10
    protocol: udp
    source-port: 53
    action: drop";

/// One neighbour's packets for the target.
struct Traffic {
    from: usize,
    what: &'static str,
    stream: Stream,
}

impl Traffic {
    fn start(lab: &Lab, from: usize, what: &'static str, source_port: u16, per_second: u64) -> Result<Self> {
        let [sender, receiver] = [from, ALDER].map(|member| &lab.router(member).host);
        let stream = Stream::start(sender, receiver, TARGET, udp_flows(TARGET, source_port, 1200), per_second)?;
        Ok(Self { from, what, stream })
    }
}

pub fn flood_alder(lab: &Lab) -> Result<()> {
    heading("7. Alder is flooded, and has the exchange drop the flood");
    let alder = &lab.router(ALDER).host;
    alder.add_address(TARGET)?;
    lab.await_path(&[BIRCH, HAZEL, MAPLE], TARGET, alder.station)?;
    let floods =
        [Traffic::start(lab, BIRCH, "reflected DNS", 53, 1000)?, Traffic::start(lab, HAZEL, "reflected DNS", 53, 500)?];
    let call = Traffic::start(lab, BIRCH, "a video call", 5004, 100)?;
    let transfer = Transfer::start(&lab.router(MAPLE).host, alder, SocketAddr::new(TARGET, 443))?;
    let all = [&floods[0], &floods[1], &call];
    say(format!("These packets are for Alder's server {TARGET}, to which Maple is also uploading over TCP.\n"));
    all.iter().try_for_each(|traffic| traffic.stream.await_arrival())?;
    show(lab, &all)?;

    apply_rules(lab)?;
    lab.await_path(&[BIRCH, HAZEL, MAPLE], TARGET, Station::filter(lab.instance_for(ALDER, ALDERS_PREFIX)?))?;
    floods.iter().try_for_each(|flood| flood.stream.await_silence())?;
    show(lab, &all)?;
    checked("The neighbours' routers send to the filter, and none of the flood reaches Alder's port.");

    show_audits(lab)?;
    let (packets, bytes) = (number(call.stream.finish_without_loss()?), number(transfer.finish()?));
    checked(format!("All {packets} packets of the call and all {bytes} bytes of the upload arrived."));
    Ok(())
}

fn apply_rules(lab: &Lab) -> Result<()> {
    let file = lab.router(ALDER).file("rules.yaml");
    fs::write(&file, format!("{RULES}\n"))?;
    let answer = lab.agent(ALDER).ask(&format!("filter apply {}", file.display()))?;
    ensure!(answer.contains("simulated"), "the agent does not say that the enclave is simulated:\n{answer}");
    say(format!("$ cat rules.yaml\n{RULES}\n$ ixward filter apply rules.yaml\n{answer}"));
    say("Alder's agent attested the filter's enclave, sent it the rules, and signed the new next hop into\n\
         its route. The enclave here is simulated: it runs the same code as under SGX, and hides nothing.\n");
    Ok(())
}

fn show_audits(lab: &Lab) -> Result<()> {
    heading("8. Did the exchange do exactly that?");
    say("The enclave counts packets under a secret key from each member, whose agent counts the same at\n\
         its own port. A packet that the exchange dropped, altered or injected would set them apart.\n\
         Packets that cross while a report is under way are in doubt until the next round.\n");
    for member in [ALDER, BIRCH, HAZEL, MAPLE] {
        lab.await_verified(member, ALDERS_PREFIX)?;
    }
    for member in [ALDER, BIRCH] {
        say(format!("{}$ ixward filter audit\n{}", MEMBERS[member].name, lab.agent(member).ask("filter audit")?));
    }
    checked("Alder has verified what left the filter, and each neighbour what it sent there.");
    Ok(())
}

/// Shows each stream's next hop, and what becomes of a second of its packets.
fn show(lab: &Lab, all: &[&Traffic]) -> Result<()> {
    let row = |Traffic { from, what, stream }: &&Traffic| {
        let next_hop = lab.router(*from).host.next_hop(TARGET)?;
        let holder = if next_hop == lab.router(ALDER).host.station.ipv4() { "Alder" } else { "the filter" };
        let (sent, arrived) = stream.sample(1)?;
        let share = format!("{:.0}%", 100.0 * arrived as f64 / sent as f64);
        Ok(vec![MEMBERS[*from].name.into(), (*what).into(), format!("{next_hop}, {holder}"), number(sent), share])
    };
    let rows = all.iter().map(row).collect::<Result<Vec<_>>>()?;
    page::table(&["<From", "<Traffic", "<Next hop", ">Packets", ">Reach Alder"], &rows);
    Ok(())
}
