//! `console`: how long the member console's calls take, over gRPC-Web, at a very large exchange.

use std::{
    fs,
    net::Ipv4Addr,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use ixward_lab::Browser;
use ixward_proto::agent::{
    GetMatrixRequest, GetMatrixResponse, GetStatusResponse, ListPeersRequest, ListPeersResponse, PeerQuery, RouteQuery,
    SearchRoutesRequest, SearchRoutesResponse, View,
};

use super::{
    Size,
    speaker::Speaker,
    table::{Audience, Table, Update, asn},
    testbed::{self, Testbed},
};
use crate::{figure::Figure, usage};

const MEMBERS: usize = 2400;
const ROUTES: usize = 400_000;
/// The other members are in the directory, and not in session. What an agent holds does not depend on them.
const ANNOUNCERS: usize = 12;
/// The measured member announces one route for so many that it receives.
const RECEIVED_FOR_ONE_OWN: usize = 40;
const MEASURED: usize = 0;
const PAGE: usize = 50;
const ROUNDS: usize = 20;
const TARGET_MS: f64 = 300.0;

/// The slowest answers, in milliseconds.
#[derive(Default)]
struct Slowest {
    searches: f64,
    pages: f64,
}

pub async fn run(size: Size) -> anyhow::Result<Vec<Figure>> {
    let (members, routes, started) = (size.members_or(MEMBERS), size.routes_or(ROUTES), Instant::now());
    let mut table = Table::skewed_among(1..ANNOUNCERS + 1, members, routes);
    table.updates.iter_mut().for_each(|update| update.audience = Audience::Only(vec![MEASURED]));
    let own = Table::skewed_among(0..1, members, routes / RECEIVED_FOR_ONE_OWN + 1).updates;
    println!("console: {}; the agent announces {} more", table.describe(), own.iter().flat_map(Update::routes).count());

    let received = table.updates.len();
    table.updates.extend(own);
    let testbed = Testbed::start(&table, 1).await?;
    let own = table.updates.split_off(received);
    fs::write(testbed.folder.path().join("index.html"), "")?;
    let console = serde_json::json!({"listen": "127.0.0.1:0", "files": "."});
    let (agent, listen) = testbed.agent(MEASURED, console)?;
    let mut router = Speaker::connect(MEASURED, Ipv4Addr::LOCALHOST, listen).await?;
    router.announce(&own.iter().collect::<Vec<_>>())?;
    let announcers = testbed.members_in(1..ANNOUNCERS + 1).await?;
    testbed::announce_by(&table, |announcer| &announcers[announcer - 1])?;
    testbed.exchange.supervise(router.receive(routes)).await??;
    testbed.exchange.supervise(ixward_member::quiesce(&announcers)).await?;
    usage::cpu_at_rest(&[agent.id().context("the agent has ended")?]).await?;
    let browser = Browser::signed_in(&testbed.agent_socket()).await?;
    println!("  set up in {:.0} s; median and slowest of {ROUNDS}, in ms:", started.elapsed().as_secs_f64());

    let Slowest { searches, pages } = measure(&browser, &table, &own).await?;
    let figures = [("console-search", searches), ("console-page", pages)];
    Ok(figures.map(|(name, slowest)| Figure::cost(name, slowest, TARGET_MS, "ms", "the target")).into())
}

async fn measure(browser: &Browser, table: &Table, own: &[Update]) -> anyhow::Result<Slowest> {
    let mut slowest = Slowest::default();
    let last = table.updates.iter().max_by_key(|update| update.block).context("the table is empty")?;
    let origin = last.plain.as_path().origin().context("a route has no origin")?;
    let community = last.plain.communities().next().context("a route has no community")?;
    let first_of_last = |update: &Update| usize::from(update.block == last.block);
    let count = |wanted: &dyn Fn(&Update) -> bool| {
        table.updates.iter().filter(|update| wanted(update)).flat_map(Update::routes).count()
    };
    // All but the first three find little or nothing before the table's end, and so read all of it.
    for (text, view, due) in [
        (String::new(), View::All, count(&|_| true)),
        (last.block.addr().to_string(), View::All, table.updates.iter().map(first_of_last).sum()),
        (last.block.to_string(), View::All, count(&|update| update.block == last.block)),
        (format!("AS{origin}"), View::All, count(&|update| update.plain.as_path().origin() == Some(origin))),
        (community.to_string(), View::All, count(&|update| update.plain.communities().any(|it| it == community))),
        ("nobody".into(), View::All, 0),
        (String::new(), View::Filtered, 0),
    ] {
        let what = format!("{text:?} in {}", view.as_str_name());
        let search = async || {
            let found = search(browser, &text, view).await?;
            ensure!((due.min(PAGE)..=due).contains(&found), "{what} found {found} of {due} routes");
            Ok(())
        };
        slowest.searches = slowest.searches.max(time(&what, search).await?);
    }

    let held = count(&|_| true) as u64;
    let status = async || {
        let status: GetStatusResponse = browser.call("agent.v1.AgentService/GetStatus", ()).await?;
        ensure!(status.held_routes == held, "the agent holds {} routes", status.held_routes);
        Ok(())
    };
    let peers = async || {
        let query = Some(PeerQuery { text: "member".into(), ..Default::default() });
        let found: ListPeersResponse =
            browser.call("agent.v1.LookingGlassService/ListPeers", ListPeersRequest { query }).await?;
        ensure!(found.total_peers as usize == table.members - 1, "there are {} peers", found.total_peers);
        Ok(())
    };
    slowest.pages = time("status", status).await?.max(time("peers by name", peers).await?);
    for (what, exceptions) in [("matrix", false), ("matrix of exceptions", true)] {
        slowest.pages = slowest.pages.max(time(what, async || matrix(browser, own, exceptions).await).await?);
    }
    Ok(slowest)
}

/// The routes on the first page. It goes on for as long as the agent runs out of time, as the console's page does.
async fn search(browser: &Browser, text: &str, view: View) -> anyhow::Result<usize> {
    let (mut found, mut page_token) = (0, String::new());
    loop {
        let query = Some(RouteQuery { text: text.into(), page_token, ..Default::default() });
        let request = SearchRoutesRequest { query, view: view.into() };
        let page: SearchRoutesResponse = browser.call("agent.v1.LookingGlassService/SearchRoutes", request).await?;
        (found, page_token) = (found + page.routes.len(), page.next_page_token);
        if !page.partial {
            return Ok(found);
        }
    }
}

async fn matrix(browser: &Browser, own: &[Update], exceptions: bool) -> anyhow::Result<()> {
    let request = GetMatrixRequest { exceptions, ..Default::default() };
    let matrix: GetMatrixResponse = browser.call("agent.v1.LookingGlassService/GetMatrix", request).await?;
    ensure!(!matrix.rows.is_empty() && !matrix.peers.is_empty(), "the matrix is empty");
    for (row, update) in matrix.rows.iter().zip(own.iter().flat_map(|update| update.routes().map(move |_| update))) {
        for (cell, peer) in row.cells.iter().zip(matrix.peers.iter().flat_map(|peer| &peer.member)) {
            let member = (peer.asn - u32::from(asn(0))) as usize;
            ensure!(cell.allowed == update.reaches(member), "the matrix is wrong about AS{}", peer.asn);
        }
    }
    Ok(())
}

async fn time(what: &str, call: impl AsyncFn() -> anyhow::Result<()>) -> anyhow::Result<f64> {
    let mut times = [Duration::ZERO; ROUNDS];
    for time in &mut times {
        let started = Instant::now();
        call().await?;
        *time = started.elapsed();
    }
    times.sort();
    let [median, slowest] = [ROUNDS / 2, ROUNDS - 1].map(|index| times[index].as_secs_f64() * 1e3);
    println!("  {median:7.1} {slowest:7.1}  {what}");
    Ok(slowest)
}
