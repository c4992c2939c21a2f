//! What to try in a lab that is left running.

use anyhow::Result;
use console::style;
use ixward_directory::Side;
use ixward_e2e::{Bird, Lab, Sandbox};

use crate::live::orders;
use crate::live::portals::USERS;
use crate::live::web::Web;
use crate::page::{self, heading, say};
use crate::stage::{BIRCH, CEDAR, HAZEL, MEMBERS};

pub fn show(lab: &Lab, web: Option<&Web>, minutes: u64) -> Result<()> {
    page::invite(&lab.servers, &lab.folder, commands(web.is_some()));
    web.map(|web| show_pages(lab, web)).transpose()?;
    say(format!("Traffic flows for all four services. The lab stops by itself in {minutes} minutes.\n"));
    Ok(())
}

fn commands(has_consoles: bool) -> Vec<(&'static str, Vec<String>)> {
    let birdc = |member, command| format!("/usr/sbin/birdc -s $LAB/{member}/{} {command}", Bird::SOCKET);
    let agent = |member, command| format!("bin/ixward {command} --socket $LAB/{member}/agent.sock");
    let order = |words| format!("sh $LAB/{} {words}", orders::SCRIPT);
    let [cedar, hazel] = [CEDAR, HAZEL].map(|member| MEMBERS[member].asn);
    let edit = format!("sed -i 's/(0, {cedar})/(0, {hazel})/' $LAB/alder/{}", Bird::CONFIG);
    let ixward = format!("sh $LAB/{} bin/ixward", Sandbox::ENTER);
    let mut commands = vec![
        (
            "What the exchange's registry lists",
            vec![format!("(. $LAB/exchange-registry/admin.env; {ixward} member list)")],
        ),
        ("Whether all is well for Birch", vec![format!("{ixward} check --config $LAB/birch/agent.yaml")]),
        ("What Cedar's agent and router hold", vec![agent("cedar", "routes"), birdc("cedar", "show route all")]),
        ("What Alder announces, and to how many", vec![agent("alder", "routes --announced")]),
        (
            "What the filter has dropped for Alder, and how to end that",
            vec![agent("alder", "filter status"), agent("alder", "filter stop --all")],
        ),
        (
            "What Birch's firewall has passed and dropped",
            vec!["bin/ixward splitbox status --socket $LAB/birch-client/client.sock".into()],
        ),
        ("How Alder's surelink fares", vec!["bin/ixward surelink status --socket $LAB/site0/surelink.sock".into()]),
        (
            "Make trouble: a flood, a cheating filter, a lossy path. `calm`, `honest` and `heal` end it",
            ["flood hazel ntp", "cheat birch", "drop"].map(order).into(),
        ),
        ("Have Alder deny Hazel in place of Cedar, then look again", vec![edit, birdc("alder", "configure")]),
    ];
    if has_consoles {
        commands.push(("A new link to any member's console", vec![agent("alder", "console")]));
    }
    commands
}

fn show_pages(lab: &Lab, web: &Web) -> Result<()> {
    heading("In a browser");
    let [exchange, partner] = Side::BOTH.map(|side| web.doors.portals[side.index()].tls_url());
    let [admin, _, alder, ..] = USERS.map(|user| user.email);
    say(format!(
        "The exchange's portal   {}
The partner's portal    {partner}
Prometheus              {}

Sign in to a portal as {admin} for staff, or as {alder}
for a member. The lab's identity provider asks for no password, and its certificates are
self-signed, so accept the browser's warnings.

Birch's console has all four services. This link signs you in, once, within five minutes:
{}
",
        style(exchange).bold(),
        web.doors.prometheus.url(),
        style(lab.agent(BIRCH).ask("console")?.trim()).bold(),
    ));
    Ok(())
}
