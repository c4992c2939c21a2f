//! The steps of the simulated exchange. Each connection keeps its order; between connections, any order can happen.

use ixward_directory::{PairId, Side};
use ixward_proto::routes::Plan;
use ixward_routes::server::Request;
use prost::Message;
use rand::RngExt;

use crate::{site::agent_at, world::World};

impl World {
    /// Takes steps in a fixed order until none is possible.
    pub fn settle(&mut self) {
        self.settle_while(|_| true);
    }

    /// The same, but asks after each step whether to go on.
    pub fn settle_while(&mut self, mut go_on: impl FnMut(&Self) -> bool) {
        let mut progressed = true;
        while std::mem::take(&mut progressed) {
            for (pair, kind) in self.possible_steps() {
                if self.step(pair, kind) {
                    progressed = true;
                    if !go_on(self) {
                        return;
                    }
                }
            }
        }
    }

    pub fn random_step(&mut self) {
        let steps = self.possible_steps();
        let (pair, kind) = steps[self.rng.random_range(0..steps.len())];
        self.step(pair, kind);
    }

    fn possible_steps(&self) -> Vec<(PairId, usize)> {
        self.sites.keys().flat_map(|pair| (0..self.agents.len() * 5 + 4).map(|kind| (*pair, kind))).collect()
    }

    fn step(&mut self, pair: PairId, kind: usize) -> bool {
        self.on(pair, |world| {
            let now = world.now;
            let progressed = match (kind / 5, kind % 5) {
                (member, 0) if member < world.agents.len() => world.poll(member),
                (member, side @ 1..=2) if member < world.agents.len() => world.carry_up(member, Side::BOTH[side - 1]),
                (member, side) if member < world.agents.len() => world.carry_down(member, Side::BOTH[side - 3]),
                (_, 0) => world.send_report(),
                (_, 1) => world.carry_report(),
                (_, 2) => world.run_plan([true; 2]),
                _ => world.site().servers.each_mut().map(|server| server.revalidate(now)).contains(&true),
            };
            world.collect();
            progressed
        })
    }

    pub fn poll(&mut self, member: usize) -> bool {
        self.agents[member].expire(self.now);
        let Some(requests) = self.agents[member].poll(self.focus, &mut self.rng) else { return false };
        for (stream, request) in self.site().streams[member].iter_mut().zip(requests) {
            stream.iter_mut().for_each(|stream| stream.up.push_back(request.clone()));
        }
        true
    }

    fn carry_up(&mut self, member: usize, side: Side) -> bool {
        let stream = self.site().streams[member][side.index()].as_mut();
        let Some(message) = stream.and_then(|stream| stream.up.pop_front()) else { return false };
        self.received[side.index()].push(("request", message.encode_to_vec()));
        let (seat, now) = (self.seats[member], self.now);
        let outcome = Request::check(message, seat.position(), &self.directory)
            .and_then(|request| self.site().servers[side.index()].receive(seat, request, now));
        if let Err(violation) = outcome {
            self.violations.push((member, violation));
            self.cut(member, side);
        }
        true
    }

    fn carry_down(&mut self, member: usize, side: Side) -> bool {
        let reads = self.agents[member].can_receive(self.focus, side) && !self.stalled.contains(&member);
        let stream = self.site().streams[member][side.index()].as_mut().filter(|_| reads);
        let Some(message) = stream.and_then(|stream| stream.down.pop_front()) else { return false };
        let outcome = self.agents[member].receive(self.focus, side, message, self.now);
        self.troubles.extend(outcome.err().map(|trouble| (member, trouble)));
        true
    }

    fn send_report(&mut self) -> bool {
        let site = self.site();
        let (Some(link), Some(report)) = (&mut site.link, site.servers[1].report()) else { return false };
        link.reports.push_back(report);
        true
    }

    fn carry_report(&mut self) -> bool {
        let Some(report) = self.site().link.as_mut().and_then(|link| link.reports.pop_front()) else { return false };
        self.received[0].push(("report", report.encode_to_vec()));
        let now = self.now;
        self.site().servers[0].accept_report(report, now).unwrap();
        true
    }

    /// Runs server A's next plan. A server that does not deliver it is about to lose the link.
    pub fn run_plan(&mut self, delivers: [bool; 2]) -> bool {
        let site = self.sites.get_mut(&self.focus).unwrap();
        let has_room = |seat| site.streams[agent_at(&self.seats, seat)][0].as_ref().is_some_and(|to| to.down.len() < 4);
        let (Some(link), Some(plan)) = (&mut site.link, site.servers[0].plan(has_room, self.now)) else { return false };
        let plan = if self.carries { plan } else { Plan { carried_bytes: 0, ..plan } };
        self.received[1].push(("plan", plan.encode_to_vec()));
        let computations = site.servers.each_mut().map(|server| server.execute(&plan).unwrap());
        let tap = &mut |party: usize, kind, bytes: &[u8]| self.received[party].push((kind, bytes.to_vec()));
        let outputs = link.circuit.run(computations, &mut self.rng, tap);
        // The link may be lost before a server has its output, or only before it has the other's halves.
        let has_output = delivers.map(|delivers| delivers || self.rng.random());
        let halves =
            [0, 1].map(|side| has_output[side].then(|| site.servers[side].deliver(&outputs[side].clone().into()))?);
        for side in (0..2).filter(|side| delivers[*side]) {
            if let Some(others) = halves[1 - side].clone() {
                self.received[side].push(("halves", others.encode_to_vec()));
                site.servers[side].carry(others).unwrap();
            }
        }
        self.outputs.extend(outputs.concat());
        self.collect();
        true
    }
}
