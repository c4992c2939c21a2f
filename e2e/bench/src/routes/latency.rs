//! `routes-latency`: the time from one agent's announcement until the last agent holds the route.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use ipnet::IpNet;
use ixward_member::Changes;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::{
    Size, converge, reach,
    table::{Table, Tally},
    testbed::Testbed,
};
use crate::{figure::Figure, usage};

const MEMBERS: usize = 750;
const ROUTES: usize = 600;
const INTERVAL: Duration = Duration::from_millis(100);
const PAPER_MS: f64 = 90.0;

/// For each prefix, how many members have heard of it, and when the last one did.
type Arrivals = Arc<Mutex<HashMap<IpNet, (usize, Instant)>>>;

pub async fn run(size: Size) -> anyhow::Result<Vec<Figure>> {
    let table = Table::even(size.members_or(MEMBERS), size.routes_or(ROUTES));
    println!("routes-latency: {}, one every {INTERVAL:?}", table.describe());
    let expected = table.expected(|update| update.plain.clone());
    let testbed = Testbed::start(&table, 1).await?;
    let members = testbed.members(table.members).await?;
    let arrivals = Arrivals::default();
    let _watchers: JoinSet<_> = members.iter().map(|member| watch(member.subscribe(), arrivals.clone())).collect();

    let before = (usage::cpu_at_rest(&testbed.servers).await?, usage::cpu(std::process::id())?);
    let (mut ticks, mut announced) = (tokio::time::interval(INTERVAL), Vec::new());
    for update in &table.updates {
        let attributes = update.attributes();
        for nlri in update.routes() {
            // A route counts from when it was due, so a machine that falls behind cannot hide that.
            announced.push((nlri.prefix, ticks.tick().await.into_std()));
            members[update.announcer].announce(nlri, &attributes)?;
        }
    }
    let heard = || Ok(arrivals.lock().values().map(|(members, _)| members).sum());
    testbed.exchange.supervise(reach("routes held", Tally::total(expected.iter().copied()), heard)).await??;
    let servers = usage::cpu_at_rest(&testbed.servers).await? - before.0;
    let agents = usage::cpu(std::process::id())? - before.1;
    Tally::check(members.iter().map(converge::tally), &expected)?;

    let arrivals = arrivals.lock();
    let mut times: Vec<_> = announced.iter().map(|(prefix, due)| (arrivals[prefix].1 - *due).as_secs_f64()).collect();
    times.sort_by(f64::total_cmp);
    let [median, p99, longest] = [50, 99, 100].map(|rank| times[(times.len() * rank).div_ceil(100) - 1] * 1e3);
    println!("  median {median:.1} ms, 99th percentile {p99:.1} ms, longest {longest:.1} ms; tables correct");
    let [servers, agents] = [servers, agents].map(|cpu| cpu * 1e3 / times.len() as f64);
    println!("  CPU for each route: {servers:.1} ms in both servers, {agents:.1} ms in all agents");
    Ok(vec![Figure::cost("routes-latency", p99, PAPER_MS, "ms", "the SIXPACK paper, stated")])
}

/// Hears of routes as an agent's BGP side does.
async fn watch(mut changes: Changes, arrivals: Arrivals) {
    loop {
        for prefix in changes.next(usize::MAX).await {
            let (mut arrivals, now) = (arrivals.lock(), Instant::now());
            let (members, last) = arrivals.entry(prefix).or_insert((0, now));
            (*members, *last) = (*members + 1, now);
        }
    }
}
