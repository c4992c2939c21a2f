//! The demo with routers: five members, four routes, a change of policy, a refusal, a crash and a flood.

use std::path::Path;
use std::{panic, thread};

use anyhow::{Context, Result, ensure};
use ixward_directory::Side;
use ixward_e2e::{Lab, ROUTE_SERVER_ASN, eventually};

use crate::attack::flood_alder;
use crate::firewall::{Firewall, guard_birch};
use crate::live::web::Web;
use crate::page::{self, checked, heading, say};
use crate::stage::Policy::{Everyone, NotTo, OnlyTo};
use crate::stage::{ALDER, ALDERS_PREFIX, BIRCH, BIRCHS_PREFIX, CEDAR, HAZEL, MAPLE, MEMBERS, Offer, Stage};
use crate::surelink::{Surelink, leave_a_path};

/// For documentation (RFC 9637), and in no member's IRR data.
const STRAY_PREFIX: &str = "3fff:bad::/48";

/// Tells the story in a sandbox's folder, and gives all that is still running at its end.
pub fn tell(folder: &Path, web: Option<&mut Web>) -> Result<(Stage, Firewall, Surelink)> {
    introduce();
    let mut stage = Stage::open(folder, web)?;
    checked(format!(
        "Two route servers, a filter, {0} agents and {0} BIRD routers are up, on a LAN with no way out.",
        MEMBERS.len()
    ));
    show_enrolment(&stage.lab)?;
    exchange_routes(&mut stage)?;
    narrow_a_policy(&mut stage)?;
    refuse_a_route(&mut stage)?;
    crash_a_server(&mut stage)?;
    flood_alder(&stage.lab)?;
    let (firewall, link) = (guard_birch(&stage.lab)?, leave_a_path(&stage.lab)?);
    Ok((stage, firewall, link))
}

/// Gives the same with the routes on which the story ends, and without the flood.
pub fn skip(folder: &Path, web: Option<&mut Web>) -> Result<(Stage, Firewall, Surelink)> {
    let mut stage = Stage::open(folder, web)?;
    stage.offer(&[
        Offer::new(ALDER, ALDERS_PREFIX, &[], NotTo(CEDAR))?,
        Offer::new(BIRCH, BIRCHS_PREFIX, &[], NotTo(HAZEL))?,
        Offer::new(CEDAR, "2001:db8:c::/48", &[], OnlyTo(ALDER))?,
        Offer::new(HAZEL, "2001:db8:d::/48", &[64510], NotTo(MAPLE))?,
        Offer::new(HAZEL, STRAY_PREFIX, &[], Everyone)?.refused(),
        Offer::new(MAPLE, "2001:db8:e::/48", &[], OnlyTo(BIRCH))?,
    ])?;
    // Both mostly wait for the directory, which they can do together.
    let (firewall, link) = thread::scope(|scope| {
        let link = scope.spawn(|| Surelink::open(&stage.lab));
        (Firewall::open(&stage.lab), link.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    });
    Ok((stage, firewall?, link?))
}

fn introduce() {
    page::title("A route server that cannot see who exports to whom");
    say(format!(
        "  a member's ──BGP── its own ══╦══ route server A, run by the exchange
    router            agent    ╚══ route server B, run by an independent partner

Routers set policy with the usual communities, for route server AS{ROUTE_SERVER_ASN}. The agent seals each
route and gives each server one random share of who may open it. Here both trust domains run on
one machine. In production two operators run one server each, and privacy rests on that.

Members: {}
",
        MEMBERS.map(|member| format!("{} AS{}", member.name, member.asn)).join(", ")
    ));
}

fn show_enrolment(lab: &Lab) -> Result<()> {
    heading("1. How the members joined");
    say("Each operator runs its own registry, and imported the exchange's IX-F member export. Each member\n\
         ran `ixward enrol` with a one-time token from each, and the two registries signed the directory.\n");
    let list = |side| {
        let table = lab.as_operator(side, "member list")?;
        ensure!(table.matches(" listed ").count() == MEMBERS.len(), "one is not:\n{table}");
        Ok(table)
    };
    let table = eventually("both registries to list every member", || list(Side::B).and(list(Side::A)))?;
    say(format!("$ ixward member list\n{table}"));
    checked("Both registries list every member. Servers and agents follow them for the directory.");
    Ok(())
}

fn exchange_routes(stage: &mut Stage) -> Result<()> {
    let offers = [
        Offer::new(ALDER, ALDERS_PREFIX, &[], Everyone)?,
        Offer::new(BIRCH, BIRCHS_PREFIX, &[], NotTo(HAZEL))?,
        Offer::new(CEDAR, "2001:db8:c::/48", &[], OnlyTo(ALDER))?,
        Offer::new(HAZEL, "2001:db8:d::/48", &[64510], NotTo(MAPLE))?,
    ];
    heading("2. Who received what");
    stage.offer(&offers)?;
    stage.show_routers(&offers)?;
    checked("Each router's own table, read with birdc, has exactly the routes that it is due.");

    heading("3. What each server saw");
    stage.show_servers(&offers)?;
    say("A share has one bit for each member, and alone it is random. The AS path, next hop and\n\
         communities are sealed. Only this demo, which runs both servers, can work out the last column.\n");
    checked("The shares add up to the policies, which neither server was told.");
    Ok(())
}

fn narrow_a_policy(stage: &mut Stage) -> Result<()> {
    heading("4. Alder stops exporting to Cedar");
    let narrowed = [Offer::new(ALDER, ALDERS_PREFIX, &[], NotTo(CEDAR))?];
    stage.offer(&narrowed)?;
    stage.show_routers(&narrowed)?;
    stage.show_servers(&narrowed)?;
    say("The servers saw a route replaced, under fresh shares. They cannot tell what changed.\n");
    ensure_only_cedar_lost_a_route(stage)?;
    checked("Cedar's router counted one withdrawal, and no other router counted any.");
    Ok(())
}

fn refuse_a_route(stage: &mut Stage) -> Result<()> {
    heading("5. Hazel announces a prefix that it has not registered");
    let stray = [Offer::new(HAZEL, STRAY_PREFIX, &[], Everyone)?.refused()];
    stage.offer(&stray)?;
    let command = format!("routes --announced {STRAY_PREFIX}");
    let verdict = eventually("both servers to refuse the route", || {
        let answer = stage.lab.agent(HAZEL).ask(&format!("{command} --detail"))?;
        let line = answer.lines().find(|line| line.contains("irr-prefix, by server A and server B"));
        Ok(line.with_context(|| format!("they have not:\n{answer}"))?.trim().replace(": ", ":\n             "))
    })?;
    stage.check_tables()?;
    stage.show_routers(&stray)?;
    say(format!("$ ixward {command} --detail\n{verdict}\n"));
    say("The default filters are on, but for those that would refuse the demo's documentation numbers.\n");
    checked("No router has the route, and Hazel's agent says why.");
    Ok(())
}

fn crash_a_server(stage: &mut Stage) -> Result<()> {
    heading("6. Server B crashes and comes back");
    stage.lab.runtime.block_on(stage.lab.servers.kill_server(Side::B))?;
    stage.lab.await_outage(0, Side::B)?;
    checked(format!("Server B is killed. The routers still hold all {} routes.", stage.check_tables()?));

    stage.lab.runtime.block_on(stage.lab.servers.start_server(Side::B))?;
    stage.lab.await_members()?;
    checked("It starts again with no state, and the agents send their routes anew. A new route flows:\n");
    let added = [Offer::new(MAPLE, "2001:db8:e::/48", &[], OnlyTo(BIRCH))?];
    stage.offer(&added)?;
    stage.show_routers(&added)?;
    ensure_only_cedar_lost_a_route(stage)?;
    checked("No router counted a withdrawal because of the crash.");
    Ok(())
}

fn ensure_only_cedar_lost_a_route(stage: &Stage) -> Result<()> {
    let (counted, due) = (stage.withdrawals()?, (0..MEMBERS.len()).map(|member| u32::from(member == CEDAR)));
    ensure!(due.eq(counted.iter().copied()), "the routers counted {counted:?} withdrawals, but only Cedar was due one");
    Ok(())
}
