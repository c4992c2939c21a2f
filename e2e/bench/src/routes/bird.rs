//! The peer of `routes-converge`: BIRD as a plain route server, with a BGP session from each member.

use std::{
    fmt::Write,
    fs,
    io::Seek,
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, ensure};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use ixward_e2e::{Sandbox, output};
use serde::{Deserialize, Serialize};

use super::{
    Size, converge,
    speaker::Speaker,
    table::{PEERING_LAN, ROUTE_SERVER_ASN, Tally, Update, address, asn},
};
use crate::usage::{self, Traffic};

/// BIRD's listening socket has a backlog of 8.
const OPENING_AT_ONCE: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub version: String,
    pub cpu: f64,
    pub details: String,
}

/// Runs this program again, in a network namespace in which the members have addresses.
pub fn measure(members: usize, routes: usize) -> anyhow::Result<Report> {
    let (sandbox, mut report) = (Sandbox::new()?, tempfile::tempfile()?);
    let size = [format!("--members={members}"), format!("--routes={routes}")];
    let mut command = sandbox.command(["routes-converge", "--server", &size[0], &size[1]])?;
    ensure!(sandbox.run(command.stdout(report.try_clone()?))?, "BIRD could not be measured");
    report.rewind()?;
    Ok(serde_json::from_reader(report)?)
}

/// The part of [`measure`] inside the namespace. BIRD ends with it.
pub async fn serve_bird(size: Size) -> anyhow::Result<()> {
    let folder = Sandbox::entered().context("BIRD runs only in the benchmark's own namespace")?;
    let table = converge::table(size);
    output(Command::new("ip").args(["link", "set", "lo", "up"]))?;
    output(Command::new("ip").args(["address", "add", &PEERING_LAN.to_string(), "dev", "lo"]))?;
    let bird = start(&folder, table.members)?;

    let connect = |member| Speaker::connect(member, address(member), (PEERING_LAN.addr(), 179).into());
    let speakers = stream::iter(0..table.members).map(connect).buffered(OPENING_AT_ONCE);
    let mut speakers: Vec<_> = speakers.try_collect().await?;
    let expected = table.expected(Update::attributes);
    speakers.iter_mut().zip(table.by_announcer()).try_for_each(|(speaker, updates)| speaker.announce(&updates))?;

    let (setup, started) = (usage::cpu_at_rest(&[bird]).await?, Instant::now());
    try_join_all(speakers.iter_mut().zip(&expected).map(|(speaker, due)| speaker.receive(due.routes))).await?;
    let (seconds, cpu) = (started.elapsed().as_secs_f64(), usage::cpu_at_rest(&[bird]).await? - setup);
    Tally::check(speakers.iter().map(|speaker| speaker.tally), &expected)?;

    let (memory, traffic) = (usage::peak_memory(bird)?, Traffic::of(bird, "sport 179")?);
    let details = format!("in {seconds:.1} s, after {setup:.2} s for sessions; peak {memory:.0} MiB; {traffic}");
    let version = String::from_utf8(Command::new("bird").arg("--version").output()?.stderr)?;
    let version = version.split_whitespace().last().context("BIRD names no version")?.to_owned();
    println!("{}", serde_json::to_string(&Report { version, cpu, details })?);
    Ok(())
}

/// The least that applies the export communities: one unsorted table, no import filter, constants in place of function
/// calls, and the communities left on the routes.
fn start(folder: &Path, members: usize) -> anyhow::Result<u32> {
    let (own, rs) = (PEERING_LAN.addr(), ROUTE_SERVER_ASN);
    let mut config = format!("router id {own};\nlog stderr {{ error, fatal, bug }};\nprotocol device {{}}\n");
    for (peer, address) in (0..members).map(|member| (asn(member), address(member))) {
        writeln!(
            config,
            "protocol bgp as{peer} {{
  local {own} as {rs}; neighbor {address} as {peer}; rs client; direct; passive;
  ipv4 {{ import all; export where !((0, {peer}) ~ bgp_community)
    && (!((0, {rs}) ~ bgp_community) || ({rs}, {peer}) ~ bgp_community); }};
}}"
        )?;
    }
    fs::write(folder.join("bird.conf"), config)?;
    let mut bird = Command::new("bird");
    bird.args(["-f", "-c", "bird.conf", "-s", "bird.ctl"]).current_dir(folder).stdin(Stdio::null());
    Ok(bird.spawn().context("cannot run bird")?.id())
}
