//! The story's firewall: run by the two operators, of whom neither learns a rule.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use ixward_e2e::splitbox::{Office, SplitBox, Website, upload};
use ixward_e2e::{Lab, Station};
use serde_json::json;

use crate::page::{self, checked, heading, say};
use crate::stage::{BIRCH, BIRCHS_PREFIX, CEDAR};

const RULES: &str = "\
default: drop
rules:
  - {name: web, destination: 203.0.113.10, protocol: tcp, destination-port: 80, action: pass}
  - name: shop
    destination: 203.0.113.20
    protocol: tcp
    destination-port: 80
    action: {rewrite: {destination: 10.2.0.2, destination-port: 8080}}";
/// What those name, and no operator may learn.
pub const SECRETS: [&str; 4] = ["203.0.113.10", "203.0.113.20", "10.2.0.2", "shop"];
const BLOCKED: u16 = 22;
const PATIENCE_SECONDS: u32 = 60;

/// Birch's. Its processes run until it is dropped.
pub struct Firewall {
    pub splitbox: SplitBox,
    pub office: Office,
    blocked: Website,
}

impl Firewall {
    /// Returns once the rules are in force, and Cedar's router sends to the entry.
    pub fn open(lab: &Lab) -> Result<Self> {
        let prefix = BIRCHS_PREFIX.parse()?;
        let (splitbox, office) = (SplitBox::start(lab, 1, 2)?, Office::open(lab, BIRCH, &[prefix], json!({}))?);
        let start = |port| Website::start(&office.server, port);
        let (_web, _shop, blocked) = (start(80)?, start(8080)?, start(BLOCKED)?);
        office.insist(&format!("{RULES}\n"))?;
        lab.await_path(&[CEDAR], Office::public(prefix), Station::entry(0))?;
        Ok(Self { splitbox, office, blocked })
    }

    /// What a visitor dials, and where the rules let that lead.
    pub fn visits() -> Result<[(SocketAddr, Option<SocketAddr>); 3]> {
        let prefix = BIRCHS_PREFIX.parse()?;
        let [public, shop] = [Office::public(prefix), Office::spare(prefix)];
        Ok([
            (SocketAddr::new(public, 80), Some(SocketAddr::new(public, 80))),
            (SocketAddr::new(shop, 80), Some(SocketAddr::new(Office::private(prefix), 8080))),
            (SocketAddr::new(public, BLOCKED), None),
        ])
    }
}

pub fn guard_birch(lab: &Lab) -> Result<Firewall> {
    heading("9. Birch has the operators run its firewall, and tells them no rule");
    say("Cedar ──▶ the exchange's entry ──tokens──▶ the partner's two processors\n\
         \x20                   └──packets──▶ Birch's client ◀──shares──┘\n");
    let firewall = Firewall::open(lab)?;
    say(format!("$ cat rules.yaml\n{RULES}\n$ ixward splitbox apply rules.yaml\n"));

    let mut rows = Vec::new();
    for (target, due) in Firewall::visits()? {
        let outcome = upload(&lab.router(CEDAR).host, target, if due.is_some() { PATIENCE_SECONDS } else { 1 });
        ensure!(outcome.as_ref().ok() == due.as_ref(), "curl to {target} gave {outcome:?}");
        rows.push(vec![target.to_string(), due.map_or("nothing: it times out".into(), |at| at.to_string())]);
    }
    page::table(&["<Cedar's curl to", "<Reaches"], &rows);
    ensure!(firewall.blocked.connections() == 0, "the blocked port was reached");
    checked(format!("Cedar's router sends to the entry. A server listens on port {BLOCKED}, and hears nothing.\n"));

    show_knowledge(&firewall)?;
    Ok(firewall)
}

fn show_knowledge(Firewall { splitbox, office, .. }: &Firewall) -> Result<()> {
    let status = office.await_drops("rule", 1)?;
    let (masks, rows, dropped) = (&status["cost"]["masks"], &status["cost"]["rows"], &status["drops"]["rule"]);
    let row = |cells: [&str; 4]| cells.map(String::from).to_vec();
    page::table(
        &["<Who", "<Packets", "<Rules", "<Verdicts"],
        &[
            row(["The entry", "all", &format!("{masks} masks with decoys, and no value"), "none"]),
            row(["A processor", "none", &format!("{rows} opaque rows, and which are hit"), "one random share"]),
            row(["Birch's client", "all", "all", &format!("all: it has dropped {dropped}")]),
        ],
    );
    for party in splitbox.parties() {
        let records = party.role.records()?;
        let told = SECRETS.into_iter().find(|it| records.contains(it));
        ensure!(told.is_none(), "{told:?} is in the records of {}", party.listing.server.endpoint);
    }
    checked("No address or name of a rule is in the log or the metrics of the entry or a processor.");
    Ok(())
}
