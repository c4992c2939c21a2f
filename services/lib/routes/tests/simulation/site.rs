//! One simulated pair of servers, with the agents' streams to it.

use std::collections::VecDeque;

use ixward_directory::Side;
use ixward_proto::routes::{ExchangeRequest, ExchangeResponse, Report};
use ixward_routes::{
    DEFAULT_STALE_TIME,
    server::{Gate, RouteServer, Seat, Timers},
};

use crate::{circuit::Circuit, world::RESTART_GRACE};

#[derive(Default)]
pub struct Stream {
    pub up: VecDeque<ExchangeRequest>,
    pub down: VecDeque<ExchangeResponse>,
}

pub struct Link {
    pub circuit: Circuit,
    pub reports: VecDeque<Report>,
}

pub struct Site {
    pub servers: [RouteServer; 2],
    /// By agent.
    pub streams: Vec<[Option<Stream>; 2]>,
    pub link: Option<Link>,
}

pub fn server(side: Side, gate: Gate) -> RouteServer {
    RouteServer::new(side, Timers { stale_time: DEFAULT_STALE_TIME, restart_grace: RESTART_GRACE }, gate)
}

impl Site {
    pub fn new(gate: &Gate, agents: usize) -> Self {
        let streams = (0..agents).map(|_| [None, None]).collect();
        Self { servers: Side::BOTH.map(|side| server(side, gate.clone())), streams, link: None }
    }

    /// Puts what the servers have to say on the streams.
    pub fn collect(&mut self, seats: &[Seat]) {
        for (side, server) in self.servers.iter_mut().enumerate() {
            for (seat, message) in server.take_messages() {
                let agent = agent_at(seats, seat);
                self.streams[agent][side].iter_mut().for_each(|to| to.down.push_back(message.clone()));
            }
        }
    }
}

/// First agents come in the order of their positions.
pub fn agent_at(seats: &[Seat], seat: Seat) -> usize {
    if seat.instance() == 0 { seat.position() as usize } else { seats.iter().rposition(|own| *own == seat).unwrap() }
}
