//! The simulated exchange. Each connection keeps its order; between connections, any order can happen.

use std::{
    collections::VecDeque,
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use ixward_directory::{Directory, Enrolment, Roster, SecretKey, Server, Side};
use ixward_proto::routes::{ExchangeRequest, ExchangeResponse, Report};
use ixward_routes::{
    DEFAULT_STALE_TIME,
    agent::{Agent, Trouble},
    server::{Request, RouteServer, Timers, Violation},
};
use prost::Message;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::circuit::Circuit;

pub const ROUTE_SERVER_ASN: u32 = 64496;
pub const RESTART_GRACE: Duration = Duration::from_secs(60);
const TIMERS: Timers = Timers { stale_time: DEFAULT_STALE_TIME, restart_grace: RESTART_GRACE };

/// Every third member has a 32-bit ASN.
pub fn asn(member: usize) -> u32 {
    if member % 3 == 2 { 4_200_000_000 + member as u32 } else { 64512 + member as u32 }
}

pub fn address(member: usize) -> IpAddr {
    [198, 18, (member >> 8) as u8, member as u8].into()
}

#[derive(Default)]
pub struct Stream {
    pub up: VecDeque<ExchangeRequest>,
    pub down: VecDeque<ExchangeResponse>,
}

struct Link {
    circuit: Circuit,
    reports: VecDeque<Report>,
}

pub struct World {
    pub rng: StdRng,
    pub now: Instant,
    pub directory: Arc<Directory>,
    pub agents: Vec<Agent>,
    pub servers: [RouteServer; 2],
    pub streams: Vec<[Option<Stream>; 2]>,
    /// Members that do not read.
    pub stalled: Vec<usize>,
    /// Every message that each server has received, and what kind it was.
    pub received: [Vec<(&'static str, Vec<u8>)>; 2],
    pub violations: Vec<(usize, Violation)>,
    pub troubles: Vec<(usize, Trouble)>,
    roster: Roster,
    link: Option<Link>,
}

impl World {
    /// An exchange with every member in session.
    pub fn new(members: usize, seed: u64) -> Self {
        let server = |endpoint: &str| Server { key: SecretKey::generate().public(), endpoint: endpoint.into() };
        let servers = [server("a.example:1"), server("b.example:1")];
        let roster = Roster {
            route_server_asn: ROUTE_SERVER_ASN,
            pairs: vec![ixward_directory::ServerPair { id: 0, servers }],
            members: (0..members).map(enrol).collect(),
            ..Roster::default()
        };
        let directory = publish(&roster, None);
        let mut world = Self {
            rng: StdRng::seed_from_u64(seed),
            now: Instant::now(),
            agents: (0..members).map(|member| agent(member, &directory)).collect(),
            directory,
            servers: Side::BOTH.map(|side| RouteServer::new(side, TIMERS)),
            streams: (0..members).map(|_| [None, None]).collect(),
            stalled: Vec::new(),
            received: Default::default(),
            violations: Vec::new(),
            troubles: Vec::new(),
            roster,
            link: None,
        };
        world.heal();
        world
    }

    /// Publishes a directory with one more member. The other agents keep theirs until [`World::update_directory`].
    pub fn add_member(&mut self) -> usize {
        let member = self.agents.len();
        self.roster.members.push(enrol(member));
        self.directory = publish(&self.roster, Some(&self.directory));
        self.agents.push(agent(member, &self.directory));
        self.streams.push([None, None]);
        member
    }

    pub fn remove_last_member(&mut self) {
        let member = self.agents.len() - 1;
        self.roster.members.pop();
        self.directory = publish(&self.roster, Some(&self.directory));
        (0..member).for_each(|other| self.update_directory(other));
    }

    pub fn update_directory(&mut self, member: usize) {
        if self.agents[member].directory().version() != self.directory.version() {
            self.agents[member].set_directory(self.directory.clone(), self.now);
        }
    }

    pub fn connect(&mut self, member: usize, side: Side) {
        if self.streams[member][side.index()].is_none() {
            self.streams[member][side.index()] = Some(Stream::default());
            self.servers[side.index()].connect(member as u32, self.now);
            self.collect();
        }
    }

    /// Whatever was on its way is lost.
    pub fn cut(&mut self, member: usize, side: Side) {
        if self.streams[member][side.index()].take().is_some() {
            self.servers[side.index()].disconnect(member as u32, self.now);
            self.agents[member].disconnect(side, self.now);
        }
    }

    pub fn pair(&mut self) {
        if self.link.is_none() {
            let tap = &mut |party: usize, kind, bytes: &[u8]| self.received[party].push((kind, bytes.to_vec()));
            self.link = Some(Link { circuit: Circuit::new(&mut self.rng, tap), reports: VecDeque::new() });
            let epoch: [u8; 16] = self.rng.random();
            self.servers.iter_mut().for_each(|server| server.pair(&epoch, self.now));
            self.collect();
        }
    }

    pub fn unpair(&mut self) {
        if self.link.take().is_some() {
            self.servers.iter_mut().for_each(|server| server.unpair(self.now));
            self.collect();
        }
    }

    /// The server comes back empty, with nobody connected.
    pub fn crash_server(&mut self, side: Side) {
        (0..self.agents.len()).for_each(|member| self.cut(member, side));
        self.unpair();
        self.servers[side.index()] = RouteServer::new(side, TIMERS);
    }

    /// The agent comes back with no routes, and not connected.
    pub fn crash_agent(&mut self, member: usize) {
        Side::BOTH.into_iter().for_each(|side| self.cut(member, side));
        self.agents[member] = agent(member, &self.directory);
    }

    pub fn wait(&mut self, time: Duration) {
        self.now += time;
        self.agents.iter_mut().for_each(|agent| agent.expire(self.now));
        self.servers.iter_mut().for_each(|server| server.tick(&self.directory, self.now));
        self.collect();
    }

    /// Restores every connection, and runs until all is quiet.
    pub fn heal(&mut self) {
        self.pair();
        for member in 0..self.agents.len() {
            self.update_directory(member);
            Side::BOTH.into_iter().for_each(|side| self.connect(member, side));
        }
        for _ in 0..3 {
            self.settle();
            self.wait(Duration::from_secs(1));
        }
        self.settle();
    }

    /// Takes steps in a fixed order until none is possible.
    pub fn settle(&mut self) {
        while (0..self.step_kinds()).filter(|kind| self.step(*kind)).count() > 0 {}
    }

    pub fn random_step(&mut self) {
        let kinds = self.step_kinds();
        let kind = self.rng.random_range(0..kinds);
        self.step(kind);
    }

    fn step_kinds(&self) -> usize {
        self.agents.len() * 5 + 3
    }

    fn step(&mut self, kind: usize) -> bool {
        let progressed = match (kind / 5, kind % 5) {
            (member, 0) if member < self.agents.len() => self.poll(member),
            (member, side @ 1..=2) if member < self.agents.len() => self.carry_up(member, Side::BOTH[side - 1]),
            (member, side) if member < self.agents.len() => self.carry_down(member, Side::BOTH[side - 3]),
            (_, 0) => self
                .link
                .as_mut()
                .is_some_and(|link| self.servers[1].report().map(|report| link.reports.push_back(report)).is_some()),
            (_, 1) => self.carry_report(),
            _ => self.run_plan([true; 2]),
        };
        self.collect();
        progressed
    }

    pub fn poll(&mut self, member: usize) -> bool {
        let Some(requests) = self.agents[member].poll(&mut self.rng) else { return false };
        for (stream, request) in self.streams[member].iter_mut().zip(requests) {
            stream.iter_mut().for_each(|stream| stream.up.push_back(request.clone()));
        }
        true
    }

    pub fn stream(&mut self, member: usize, side: Side) -> &mut Stream {
        self.streams[member][side.index()].as_mut().unwrap()
    }

    fn carry_up(&mut self, member: usize, side: Side) -> bool {
        let stream = self.streams[member][side.index()].as_mut();
        let Some(message) = stream.and_then(|stream| stream.up.pop_front()) else { return false };
        self.received[side.index()].push(("request", message.encode_to_vec()));
        let outcome = Request::check(message, member as u32, &self.directory)
            .and_then(|request| self.servers[side.index()].receive(member as u32, request, self.now));
        if let Err(violation) = outcome {
            self.violations.push((member, violation));
            self.cut(member, side);
        }
        true
    }

    fn carry_down(&mut self, member: usize, side: Side) -> bool {
        let reads = self.agents[member].can_receive(side) && !self.stalled.contains(&member);
        let stream = self.streams[member][side.index()].as_mut().filter(|_| reads);
        let Some(message) = stream.and_then(|stream| stream.down.pop_front()) else { return false };
        self.troubles.extend(self.agents[member].receive(side, message, self.now).err().map(|error| (member, error)));
        true
    }

    fn carry_report(&mut self) -> bool {
        let Some(report) = self.link.as_mut().and_then(|link| link.reports.pop_front()) else { return false };
        self.received[0].push(("report", report.encode_to_vec()));
        self.servers[0].accept_report(report, self.now).unwrap();
        true
    }

    /// Runs server A's next plan. A server that does not deliver it is about to lose the link.
    pub fn run_plan(&mut self, delivers: [bool; 2]) -> bool {
        let has_room = |member: u32| self.streams[member as usize][0].as_ref().is_some_and(|to| to.down.len() < 4);
        let (Some(link), Some(plan)) = (&mut self.link, self.servers[0].plan(has_room, self.now)) else { return false };
        self.received[1].push(("plan", plan.encode_to_vec()));
        let computations = self.servers.each_mut().map(|server| server.execute(&plan).unwrap());
        let tap = &mut |party: usize, kind, bytes: &[u8]| self.received[party].push((kind, bytes.to_vec()));
        let outputs = link.circuit.run(computations, &mut self.rng, tap);
        (0..2).filter(|side| delivers[*side]).for_each(|side| self.servers[side].deliver(&outputs[side]));
        self.collect();
        true
    }

    fn collect(&mut self) {
        for (side, server) in self.servers.iter_mut().enumerate() {
            for (member, message) in server.take_messages() {
                self.streams[member as usize][side].iter_mut().for_each(|to| to.down.push_back(message.clone()));
            }
        }
    }
}

fn enrol(member: usize) -> Enrolment {
    let key = SecretKey::generate().public();
    Enrolment { asn: asn(member), name: String::new(), key, addresses: vec![address(member)], macs: Vec::new(), gateway: false }
}

fn publish(roster: &Roster, previous: Option<&Directory>) -> Arc<Directory> {
    Arc::new(Directory::draft(roster.clone(), previous, SystemTime::now() + Duration::from_hours(24)).unwrap())
}

fn agent(member: usize, directory: &Arc<Directory>) -> Agent {
    Agent::new(member as u32, directory.clone(), DEFAULT_STALE_TIME)
}
