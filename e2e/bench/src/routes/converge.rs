//! `routes-converge`: the CPU that both servers take to bring every member its routes, beside BIRD's.

use std::{process, time::Instant};

use anyhow::ensure;
use ixward_member::Member;

use super::{
    Size, bird, reach,
    table::{Table, Tally},
    testbed::{self, Testbed},
};
use crate::{figure::Figure, usage};

const MEMBERS: usize = 750;
const ROUTES: usize = 24_000;

pub fn table(size: Size) -> Table {
    Table::even(size.members_or(MEMBERS), size.routes_or(ROUTES))
}

pub async fn run(size: Size) -> anyhow::Result<Vec<Figure>> {
    let table = table(size);
    println!("routes-converge: {}", table.describe());
    let ours = measure(&table).await?;
    let bird = bird::measure(table.members, size.routes_or(ROUTES))?;
    println!("  BIRD {}: {:.2} s of CPU {}; tables correct", bird.version, bird.cpu, bird.details);
    Ok(vec![Figure::cost("routes-converge", ours, bird.cpu, "cpu_s", format!("bird {}, this run", bird.version))])
}

async fn measure(table: &Table) -> anyhow::Result<f64> {
    let expected = table.expected(|update| update.plain.clone());
    let testbed = Testbed::start(table, 1).await?;
    let members = testbed.members(table.members).await?;

    // The span starts and ends at rest, with full pools, so it pays for every OT that it uses.
    let setup = usage::cpu_at_rest(&testbed.servers).await?;
    let (agents_before, started) = (usage::cpu(process::id())?, Instant::now());
    testbed::announce(table, &members)?;
    let held = || members.iter().map(held_routes).sum();
    testbed.exchange.supervise(reach("routes held", Tally::total(expected.iter().copied()), held)).await??;
    let (seconds, agents) = (started.elapsed().as_secs_f64(), usage::cpu(process::id())? - agents_before);
    let cpu = usage::cpu_at_rest(&testbed.servers).await? - setup;

    let [memory_a, memory_b] = testbed.peak_memory()?;
    println!(
        "  both servers: {cpu:.2} s of CPU in {seconds:.1} s, after {setup:.2} s for sessions; peak {memory_a:.0} MiB \
         in A, {memory_b:.0} MiB in B"
    );
    testbed.print_traffic()?;
    Tally::check(members.iter().map(tally), &expected)?;
    println!("  all agents: {agents:.1} s of CPU, {:.1} ms each; tables correct", agents * 1e3 / members.len() as f64);
    Ok(cpu)
}

/// A second session would bring every route again, which is not this benchmark's workload.
fn held_routes(member: &Member) -> anyhow::Result<usize> {
    let counts = member.counts();
    ensure!(counts.sessions == 1, "a member lost its session with the servers; the machine may be too busy");
    Ok(counts.held_routes)
}

pub fn tally(member: &Member) -> Tally {
    let mut tally = Tally::default();
    for (prefix, routes) in member.page(None, usize::MAX) {
        routes.iter().for_each(|route| tally.add(prefix, &route.attributes));
    }
    tally
}
