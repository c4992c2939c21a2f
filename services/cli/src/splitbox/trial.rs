//! `ixward splitbox try` and `check`: what rules would have done to a capture, and what they cost.

mod report;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_firewall::{Chain, Program, compile};
use ixward_functions::{Fate, Functions, Limits};
use ixward_matching::{MAX_PROCESSORS, Pipeline};
use ixward_packet::capture::Format;
use report::Trial;

use super::load_chain;
use crate::{
    output::Output,
    rule_file::parse_prefix,
    trial::{Files, Judged},
};

/// In place of the member's secret, so that two runs agree.
const SEED: [u8; 32] = [0; 32];
const BURST: usize = 1024;
/// How much of each packet goes from the entry to the client. The frame itself is at hand for the rest.
const CARRIED_BYTES: usize = 20;

#[derive(clap::Args)]
pub struct Check {
    /// The rules, in YAML or JSON
    rules: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// How many processors share the rules
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(2..=MAX_PROCESSORS as i64))]
    processors: u8,
    /// Packets from this prefix are outbound: they open connections and have NAT reversed. Repeat it for several
    #[arg(long, value_name = "PREFIX", value_parser = parse_prefix, value_delimiter = ',')]
    inside: Vec<IpNet>,
    #[command(flatten)]
    output: Output,
}

pub fn check(arguments: Check) -> Result<()> {
    Ok(arguments.output.print(&load(&arguments.rules)?.1.cost)?)
}

pub fn run(Arguments { files, processors, inside, output }: Arguments) -> Result<()> {
    let (chain, Program { table, verdicts, cost }) = load(&files.rules)?;
    let mut pipeline = Pipeline::new(&table, processors.into(), &mut rand::rng())?;
    let mut functions =
        if inside.is_empty() { Functions::one_way(&SEED) } else { Functions::new(Limits::default(), &SEED) };
    functions.prepare(&verdicts);
    let mut trial = Trial::new(&chain, cost);
    let start = Instant::now();
    let mut clock = Clock { now: start, latest: None };
    let is_outbound = |it: &Judged| inside.iter().any(|prefix| prefix.contains(&it.packet.header.source_address()));

    let tally = files.replay(BURST, |burst| {
        let inbound = burst.iter().filter(|judged| !is_outbound(judged));
        let carried = inbound.map(|it| (it.packet.header, &it.frame.bytes[it.packet.ip.start..][..CARRIED_BYTES]));
        // For the entry time stands still, so that every batch is full.
        let mut numbers = pipeline.judge(&carried.collect::<Vec<_>>(), start).into_iter();
        for judged in burst {
            let (outbound, now) = (is_outbound(judged), clock.at(judged.frame.time));
            let end = judged.packet.ip.end.min(judged.frame.bytes.len());
            let ip = &mut judged.frame.bytes[judged.packet.ip.start..end];
            if outbound {
                judged.passes = functions.outbound(ip, None, now);
                continue;
            }
            let verdict = &verdicts[numbers.next().expect("no link loses a packet") as usize];
            let outcome = functions.inbound(verdict, ip, now);
            trial.add(verdict, outcome, judged.packet.ip.len());
            judged.passes = matches!(outcome.fate, Fate::Forward { .. });
            if let (Fate::Forward { vlan: Some(vlan) }, Some(_)) = (outcome.fate, &files.out) {
                tag(judged, vlan)?;
            }
        }
        Ok(())
    })?;
    Ok(output.print(&trial.finish(tally, functions.counts()))?)
}

fn load(path: &Path) -> Result<(Chain, Program)> {
    let (chain, _) = load_chain(path)?;
    let program = compile(&chain, &SEED).with_context(|| path.display().to_string())?;
    Ok((chain, program))
}

/// Puts a frame in a VLAN, in place of any that it was in.
fn tag(Judged { frame, packet, .. }: &mut Judged, vlan: u16) -> Result<()> {
    const ADDRESSES: usize = 12;
    ensure!(
        frame.link == Format::default().link,
        "only Ethernet frames can be given a VLAN tag, and the capture has link type {}: capture on an Ethernet \
         interface, or leave out --out",
        frame.link
    );
    let tags = ADDRESSES..packet.ip.start - 2;
    frame.length = frame.length.saturating_sub(tags.len() as u32).saturating_add(4);
    frame.bytes.splice(tags, [0x8100, vlan].into_iter().flat_map(u16::to_be_bytes));
    Ok(())
}

/// A capture's time, made to go only forwards.
struct Clock {
    now: Instant,
    latest: Option<Duration>,
}

impl Clock {
    /// Packets from several queues are out of order by less. A longer step back is the seam of two captures.
    const DISORDER: Duration = Duration::from_secs(1);
    /// It outlasts all state, and keeps a damaged time from overflowing the clock.
    const LONGEST_STEP: Duration = Duration::from_secs(86_400);

    fn at(&mut self, time: Duration) -> Instant {
        let latest = self.latest.filter(|latest| latest.saturating_sub(time) < Self::DISORDER).unwrap_or(time);
        if time > latest {
            self.now += (time - latest).min(Self::LONGEST_STEP);
        }
        self.latest = Some(latest.max(time));
        self.now
    }
}
