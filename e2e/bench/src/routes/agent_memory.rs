//! `agent-memory`: the peak memory of an agent that holds the paper's table and gives all of it to its router.

use std::net::Ipv4Addr;

use anyhow::Context;
use ixward_bgp::Community;
use serde_json::Value;

use super::{
    Size,
    speaker::Speaker,
    table::{Audience, ROUTE_SERVER_ASN, Table, Tally, asn},
    testbed::{self, Testbed},
};
use crate::{figure::Figure, usage};

/// Enough for the paper's 25 routes to a prefix. What an agent holds does not depend on who else gets it.
const ANNOUNCERS: usize = 32;
const ROUTES: usize = 400_000;
/// They bring a route's attributes to about 90 bytes.
const MORE_COMMUNITIES: u16 = 14;
const TARGET_MIB: f64 = 200.0;

pub async fn run(size: Size) -> anyhow::Result<Vec<Figure>> {
    let mut table = Table::skewed(size.members_or(ANNOUNCERS), size.routes_or(ROUTES));
    let measured = table.members;
    table.members += 1;
    for update in &mut table.updates {
        update.audience = Audience::Only(vec![measured]);
        let tags = (0..MORE_COMMUNITIES).map(|tag| Community(asn(measured), tag));
        update.plain = tags.fold(update.plain.clone(), |attributes, tag| attributes.with_community(tag));
    }
    println!("agent-memory: {}", table.describe());
    let mut figures = Vec::new();
    for (name, pairs) in [("agent-memory", 1), ("agent-memory-two-pairs", 2)] {
        figures.push(Figure::cost(name, measure(&table, measured, pairs).await?, TARGET_MIB, "mib", "the target"));
    }
    Ok(figures)
}

async fn measure(table: &Table, measured: usize, pairs: u32) -> anyhow::Result<f64> {
    let testbed = Testbed::start(table, pairs).await?;
    let exchange = &testbed.exchange;
    let (agent, listen) = testbed.agent(measured, Value::Null)?;
    let pid = agent.id().context("the agent has ended")?;

    let mut router = Speaker::connect(measured, Ipv4Addr::LOCALHOST, listen).await?;
    let announcers = testbed.members(measured).await?;
    testbed::announce(table, &announcers)?;
    // The agent marks what it sends as only for customers (RFC 9234).
    let expected = table.expected(|update| update.plain.with_otc(ROUTE_SERVER_ASN.into()))[measured];
    exchange.supervise(router.receive(expected.routes)).await??;
    Tally::check([router.tally], &[expected])?;
    // The router has each route once the faster pair has sent it.
    exchange.supervise(ixward_member::quiesce(&announcers)).await?;
    let (cpu, memory) = (usage::cpu_at_rest(&[pid]).await?, usage::peak_memory(pid)?);
    println!("  {pairs} pair(s): peak {memory:.0} MiB, {cpu:.1} s of CPU; the router's table is correct");
    Ok(memory)
}
