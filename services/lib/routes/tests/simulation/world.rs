//! The simulated exchange, and what can happen to it.

use std::{
    collections::{BTreeMap, VecDeque},
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use ixward_directory::{Directory, Enrolment, PairId, Roster, SecretKey, Server, ServerPair, Side};
use ixward_routes::{
    DEFAULT_STALE_TIME,
    agent::{Agent, Options, Trouble},
    server::{Gate, Seat, Violation},
};
use ixward_vetting::Filters;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{
    circuit::Circuit,
    site::{self, Link, Site, Stream},
};

pub const ROUTE_SERVER_ASN: u32 = 64496;
pub const RESTART_GRACE: Duration = Duration::from_secs(60);

/// Every third member has a 32-bit ASN.
pub fn asn(member: usize) -> u32 {
    if member % 3 == 2 { 4_200_000_000 + member as u32 } else { 64512 + member as u32 }
}

pub fn address(member: usize) -> IpAddr {
    [198, 18, (member >> 8) as u8, member as u8].into()
}

pub struct World {
    pub rng: StdRng,
    pub now: Instant,
    pub directory: Arc<Directory>,
    pub agents: Vec<Agent>,
    /// By agent.
    pub seats: Vec<Seat>,
    pub sites: BTreeMap<PairId, Site>,
    /// The pair that a method acts on, unless it says otherwise.
    pub focus: PairId,
    /// Whether small batches reach each member through one server.
    pub carries: bool,
    /// Members that do not read.
    pub stalled: Vec<usize>,
    /// Every message that each side's servers have received, and what kind it was.
    pub received: [Vec<(&'static str, Vec<u8>)>; 2],
    /// Every output of EXPORT-ALL.
    pub outputs: Vec<u8>,
    pub violations: Vec<(usize, Violation)>,
    pub troubles: Vec<(usize, Trouble)>,
    roster: Roster,
}

impl World {
    /// An exchange with one pair, no filters, and every member in session.
    pub fn new(members: usize, seed: u64) -> Self {
        Self::with(members, seed, |_| {})
    }

    pub fn with(members: usize, seed: u64, amend: impl FnOnce(&mut Roster)) -> Self {
        let (pairs, members) = (vec![server_pair(0)], (0..members).map(enrol).collect());
        let mut roster = Roster { route_server_asn: ROUTE_SERVER_ASN, pairs, members, ..Roster::default() };
        amend(&mut roster);
        let mut world = Self {
            rng: StdRng::seed_from_u64(seed),
            now: Instant::now(),
            directory: publish(&roster, None),
            agents: Vec::new(),
            seats: Vec::new(),
            sites: BTreeMap::new(),
            focus: 0,
            carries: true,
            stalled: Vec::new(),
            received: Default::default(),
            outputs: Vec::new(),
            violations: Vec::new(),
            troubles: Vec::new(),
            roster,
        };
        world.follow_directory();
        (0..world.roster.members.len()).for_each(|member| _ = world.add_agent(member, 0));
        world.heal();
        world
    }

    pub fn site(&mut self) -> &mut Site {
        self.sites.get_mut(&self.focus).unwrap()
    }

    pub fn on<T>(&mut self, pair: PairId, act: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.focus, pair);
        let result = act(self);
        self.focus = before;
        result
    }

    pub fn on_every_pair(&mut self, mut act: impl FnMut(&mut Self)) {
        self.sites.keys().copied().collect::<Vec<_>>().into_iter().for_each(|pair| self.on(pair, &mut act));
    }

    /// Publishes a directory, which the servers follow. Agents keep theirs until [`World::update_directory`].
    pub fn amend(&mut self, amend: impl FnOnce(&mut Roster)) {
        amend(&mut self.roster);
        self.directory = publish(&self.roster, Some(&self.directory));
        self.follow_directory();
    }

    fn follow_directory(&mut self) {
        let directory = self.directory.clone();
        self.sites.retain(|pair, _| directory.pair(*pair).is_some());
        let gate = Gate { filters: Filters::none(), directory: directory.clone(), roas: Arc::default() };
        for pair in directory.pairs() {
            self.sites.entry(pair.id).or_insert_with(|| Site::new(&gate, self.agents.len()));
        }
        Side::BOTH.into_iter().for_each(|side| self.regate(side, |gate| gate.directory = directory.clone()));
    }

    /// Changes what one side's server in every pair judges by.
    pub fn regate(&mut self, side: Side, change: impl Fn(&mut Gate)) {
        for server in self.sites.values_mut().map(|site| &mut site.servers[side.index()]) {
            let mut gate = server.gate().clone();
            change(&mut gate);
            server.set_gate(gate, self.now);
        }
    }

    pub fn add_member(&mut self) -> usize {
        let member = self.agents.len();
        self.amend(|roster| roster.members.push(enrol(member)));
        self.add_agent(member, 0)
    }

    /// Starts an agent for a port, not yet connected, and gives its index.
    pub fn add_agent(&mut self, member: usize, instance: usize) -> usize {
        self.seats.push(Seat::all_of(member as u32).nth(instance).unwrap());
        self.agents.push(self.new_agent(member, false));
        self.sites.values_mut().for_each(|site| site.streams.push([None, None]));
        self.agents.len() - 1
    }

    pub fn new_agent(&self, member: usize, awaits_router: bool) -> Agent {
        let options = Options { stale_time: DEFAULT_STALE_TIME, filters: Filters::none(), awaits_router };
        Agent::new(member as u32, self.directory.clone(), options)
    }

    pub fn remove_last_member(&mut self) {
        self.amend(|roster| drop(roster.members.pop()));
        (0..self.agents.len() - 1).for_each(|other| self.update_directory(other));
    }

    pub fn update_directory(&mut self, member: usize) {
        if self.agents[member].directory().version() != self.directory.version() {
            self.agents[member].set_directory(self.directory.clone(), self.now);
        }
    }

    /// An agent connects only to the pairs in its own directory.
    pub fn connect(&mut self, member: usize, side: Side) {
        let (seat, now, is_known) = (self.seats[member], self.now, self.agents[member].directory().pair(self.focus));
        if is_known.is_some() && self.site().streams[member][side.index()].is_none() {
            self.site().streams[member][side.index()] = Some(Stream::default());
            self.site().servers[side.index()].connect(seat, now);
            self.collect();
        }
    }

    /// Whatever was on its way is lost.
    pub fn cut(&mut self, member: usize, side: Side) {
        let (seat, now) = (self.seats[member], self.now);
        if self.site().streams[member][side.index()].take().is_some() {
            self.site().servers[side.index()].disconnect(seat, now);
            self.agents[member].disconnect(self.focus, side, now);
        }
    }

    pub fn stream(&mut self, member: usize, side: Side) -> &mut Stream {
        self.site().streams[member][side.index()].as_mut().unwrap()
    }

    pub fn pair(&mut self) {
        if self.site().link.is_none() {
            let tap = &mut |party: usize, kind, bytes: &[u8]| self.received[party].push((kind, bytes.to_vec()));
            self.site().link = Some(Link { circuit: Circuit::new(&mut self.rng, tap), reports: VecDeque::new() });
            let (epoch, now): ([u8; 16], _) = (self.rng.random(), self.now);
            self.site().servers.iter_mut().for_each(|server| server.pair(&epoch, now));
            self.collect();
        }
    }

    pub fn unpair(&mut self) {
        let now = self.now;
        if self.site().link.take().is_some() {
            self.site().servers.iter_mut().for_each(|server| server.unpair(now));
            self.collect();
        }
    }

    /// The server comes back empty, with nobody connected.
    pub fn crash_server(&mut self, side: Side) {
        (0..self.agents.len()).for_each(|member| self.cut(member, side));
        self.unpair();
        let server = &mut self.site().servers[side.index()];
        *server = site::server(side, server.gate().clone());
    }

    /// The agent comes back with no routes, and not connected.
    pub fn crash_agent(&mut self, member: usize) {
        self.on_every_pair(|world| Side::BOTH.into_iter().for_each(|side| world.cut(member, side)));
        self.agents[member] = self.new_agent(self.seats[member].position() as usize, false);
    }

    pub fn wait(&mut self, time: Duration) {
        self.now += time;
        self.agents.iter_mut().for_each(|agent| _ = agent.expire(self.now));
        self.sites.values_mut().flat_map(|site| &mut site.servers).for_each(|server| server.tick(self.now));
        self.collect();
    }

    /// Restores every connection.
    pub fn reconnect(&mut self) {
        (0..self.agents.len()).for_each(|member| self.update_directory(member));
        self.on_every_pair(|world| {
            world.pair();
            for member in 0..world.agents.len() {
                Side::BOTH.into_iter().for_each(|side| world.connect(member, side));
            }
        });
    }

    /// Restores every connection, and runs until all is quiet.
    pub fn heal(&mut self) {
        self.reconnect();
        for _ in 0..3 {
            self.settle();
            self.wait(Duration::from_secs(1));
        }
        self.settle();
    }

    pub fn collect(&mut self) {
        self.sites.values_mut().for_each(|site| site.collect(&self.seats));
    }
}

pub fn server_pair(id: PairId) -> ServerPair {
    let server = |side| Server { key: SecretKey::generate().public(), endpoint: format!("{side}{id}.example:1") };
    ServerPair { id, servers: Side::BOTH.map(server) }
}

fn enrol(member: usize) -> Enrolment {
    let (key, addresses) = (SecretKey::generate().public(), vec![address(member)]);
    let (macs, surelink_endpoints) = (Vec::new(), Vec::new());
    Enrolment { asn: asn(member), name: String::new(), key, addresses, macs, gateway: false, surelink_endpoints }
}

fn publish(roster: &Roster, previous: Option<&Directory>) -> Arc<Directory> {
    Arc::new(Directory::draft(roster.clone(), previous, SystemTime::now() + Duration::from_hours(24)).unwrap())
}
