//! Which parties to use.

use std::{collections::HashMap, net::IpAddr};

use ipnet::IpNet;
use ixward_directory::Server;

/// What the directory and the configuration allow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// The preferred first.
    pub entries: Vec<Server>,
    pub processors: Vec<Server>,
    pub prefixes: Vec<IpNet>,
    /// Where the client takes datagrams.
    pub addresses: Vec<IpAddr>,
    /// Why some of the configured prefixes are left out.
    pub shortfall: Option<String>,
}

/// The parties of one epoch, and what they are asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub entry: Server,
    pub processors: Vec<Server>,
    pub prefixes: Vec<IpNet>,
    pub addresses: Vec<IpAddr>,
}

impl Plan {
    /// The entry, and then the processors.
    pub fn parties(&self) -> impl Iterator<Item = &Server> {
        std::iter::once(&self.entry).chain(&self.processors)
    }

    /// Whether the other's datagrams would all go where this one's do.
    pub fn has_links_of(&self, other: &Self) -> bool {
        self.addresses == other.addresses && other.parties().all(|party| self.parties().any(|own| own == party))
    }
}

impl Offer {
    pub fn lists(&self, plan: &Plan) -> bool {
        self.entries.contains(&plan.entry) && plan.processors.iter().all(|it| self.processors.contains(it))
    }

    /// The same parties, with what is on offer now.
    pub fn renew(&self, plan: &Plan) -> Plan {
        Plan { prefixes: self.prefixes.clone(), addresses: self.addresses.clone(), ..plan.clone() }
    }

    /// Takes the parties that have gone longest without failing, and among equals those in use.
    pub fn choose(&self, count: usize, blame: &Blame, in_use: Option<&Plan>) -> Result<Plan, String> {
        let rank = |party: &&Server| (blame.of(party), in_use.is_none_or(|plan| plan.parties().all(|it| it != *party)));
        let entry = self.entries.iter().min_by_key(rank).ok_or("the directory lists no SplitBox entry")?.clone();
        let mut candidates: Vec<_> = self.processors.iter().collect();
        candidates.sort_by_key(rank);
        let mut plan =
            Plan { entry, processors: Vec::new(), prefixes: self.prefixes.clone(), addresses: self.addresses.clone() };
        for candidate in candidates {
            // Whoever held the entry's key and a processor's could read the rules.
            if self.entries.iter().any(|entry| entry.key == candidate.key) {
                return Err(format!(
                    "the processor {} has an entry's key, so one operator runs both",
                    candidate.endpoint
                ));
            }
            if plan.processors.len() < count && plan.processors.iter().all(|chosen| chosen.key != candidate.key) {
                plan.processors.push(candidate.clone());
            }
        }
        match plan.processors.len() {
            found if found < count => Err(format!("{count} processors are wanted, and the directory lists {found}")),
            _ => Ok(plan),
        }
    }
}

/// The order in which parties last failed.
#[derive(Default)]
pub struct Blame {
    /// By endpoint.
    marks: HashMap<String, u64>,
    latest: u64,
}

impl Blame {
    /// Higher for a later failure, and 0 for none.
    pub fn of(&self, party: &Server) -> u64 {
        self.marks.get(&party.endpoint).copied().unwrap_or(0)
    }

    /// No mark so far is above this.
    pub fn latest(&self) -> u64 {
        self.latest
    }

    pub fn add(&mut self, party: &Server) {
        self.latest += 1;
        self.marks.insert(party.endpoint.clone(), self.latest);
    }

    /// With no culprit known, each of the plan's parties has its turn, so that each comes to be replaced.
    pub fn share(&mut self, plan: &Plan, culprits: &[Server], offer: &Offer) {
        let has_spare = |party: &&Server| match *party == &plan.entry {
            true => offer.entries.len() > 1,
            false => offer.processors.len() > plan.processors.len(),
        };
        let suspect = plan.parties().filter(has_spare).min_by_key(|party| self.of(party));
        culprits.iter().chain(suspect.filter(|_| culprits.is_empty())).for_each(|party| self.add(party));
    }

    pub fn clear(&mut self, plan: &Plan) {
        plan.parties().for_each(|party| _ = self.marks.remove(&party.endpoint));
    }
}
