//! The lab that stays up: traffic for all four services, orders from outside, and pages for a browser.

mod description;
pub mod doors;
mod floods;
pub mod orders;
pub mod portals;
mod prometheus;
pub mod web;

use std::fs;
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use ixward_e2e::splitbox::upload;
use ixward_e2e::surelink::{Conduct, Flows};
use ixward_e2e::{Lab, eventually};

pub use self::description::describe;
use self::floods::Floods;
use self::orders::{Attack, Order, Request};
use crate::firewall::Firewall;
use crate::stage::Policy::Everyone;
use crate::stage::{ALDER, BIRCH, CEDAR, MAPLE, MEMBERS, Offer, Stage};
use crate::surelink::Surelink;

/// Each way. It is enough for the monitor to call three paths healthy.
const LINK_RATE: u64 = 600;
/// So much that even [`LINK_RATE`] shows it within a second or two.
const TRANSIT_LOSS: f64 = 0.3;
/// Flows remember every datagram, so they are replaced before that grows large.
const FLOWS_LAST: Duration = Duration::from_secs(300);
const BETWEEN_VISITS: Duration = Duration::from_millis(500);
const BETWEEN_CHECKS: Duration = Duration::from_secs(1);
const BIRCHS_RULE: &str = "open resolvers at the mail host";

pub struct Live {
    pub stage: Stage,
    pub firewall: Firewall,
    pub link: Surelink,
    floods: Floods,
    orders: Receiver<Request>,
    end: Instant,
}

impl Live {
    /// Starts the routes and the traffic, all of which end after `lifetime`.
    pub fn start(mut stage: Stage, firewall: Firewall, link: Surelink, lifetime: Duration) -> Result<Self> {
        stage.announce(&(BIRCH..MEMBERS.len()).map(server_route).collect::<Result<Vec<_>>>()?)?;
        let (lab, end, mut floods) = (&stage.lab, Instant::now() + lifetime, Floods::new(lifetime));
        floods.start(lab, BIRCH, Attack::Dns)?;
        protect_birch(lab, lifetime)?;
        let (visitor, visits) = (lab.router(CEDAR).host.clone(), Firewall::visits()?);
        thread::spawn(move || {
            for (target, _) in visits.into_iter().cycle().take_while(|_| Instant::now() < end) {
                // One is blocked, and Birch may change its rules for the others.
                let _ = upload(&visitor, target, 1);
                thread::sleep(BETWEEN_VISITS);
            }
        });
        let orders = orders::listen(&lab.folder)?;
        Ok(Self { stage, firewall, link, floods, orders, end })
    }

    pub fn obey(&mut self, order: Order) -> Result<()> {
        match order {
            Order::Flood { member, attack } => self.floods.start(&self.stage.lab, member, attack)?,
            Order::Calm { member } => self.floods.calm(member),
            Order::Cheat { member } => floods::cheat(Some(member))?,
            Order::Honest => floods::cheat(None)?,
            Order::Drop => self.link.transit()?.behave(Conduct::Drop(TRANSIT_LOSS)),
            Order::Heal => self.link.transit()?.behave(Conduct::Honest),
        }
        Ok(())
    }

    /// Takes orders until its time is up. Fails if a route server dies.
    pub fn run(mut self) -> Result<()> {
        while Instant::now() < self.end {
            let (alder, birch) = (self.link.site(ALDER), self.link.site(BIRCH));
            let _flows = [Flows::start(alder, birch, LINK_RATE)?, Flows::start(birch, alder, LINK_RATE)?];
            let renewal = self.end.min(Instant::now() + FLOWS_LAST);
            while Instant::now() < renewal {
                if let Ok(request) = self.orders.recv_timeout(BETWEEN_CHECKS) {
                    request.answer(|order| self.obey(order));
                }
                self.stage.lab.runtime.block_on(self.stage.lab.servers.supervise(async {}))?;
            }
        }
        Ok(())
    }
}

/// To a member's server that can be flooded. Alder's is the story's.
fn server_route(member: usize) -> Result<Offer> {
    let behind: &[u32] = if member == MAPLE { &[description::HIDDEN_ASN, 64510] } else { &[] };
    let offer = Offer::new(member, &floods::prefix(member).to_string(), behind, Everyone)?;
    Ok(offer.with_attributes(description::MED, &description::COMMUNITIES))
}

fn protect_birch(lab: &Lab, lifetime: Duration) -> Result<()> {
    let (file, target) = (lab.router(BIRCH).file("rules.yaml"), floods::target(BIRCH));
    let rule = format!("{{name: {BIRCHS_RULE}, destination: {target}, protocol: udp, source-port: 53, action: drop}}");
    fs::write(&file, format!("rules:\n  - {rule}\n"))?;
    let command = format!("filter apply {} --for {}s", file.display(), lifetime.as_secs());
    eventually("Birch's filter", || lab.agent(BIRCH).ask(&command)).map(drop)
}
