//! `routes-scale`: the time and memory that the servers take for the paper's exchange, and for a larger one.

use std::{sync::Arc, time::Instant};

use futures::future::try_join_all;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::{
    Size, reach,
    receiver::Receiver,
    table::{Table, Tally},
    testbed::Testbed,
};
use crate::{figure::Figure, usage};

/// The paper's exchange, one twice as large, and today's largest.
const MEMBERS: [usize; 3] = [750, 1500, 2400];
const ROUTES: usize = 400_000;
const PAPER_SECONDS: f64 = 660.0;
const TARGET_MIB: f64 = 1024.0;

pub async fn run(size: Size) -> anyhow::Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for members in size.members.map_or(MEMBERS.to_vec(), |members| vec![members.into()]) {
        let table = Table::skewed(members, size.routes_or(ROUTES));
        println!("routes-scale: {}", table.describe());
        let (seconds, memory) = measure(&table).await?;
        let suffix = if members == MEMBERS[0] { String::new() } else { format!("-{members}") };
        let paper = "the SIXPACK paper, stated, for 750 members";
        figures.push(Figure::cost(format!("routes-scale{suffix}"), seconds, PAPER_SECONDS, "s", paper));
        let target = "the target for 750 members";
        figures.push(Figure::cost(format!("routes-scale-memory{suffix}"), memory, TARGET_MIB, "mib", target));
    }
    Ok(figures)
}

/// Gives the seconds, and the larger of the servers' peaks in MiB.
async fn measure(table: &Table) -> anyhow::Result<(f64, f64)> {
    let expected = table.expected(|update| update.plain.clone());
    let testbed = Testbed::start(table, 1).await?;
    let receivers = (0..table.members).map(|member| Receiver::join(&testbed.exchange, member));
    let receivers = testbed.exchange.supervise(try_join_all(receivers)).await??;

    let setup = usage::cpu_at_rest(&testbed.servers).await?;
    let (receivers_before, started) = (usage::cpu(std::process::id())?, Instant::now());
    let tallies: Vec<Arc<Mutex<Tally>>> = receivers.iter().map(|_| Arc::default()).collect();
    let mut tasks = JoinSet::new();
    for ((receiver, updates), tally) in receivers.into_iter().zip(table.by_announcer()).zip(&tallies) {
        let routes = updates.iter().map(|update| (update.attributes(), update.routes().collect())).collect();
        tasks.spawn(receiver.run(routes, tally.clone()));
    }
    let held = || tallies.iter().map(|tally| *tally.lock());
    let progress = || match tasks.try_join_next() {
        Some(ended) => ended?.map(|never| match never {}),
        None => Ok(Tally::total(held())),
    };
    testbed.exchange.supervise(reach("routes opened", Tally::total(expected.iter().copied()), progress)).await??;
    let (seconds, receivers) = (started.elapsed().as_secs_f64(), usage::cpu(std::process::id())? - receivers_before);
    let cpu = usage::cpu_at_rest(&testbed.servers).await? - setup;
    Tally::check(held(), &expected)?;

    let [memory_a, memory_b] = testbed.peak_memory()?;
    println!("  {seconds:.1} s; CPU {cpu:.1} s in both servers, {receivers:.1} s in all receivers; tables correct");
    println!("  peak {memory_a:.0} MiB in A, {memory_b:.0} MiB in B");
    testbed.print_traffic()?;
    Ok((seconds, memory_a.max(memory_b)))
}
