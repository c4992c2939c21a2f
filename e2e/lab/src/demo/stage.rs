//! The story's exchange: its members, their offers, and the two tables that show where those went.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use console::style;
use ixward_e2e::{Announcement, Bird, Lab, Peer, Profile};

use crate::live::web::Web;
use crate::{page, views};

pub const ALDER: usize = 0;
pub const BIRCH: usize = 1;
pub const CEDAR: usize = 2;
pub const HAZEL: usize = 3;
pub const MAPLE: usize = 4;
pub const MEMBERS: [Profile; 5] = [
    Profile::forwarding("Alder", 64501),
    Profile::forwarding("Birch", 64502),
    Profile::forwarding("Cedar", 64503),
    Profile::forwarding("Hazel", 64504),
    Profile::forwarding("Maple", 65550),
];
pub const ALDERS_PREFIX: &str = "198.51.100.0/24";
pub const BIRCHS_PREFIX: &str = "203.0.113.0/24";

/// Whom a member wants a route to reach.
#[derive(Clone, Copy)]
pub enum Policy {
    Everyone,
    NotTo(usize),
    OnlyTo(usize),
}

impl Policy {
    fn words(self) -> String {
        match self {
            Self::Everyone => "to everyone".into(),
            Self::NotTo(member) => format!("not to {}", MEMBERS[member].name),
            Self::OnlyTo(member) => format!("only to {}", MEMBERS[member].name),
        }
    }

    fn communities(self) -> Vec<String> {
        const RS: u32 = ixward_e2e::ROUTE_SERVER_ASN;
        // Only a large community has room for a 32-bit ASN.
        let naming = |member: usize, standard: u32, large: u32| match MEMBERS[member].asn {
            asn @ ..=0xffff => format!("{standard}:{asn}"),
            asn => format!("{RS}:{large}:{asn}"),
        };
        match self {
            Self::Everyone => vec![],
            Self::NotTo(member) => vec![naming(member, 0, 0)],
            Self::OnlyTo(member) => vec![format!("0:{RS}"), naming(member, RS, 1)],
        }
    }
}

/// A member's route, under a policy.
#[derive(Clone)]
pub struct Offer {
    from: usize,
    route: Announcement,
    policy: Policy,
    refused: bool,
}

impl Offer {
    /// `behind` is the AS path after the member's own ASN.
    pub fn new(from: usize, prefix: &str, behind: &[u32], policy: Policy) -> Result<Self> {
        let route = Announcement { behind: behind.into(), ..Announcement::new(prefix.parse()?) };
        Ok(Self { from, route: route.with_policy(policy.communities()), policy, refused: false })
    }

    /// The same offer, with attributes that are meant for other members.
    pub fn with_attributes(mut self, med: u32, communities: &[&str]) -> Self {
        (self.route.med, self.route.communities) = (med, communities.iter().map(ToString::to_string).collect());
        self
    }

    /// The same offer, which the filters are to keep from everyone.
    pub fn refused(self) -> Self {
        Self { refused: true, ..self }
    }

    fn reaches(&self, member: usize) -> bool {
        member != self.from
            && !self.refused
            && match self.policy {
                Policy::Everyone => true,
                Policy::NotTo(denied) => member != denied,
                Policy::OnlyTo(chosen) => member == chosen,
            }
    }
}

pub struct Stage {
    pub lab: Lab,
    offers: Vec<Offer>,
}

impl Stage {
    pub fn open(folder: &Path, web: Option<&mut Web>) -> Result<Self> {
        let mut members = MEMBERS;
        let mut lab = match web {
            None => Lab::start(folder, &[], 1)?,
            Some(web) => {
                for (position, member) in members.iter_mut().enumerate() {
                    member.agent_options = web.equip_agent(position)?.leak();
                }
                Lab::start_with(folder, 1, async |registries| web.equip_operators(registries).await)?
            }
        };
        lab.start_fleet(1)?;
        lab.join(&members)?;
        lab.await_members()?;
        Ok(Self { lab, offers: Vec::new() })
    }

    /// Has routers announce, and waits until every router holds exactly what the policies allow it.
    pub fn offer(&mut self, offers: &[Offer]) -> Result<()> {
        self.announce(offers)?;
        self.check_tables().map(drop)
    }

    /// The same without waiting, for when some routes are steered and so arrive with another next hop.
    pub fn announce(&mut self, offers: &[Offer]) -> Result<()> {
        for offer in offers {
            self.lab.members[offer.from].router.announce(&offer.route)?;
            self.offers.retain(|earlier| earlier.route.prefix != offer.route.prefix);
            self.offers.push(offer.clone());
        }
        Ok(())
    }

    /// Waits until every router holds exactly what the policies allow it, and returns how many routes that makes.
    pub fn check_tables(&self) -> Result<usize> {
        let check = |member| {
            let offers = self.offers.iter().filter(|offer| offer.reaches(member));
            let due: Vec<_> = offers.map(|offer| self.lab.router(offer.from).as_received(&offer.route)).collect();
            let count = due.len();
            self.lab.await_table(member, Peer::Agent, due).map(|()| count)
        };
        (0..MEMBERS.len()).map(check).sum()
    }

    /// How many withdrawals each router has counted.
    pub fn withdrawals(&self) -> Result<Vec<u32>> {
        self.lab.routers().map(Bird::withdrawals).collect()
    }

    /// Shows which routers hold these routes.
    pub fn show_routers(&self, offers: &[Offer]) -> Result<()> {
        let tables = self.lab.routers().map(|router| router.table(Peer::Agent)).collect::<Result<Vec<_>>>()?;
        let row = |offer: &Offer| {
            let Offer { from, route, policy, .. } = offer;
            let cells = [MEMBERS[*from].name.into(), route.prefix.to_string(), policy.words(), route.policy.join(" ")];
            let marks = tables.iter().enumerate().map(|(member, table)| {
                let mark = match table.iter().any(|held| held.prefix == route.prefix) {
                    true => style("✓").green(),
                    false if member == *from => style("·").dim(),
                    false => style("✗").red(),
                };
                mark.to_string()
            });
            cells.into_iter().chain(marks).collect()
        };
        let mut headings = ["<From", "<Prefix", "<Policy", "<Communities"].map(String::from).to_vec();
        headings.extend(MEMBERS.map(|member| format!("^{}", member.name)));
        page::table(&headings, &offers.iter().map(row).collect::<Vec<_>>());
        Ok(())
    }

    /// Shows what the servers know of these routes, and checks that their shares add up to the policies.
    pub fn show_servers(&self, offers: &[Offer]) -> Result<()> {
        let mut seen = Vec::new();
        self.lab.runtime.block_on(views::for_each(&self.lab.servers, |view| seen.push(view)))?;
        ensure!(seen.len() == self.offers.len(), "the servers hold {} routes, not {}", seen.len(), self.offers.len());
        let row = |offer: &Offer| {
            let prefix = offer.route.prefix.to_string();
            let view = seen.iter().find(|view| view.prefix == prefix).with_context(|| format!("{prefix} is lost"))?;
            let due: Vec<_> = (0..MEMBERS.len()).map(|member| offer.reaches(member)).collect();
            ensure!(view.audience() == due, "the shares of {prefix} do not add up to its policy");
            let [a, b, both] =
                [&view.shares[0], &view.shares[1], &view.audience()].map(|bits| views::digits(bits, " "));
            Ok([view.cells(), vec![a, b, style(format!("( {both} )")).dim().to_string()]].concat())
        };
        let headings = [&views::HEADINGS[..], &["^ A's share ", "^ B's share ", "^( A xor B )"]].concat();
        page::table(&headings, &offers.iter().map(row).collect::<Result<Vec<_>>>()?);
        Ok(())
    }
}
