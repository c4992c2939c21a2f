//! The demo for an MRT dump: an agent for each of its peers, and no routers.

use std::cmp::Reverse;
use std::path::Path;
use std::pin::pin;

use anyhow::{Context, Result, bail, ensure};
use ixward_e2e::ROUTE_SERVER_ASN;
use ixward_lab::{Replay, Summary, show_progress};
use ixward_member::Member;
use tempfile::TempDir;

use crate::page::{self, checked, heading, number, say};
use crate::views::{self, View};

/// How many members are shown from each end of the list, and how many routes of each kind.
const SHOWN: usize = 4;
const SHOWN_BITS: usize = 10;

#[tokio::main]
pub async fn show(file: &Path, route_server_asn: Option<u32>, keep: bool) -> Result<()> {
    let mut stop = pin!(ixward_service::stop_signal()?);
    let folder = TempDir::with_prefix_in("ixward-", "/tmp").context("cannot create a folder in /tmp")?;
    introduce(file, route_server_asn);
    let work = async {
        let asn = route_server_asn.unwrap_or(ROUTE_SERVER_ASN);
        let replay =
            show_progress(async |progress| Replay::run(file, asn, false, folder.path(), progress).await).await?;
        report(&replay).await.map(|()| replay)
    };
    let replay = tokio::select! {
        replay = work => replay?,
        () = &mut stop => bail!("interrupted"),
    };
    if keep {
        invite(&replay, folder.path())?;
        replay.exchange.supervise(stop).await?;
    }
    ensure!(replay.summary.unreadable.count == 0, "part of the file is unreadable, so this shows only the rest of it");
    if !keep {
        say("\nAll checks passed, and the lab stops. Add KEEP=1 to leave it running to explore.\n");
    }
    Ok(())
}

fn introduce(file: &Path, route_server_asn: Option<u32>) {
    page::title(&format!(
        "{:?} through a route server that cannot see its policies",
        file.file_name().unwrap_or_default()
    ));
    say("Each peer in the file becomes a member with an agent of its own. Both trust domains run on this\n\
         one machine. In production two operators run one server each, and privacy rests on that.\n");
    match route_server_asn {
        Some(asn) => say(format!("The route server is AS{asn}.\n")),
        None => page::warn(format!(
            "The route server is assumed to be AS{ROUTE_SERVER_ASN}. Give the real one as RS_ASN=N. Until then\n  \
             0:PEER applies, but communities that name the route server do not.\n"
        )),
    }
}

/// What the servers' shares add up to, over all routes.
#[derive(Default)]
struct Tally {
    routes: usize,
    /// How many routes are kept from somebody.
    restricted: usize,
    /// By position: how many routes the member is due.
    due: Vec<usize>,
    /// The ones in each server's shares.
    ones: [usize; 2],
    /// Routes to everyone, and restricted ones; each from another member.
    examples: [Vec<View>; 2],
}

impl Tally {
    fn add(&mut self, view: View) {
        let audience = view.audience();
        let restricted = count(&audience) + 1 < audience.len();
        self.routes += 1;
        self.restricted += usize::from(restricted);
        self.due.iter_mut().zip(audience).for_each(|(due, bit)| *due += usize::from(bit));
        self.ones.iter_mut().zip(&view.shares).for_each(|(ones, share)| *ones += count(share));
        let examples = &mut self.examples[usize::from(restricted)];
        if examples.len() < SHOWN && examples.iter().all(|example| example.asn != view.asn) {
            examples.push(view);
        }
    }
}

fn count(bits: &[bool]) -> usize {
    bits.iter().filter(|&&bit| bit).count()
}

async fn report(Replay { members, exchange, summary }: &Replay) -> Result<()> {
    let Summary { announcements, withdrawals, faults, unreadable, .. } = summary;
    let counts = [members.len() as u64, *announcements, *withdrawals].map(number);
    checked(format!("Replayed. Members: {}. Announcements: {}. Withdrawals: {}.", counts[0], counts[1], counts[2]));
    for (kind, findings) in [("Faulty or refused routes", faults), ("Unreadable parts", unreadable)] {
        if let Some(first) = findings.examples.first() {
            page::warn(format!("{kind}: {}. The first:\n  {}", number(findings.count), first.replace("; ", ";\n  ")));
        }
    }
    let mut tally = Tally { due: vec![0; members.len()], ..Tally::default() };
    views::for_each(exchange, |view| tally.add(view)).await?;

    heading("1. Who received what");
    show_members(members, &tally)?;
    say(format!("Policies keep {} of the {} routes from some member.", number(tally.restricted), number(tally.routes)));

    heading("2. What each server saw");
    show_servers(members, &tally)?;
    checked("Both servers hold the same sealed routes, as many as the members announce.");
    checked("Each member holds as many routes as the two servers' shares add up to for it.");
    Ok(())
}

fn show_members(members: &[Member], tally: &Tally) -> Result<()> {
    let announced: usize = members.iter().map(|member| member.counts().announced_routes).sum();
    ensure!(
        announced == tally.routes,
        "the members announce {announced} routes, but the servers hold {}",
        tally.routes
    );
    let mut rows = Vec::new();
    for (member, &due) in members.iter().zip(&tally.due) {
        let (record, counts) = (member.record(), member.counts());
        let (held, own) = (counts.held_routes, counts.announced_routes);
        ensure!(held == due, "{} holds {held} routes, but is due {due}", record.address());
        let denied = tally.routes - own - held;
        let cells =
            [format!("AS{}", record.asn), record.address().to_string(), number(own), number(held), number(denied)];
        rows.push((Reverse(denied), Reverse(own), cells.to_vec()));
    }
    rows.sort();
    let mut rows: Vec<_> = rows.into_iter().map(|(.., cells)| cells).collect();
    if let hidden @ 2.. = rows.len().saturating_sub(2 * SHOWN) {
        let gap = ["…".into(), format!("{} more members", number(hidden)), String::new(), String::new(), String::new()];
        rows.splice(SHOWN..SHOWN + hidden, [gap.to_vec()]);
    }
    page::table(&["<Member", "<Address", ">Announces", ">Receives", ">Is denied"], &rows);
    Ok(())
}

fn show_servers(members: &[Member], tally: &Tally) -> Result<()> {
    if tally.routes == 0 {
        say("Nothing: no route is left at the end of the file.\n");
        return Ok(());
    }
    let row = |view: &View| {
        let announcer = members.iter().position(|member| member.record().address().to_string() == view.address);
        let prefix = view.prefix.parse()?;
        let holds =
            |member: &&Member| member.routes(&prefix).iter().any(|route| Some(route.announcer as usize) == announcer);
        let start = |share: &Vec<bool>| match share.len() > SHOWN_BITS {
            true => views::digits(&share[..SHOWN_BITS], "") + "…",
            false => views::digits(share, ""),
        };
        let held_by = format!("( {} of {} )", members.iter().filter(holds).count(), members.len() - 1);
        Ok(view.cells().into_iter().chain(view.shares.iter().map(start)).chain([held_by]).collect())
    };
    let rows = tally.examples.iter().flatten().map(row).collect::<Result<Vec<_>>>()?;
    page::table(&[&views::HEADINGS[..], &["<A's share", "<B's share", ">( Held by )"]].concat(), &rows);

    let percent = |ones: usize| 100.0 * ones as f64 / (tally.routes * members.len()) as f64;
    say(format!(
        "A share has one bit for each member, and alone it is random: over all routes, {:.1}% of A's bits\n\
         and {:.1}% of B's are ones, against {:.1}% of the real export bits. The AS path, next hop and\n\
         communities are sealed. The last column is from the members' tables; no server knows it.\n",
        percent(tally.ones[0]),
        percent(tally.ones[1]),
        percent(tally.due.iter().sum()),
    ));
    Ok(())
}

fn invite(replay: &Replay, folder: &Path) -> Result<()> {
    let example = replay.serve_members()?;
    let command = format!("bin/ixward routes --socket $LAB/{}", example.strip_prefix(folder)?.display());
    let purpose = "What a member holds; each has a socket named by its address";
    page::invite(&replay.exchange, folder, vec![(purpose, vec![command])]);
    Ok(())
}
