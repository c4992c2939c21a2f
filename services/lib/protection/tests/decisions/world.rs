//! An exchange around one machine. Every step checks that no traffic is sent to an instance without its slice.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;
use ixward_directory::{Authorisation, FilterHost, PrefixRange, SecretKey, Server};
use ixward_protection::machine::*;
use ixward_proto::agent::{self, ContractState};
use ixward_rules::RuleSet;
use ixward_steering::Roster;
use rand::{SeedableRng, rngs::StdRng};

use crate::instance::Instance;
use crate::placement::Placement;

pub const PREFIX: &str = "198.18.1.0/24";
pub const WIDE: &str = "198.18.0.0/22";
pub const NTP: &str = "rules: [{name: ntp, destination: 198.18.1.7, source-port: 123, action: drop}]";
pub const GRACE: Duration = Duration::from_secs(120);
const STEP: Duration = Duration::from_millis(250);
/// How long the slowest router takes to follow a change.
const LAG: Duration = Duration::from_secs(25);

pub fn net(text: &str) -> IpNet {
    text.parse().unwrap()
}

pub fn endpoint(index: usize) -> String {
    format!("filter-{index}.example:7443")
}

pub fn application(rules: &str, seconds: u64) -> Application {
    let (rules, lifetime) = (RuleSet::parse(rules).unwrap(), Some(Duration::from_secs(seconds)));
    Application { rules, lifetime, ..Application::default() }
}

pub struct World {
    pub machine: Machine,
    pub now: Time,
    pub instances: Vec<Instance>,
    pub placement: Placement,
    pub placement_is_up: bool,
    pub servers_are_up: bool,
    pub announced: Vec<IpNet>,
    /// The packets in each step that match a slice's last rule.
    pub flood: u64,
    /// What neighbours hold.
    pub rosters: BTreeMap<IpNet, Roster>,
    /// The rules that the audit was last told to expect.
    pub expected: Option<[u8; 32]>,
    undispatched: BTreeMap<IpNet, (Option<Roster>, u64)>,
    /// Until when some router sends a prefix's traffic to an instance.
    traffic: BTreeMap<(IpNet, Id), Time>,
}

pub fn fleet(hosts: u8) -> Fleet {
    let host = |index: u8| FilterHost {
        server: Server { key: SecretKey::generate().public(), endpoint: endpoint(index.into()) },
        addresses: vec![[192, 0, 2, 200 + index].into()],
    };
    let blackhole_next_hops = vec![IpAddr::from([192, 0, 2, 66])];
    Fleet { hosts: (0..hosts).map(host).collect(), blackhole_next_hops, deliver_to: Ok([2; 6]) }
}

fn with_port<T>(announced: &[IpNet], act: impl FnOnce(Port) -> T) -> T {
    let prefixes = vec![PrefixRange { prefix: net("198.18.0.0/16"), min_length: 16, max_length: 24 }];
    let near =
        |around: &IpNet| announced.iter().filter(|it| it.contains(around) || around.contains(*it)).copied().collect();
    act(Port { authorisation: Some(&Authorisation { prefixes, ..Authorisation::default() }), announced: &near })
}

impl World {
    pub fn new(instances: u8) -> Self {
        let now = Time::from_secs(1_800_000_000);
        Self {
            machine: Machine::new(Stored::default(), fleet(instances), GRACE, StdRng::seed_from_u64(1), now),
            now,
            instances: (0..instances)
                .map(|index| Instance { id: [index; 32], is_up: true, ..Instance::default() })
                .collect(),
            placement: Placement::default(),
            placement_is_up: true,
            servers_are_up: true,
            announced: vec![net(WIDE), net(PREFIX)],
            flood: 0,
            rosters: BTreeMap::new(),
            expected: None,
            undispatched: BTreeMap::new(),
            traffic: BTreeMap::new(),
        }
    }

    /// One in which [`NTP`] is being filtered, for an hour, on the first instance.
    pub fn filtering(instances: u8) -> Self {
        let mut world = Self::new(instances);
        world.apply(application(NTP, 3600)).unwrap();
        world.run(3);
        assert_eq!((world.state(), world.steered_to()), (ContractState::Filtering, Some(0)));
        world
    }

    pub fn apply(&mut self, application: Application) -> Result<Vec<IpNet>, Refused> {
        let (book, changed) = with_port(&self.announced, |port| self.machine.book().with(application, port, self.now))?;
        self.machine.check_book(&book, &changed)?;
        Ok(self.machine.set_book(book, &changed, self.now))
    }

    pub fn stop(&mut self, prefixes: &[IpNet], standby: bool) -> Result<Vec<IpNet>, Refused> {
        let (book, changed) = self.machine.book().without(prefixes, standby)?;
        Ok(self.machine.set_book(book, &changed, self.now))
    }

    pub fn restart_agent(&mut self) {
        let machine = &self.machine;
        let bytes = postcard::to_allocvec(&(machine.book(), machine.flows(), machine.contracts())).unwrap();
        let (book, flows, contracts) = postcard::from_bytes(&bytes).unwrap();
        let (fleet, rng) = (fleet(self.instances.len() as u8), StdRng::seed_from_u64(self.now.as_secs()));
        self.machine = Machine::new(Stored { book, flows, contracts }, fleet, GRACE, rng, self.now);
        // Its routes go out again, with only those rosters that it gives out again.
        self.undispatched = self.rosters.keys().map(|&prefix| (prefix, (None, u64::MAX))).collect();
    }

    pub fn restart_instance(&mut self, index: usize) {
        let mut id = self.instances[index].id;
        id[0] = id[0].wrapping_add(1);
        self.instances[index] = Instance { id, is_up: true, ..Instance::default() };
    }

    pub fn contracts(&self) -> Vec<agent::Contract> {
        self.machine.status(self.now).contracts
    }

    pub fn contract(&self) -> agent::Contract {
        self.contracts().remove(0)
    }

    pub fn state(&self) -> ContractState {
        self.contract().state()
    }

    /// The instance to which neighbours are told to send [`PREFIX`].
    pub fn steered_to(&self) -> Option<usize> {
        let roster = self.rosters.values().rfind(|roster| roster.prefix.contains(&net(PREFIX)))?;
        self.instances.iter().position(|instance| instance.id == roster.instances[0].key)
    }

    /// The rules that judge it there.
    pub fn rules(&self) -> RuleSet {
        let mut slices = self.instances[self.steered_to().unwrap()].slices.iter();
        slices.find(|(prefix, _)| prefix.contains(&net(PREFIX))).unwrap().1.0.set.clone()
    }

    pub fn run(&mut self, seconds: u64) {
        self.run_with(seconds, |_| {});
    }

    pub fn run_with(&mut self, seconds: u64, check: impl Fn(&Self)) {
        for _ in 0..4 * seconds {
            self.step();
            check(self);
        }
    }

    fn step(&mut self) {
        self.now += STEP;
        let now = self.now;
        for effect in with_port(&self.announced, |port| self.machine.advance(port, now)) {
            match effect {
                Effect::Steer(prefix, roster, serial) => _ = self.undispatched.insert(prefix, (roster, serial)),
                Effect::ExpectRules(_, rules) => self.expected = Some(rules),
                _ => {}
            }
        }
        if self.servers_are_up {
            self.dispatch();
        }
        if !self.placement_is_up {
            self.machine.hear(Event::PlacementFailed("it is down".into()), now);
        } else if now.subsec_millis() == 0 {
            let orders = self.placement.round(&self.machine.report(now), &mut self.instances, now);
            self.machine.hear(Event::Orders(orders), now);
        }
        for (id, work) in self.machine.work(now) {
            let index = (0..self.instances.len()).find(|&index| endpoint(index) == work.host.endpoint).unwrap();
            let events = self.instances[index].serve(id, work, self.flood);
            events.into_iter().for_each(|event| self.machine.hear(event, now));
        }

        self.rosters.retain(|_, roster| roster.expires > now.as_secs());
        for roster in self.rosters.values() {
            self.traffic.extend(roster.instances.iter().map(|entry| ((roster.prefix, entry.key), now + LAG)));
        }
        self.traffic.retain(|_, until| *until > now);
        for (prefix, id) in self.traffic.keys() {
            let instance = self.instances.iter().find(|instance| instance.id == *id && instance.is_up);
            let holds = |instance: &Instance| instance.slices.keys().any(|slice| slice.contains(prefix));
            assert!(instance.is_none_or(holds), "{prefix} is sent to an instance without it: {:?}", self.contracts());
        }
    }

    fn dispatch(&mut self) {
        for (prefix, (roster, serial)) in std::mem::take(&mut self.undispatched) {
            let old = self.rosters.remove(&prefix);
            assert!(old.is_none_or(|old| old.serial < serial || Some(old) == roster), "a serial did not grow");
            self.rosters.extend(roster.map(|roster| (prefix, roster)));
            self.machine.hear(Event::Announced(prefix, serial), self.now);
        }
        if self.machine.doubts(self.now) {
            self.machine.hear(Event::ServersAnswered, self.now);
        }
    }
}
