//! Every decision about a member's contracts. Nothing here does I/O or reads a clock.
//!
//! Tell the [`Machine`] what has happened, and call [`Machine::advance`] after that and several times a second. What
//! placement and the instances are to be told is whole state, so nothing needs repair after a lost message.

mod audits;
mod book;
mod contract;
mod flows;
mod messages;
mod meter;
mod orders;
mod port;
mod replica;
mod rules;
mod silence;
mod splitbox;
mod status;
mod steering;
mod wishes;

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::time::Duration;

pub use book::{Application, Book, InForce, Refused};
pub use contract::Contract;
pub use flows::Flows;
use ipnet::IpNet;
use ixward_flowspec::Wanted;
use ixward_proto::{agent, placement::MemberRequest};
use ixward_steering::Roster;
pub use messages::{Effect, Enclave, Event, Failure, Fleet, News, Slice, Task, Work};
pub use port::Port;
pub(crate) use port::{FAMILIES, outermost, overlapping};
use rand::rngs::StdRng;
pub use rules::Rules;
pub use silence::LONG_SILENCE;

/// Since the Unix epoch.
pub type Time = Duration;
/// An instance's report key, which is new at each boot.
pub type Id = [u8; 32];

/// The version of placement's protocol.
pub const PROTOCOL: u32 = 1;
/// How long a slice stays after the last roster that names it, for routers to move their traffic.
pub const CONVERGENCE: Duration = Duration::from_secs(30);
const MAX_CONTRACTS: usize = 1024;

/// The one instance for all of the member's bilateral and classic sessions.
pub fn next_hop(roster: &Roster) -> IpAddr {
    roster.pick(&[]).next_hop
}

/// What an earlier run has stored.
#[derive(Default)]
#[expect(missing_docs, reason = "each is what the method of its name gave")]
pub struct Stored {
    pub book: Book,
    pub flows: Flows,
    pub contracts: BTreeMap<IpNet, Contract>,
}

/// One port's contracts.
pub struct Machine {
    book: Book,
    flows: Flows,
    contracts: BTreeMap<IpNet, Contract>,
    fleet: Fleet,
    /// The prefixes that are steered to SplitBox.
    splitbox: Vec<IpNet>,
    rng: StdRng,
    /// Whether the contracts may differ from the book and the flows.
    is_stale: bool,
    flows_are_new: bool,
    flows_reviewed: Time,
    obeyed: u64,
    placement_heard: Time,
    placement_error: String,
    /// The first and the last of the route servers' answers since they were last silent.
    servers_heard: (Time, Time),
}

impl Machine {
    /// Carries on from `stored`, whose flows stay for `grace` without their routes.
    pub fn new(stored: Stored, fleet: Fleet, grace: Duration, rng: StdRng, now: Time) -> Self {
        let Stored { book, mut flows, mut contracts } = stored;
        flows.resume(now + grace);
        contracts.values_mut().flat_map(|contract| contract.replicas.values_mut()).for_each(|it| it.heard = now);
        Self {
            book,
            flows,
            contracts,
            fleet,
            splitbox: Vec::new(),
            rng,
            is_stale: true,
            flows_are_new: false,
            flows_reviewed: Time::ZERO,
            obeyed: 0,
            placement_heard: now,
            placement_error: String::new(),
            servers_heard: Default::default(),
        }
    }

    /// What the member has asked for.
    pub fn book(&self) -> &Book {
        &self.book
    }

    /// The FlowSpec routes.
    pub fn flows(&self) -> &Flows {
        &self.flows
    }

    /// By prefix.
    pub fn contracts(&self) -> &BTreeMap<IpNet, Contract> {
        &self.contracts
    }

    /// Takes a book in which `changed` are new or gone, and gives the contracts that they belong to.
    pub fn set_book(&mut self, book: Book, changed: &[IpNet], now: Time) -> Vec<IpNet> {
        self.book = book;
        self.compose(now);
        let mut owners = Vec::new();
        for prefix in changed {
            let around = self.contracts.values_mut().filter(|contract| contract.prefix.contains(prefix));
            if let Some(contract) = around.min_by_key(|contract| contract.wish.until().is_none()) {
                contract.retry(now);
                owners.push(contract.prefix);
            }
        }
        owners.dedup();
        owners
    }

    /// Takes all FlowSpec routes, in the order of RFC 8955.
    pub fn set_flows(&mut self, wanted: Vec<Wanted>, refused: Vec<ixward_flowspec::Refused>) {
        self.flows.set(wanted, refused);
        self.flows_are_new = true;
    }

    /// Takes a new directory.
    pub fn set_fleet(&mut self, fleet: Fleet) {
        self.is_stale |= fleet.deliver_to != self.fleet.deliver_to;
        self.fleet = fleet;
    }

    /// Takes note of something that happened at `now`.
    pub fn hear(&mut self, event: Event, now: Time) {
        match event {
            Event::Orders(orders) => {
                for order in &orders.assignments {
                    if let Ok(prefix) = order.prefix.parse() {
                        self.change(prefix, |contract| contract.obey(order, now));
                    }
                }
                (self.obeyed, self.placement_heard, self.placement_error) = (orders.serial, now, String::new());
            }
            Event::PlacementFailed(cause) => self.placement_error = cause,
            Event::Slice(id, prefix, News::Absent | News::Declined(..)) if self.is_replaced(prefix, &id) => {
                self.change(prefix, |it| _ = it.replicas.entry(id).and_modify(|replica| replica.heard = now));
            }
            Event::Slice(id, prefix, news) => self.change(prefix, |it| it.hear(id, news, now)),
            Event::Instance(id, failure) => self.contracts.values_mut().for_each(|it| it.fail(id, &failure, now)),
            Event::Announced(prefix, serial) => self.change(prefix, |it| it.announced(serial, now)),
            Event::ProgramFailed(prefix, cause) => self.change(prefix, |it| it.trouble.program = Some(cause)),
            Event::Audited(prefix, ids, outcome) => self.change(prefix, |it| it.audits.add(ids, &outcome, now)),
            Event::ServersAnswered => self.hear_servers(now),
        }
    }

    fn change(&mut self, prefix: IpNet, change: impl FnOnce(&mut Contract)) {
        self.contracts.entry(prefix).and_modify(change);
    }

    /// Takes every step that is due and safe.
    pub fn advance(&mut self, port: Port, now: Time) -> Vec<Effect> {
        let mut effects = Vec::new();
        if self.book.expire(now) {
            self.is_stale = true;
            effects.push(Effect::StoreBook);
        }
        let is_due = now.as_secs() != self.flows_reviewed.as_secs();
        if (is_due || self.flows_are_new) && (self.review_flows(port, now) | self.flows_are_new) {
            (self.is_stale, self.flows_are_new) = (true, false);
            effects.push(Effect::StoreFlows);
        }
        if is_due {
            self.flows_reviewed = now;
            let mut offered = HashMap::new();
            for (name, pace) in self.contracts.values().flat_map(|it| it.rates(now)).flat_map(|rates| &rates.flows) {
                *offered.entry(name.clone()).or_default() += *pace;
            }
            self.is_stale |= self.flows.limit(&offered);
        }
        if self.is_stale {
            self.compose(now);
        }
        self.give_up_on_silence();
        self.hand_over(now);
        self.contracts.values_mut().for_each(|contract| contract.advance(&self.fleet, now, &mut effects));
        self.contracts.retain(|_, contract| !contract.is_over());
        self.spare_splitbox(&mut effects, now);
        effects
    }

    /// What to tell placement.
    pub fn report(&self, now: Time) -> MemberRequest {
        let contracts = self.contracts.values().filter_map(|contract| contract.report(now)).collect();
        MemberRequest { protocol: PROTOCOL, obeyed: self.obeyed, contracts }
    }

    /// What to do at each instance.
    pub fn work(&self, now: Time) -> BTreeMap<Id, Work> {
        let mut all = BTreeMap::new();
        for (&prefix, contract) in &self.contracts {
            for (&id, replica) in &contract.replicas {
                let Some((host, _)) = self.fleet.host(&replica.endpoint, prefix) else { continue };
                let work = all.entry(id).or_insert_with(|| Work { host: host.clone(), tasks: BTreeMap::new() });
                // An ID at two hosts would have one of them attested and the other steered to.
                if work.host == *host {
                    work.tasks.insert(prefix, contract.task(replica, &self.fleet, now));
                }
            }
        }
        all
    }

    /// Each contract in order, without its rules, its audit, or whether it is announced.
    pub fn status(&self, now: Time) -> agent::WatchContractsResponse {
        let placement_error = if self.contracts.is_empty() { String::new() } else { self.placement_error.clone() };
        let contracts = self.contracts.values().map(|it| it.status(&self.fleet, &placement_error, now)).collect();
        agent::WatchContractsResponse { contracts, placement_error }
    }
}
