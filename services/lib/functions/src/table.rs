//! The bounded table of connections, found by either side's flow.
//!
//! Each direction of opening has a queue for each stage, in the order of last use. All in a queue have one timeout, so
//! the next to expire or to give way is always at a front.

use std::time::{Duration, Instant};

use hashbrown::HashTable;
use siphasher::sip::SipHasher13;

use crate::{
    Limits,
    connection::{Connection, Stage},
    flow::{Flow, Signal},
    layout::Direction,
};

/// The most connections that one call frees from each queue, so that packets do not wait long.
const EXPIRED_AT_ONCE: usize = 1024;
/// A connection moves to the back of its queue no more often than this.
const RESOLUTION: Duration = Duration::from_secs(1);

/// A connection's place. It is good until the table next adds or removes one.
pub type Id = u32;

pub struct Table {
    hasher: SipHasher13,
    slots: Vec<Slot>,
    free: Vec<Id>,
    /// By the direction of the packets that are looked up.
    indexes: [HashTable<Id>; 2],
    /// By the direction of opening, as are the queues.
    limits: [u32; 2],
    queues: [[Queue; Stage::ALL.len()]; 2],
    evicted: u64,
}

struct Slot {
    connection: Connection,
    stage: Stage,
    used: Instant,
    earlier: Option<Id>,
    later: Option<Id>,
}

#[derive(Default)]
struct Queue {
    front: Option<Id>,
    back: Option<Id>,
    length: u32,
}

impl Slot {
    fn key(&self, direction: Direction) -> &Flow {
        match direction {
            Direction::Inbound => &self.connection.outside,
            Direction::Outbound => &self.connection.inside,
        }
    }

    fn has_expired(&self, now: Instant) -> bool {
        now.duration_since(self.used) > self.stage.timeout() + RESOLUTION
    }
}

impl Table {
    pub fn new(limits: Limits, hasher: SipHasher13) -> Self {
        let limits = [limits.inbound_connections, limits.outbound_connections];
        // Growing would stall the packets.
        let capacity = limits[0] as usize + limits[1] as usize;
        Self {
            hasher,
            slots: Vec::with_capacity(capacity),
            free: Vec::new(),
            indexes: [(); 2].map(|()| HashTable::with_capacity(2 * capacity)),
            limits,
            queues: Default::default(),
            evicted: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.indexes[0].len()
    }

    pub fn evicted(&self) -> u64 {
        self.evicted
    }

    pub fn get(&self, id: Id) -> &Connection {
        &self.slots[id as usize].connection
    }

    /// The connection of a packet that arrives in this direction.
    pub fn find(&mut self, direction: Direction, flow: &Flow, now: Instant) -> Option<Id> {
        let is_it = |&id: &Id| self.slots[id as usize].key(direction) == flow;
        let id = *self.indexes[direction as usize].find(flow.hash(&self.hasher), is_it)?;
        if self.slots[id as usize].has_expired(now) {
            self.remove(id);
            return None;
        }
        Some(id)
    }

    /// Adds a connection whose flows are both free, if there is room or one of its own direction gives way.
    pub fn insert(&mut self, mut connection: Connection, first: Signal, now: Instant) -> bool {
        if !self.make_room(connection.opened, now) {
            return false;
        }
        connection.observe(connection.opened, first);
        let slot = Slot { connection, stage: connection.stage(), used: now, earlier: None, later: None };
        let id = self.free.pop().unwrap_or(self.slots.len() as Id);
        match self.slots.get_mut(id as usize) {
            Some(free) => *free = slot,
            None => self.slots.push(slot),
        }
        for direction in [Direction::Inbound, Direction::Outbound] {
            let hash = |&id: &Id| self.slots[id as usize].key(direction).hash(&self.hasher);
            self.indexes[direction as usize].insert_unique(hash(&id), id, hash);
        }
        self.enqueue(id);
        true
    }

    /// Takes a packet of the connection that is forwarded.
    pub fn observe(&mut self, id: Id, direction: Direction, signal: Signal, now: Instant) {
        let slot = &mut self.slots[id as usize];
        if !slot.connection.observe(direction, signal) {
            return;
        }
        let (mut stage, opened) = (slot.connection.stage(), slot.connection.opened as usize);
        // Two forged datagrams can pass for a conversation, so those may hold only half of the room for good.
        let is_crowded = self.queues[opened][Stage::Datagrams as usize].length >= self.limits[opened].div_ceil(2);
        if stage == Stage::Datagrams && slot.stage != stage && opened == Direction::Inbound as usize && is_crowded {
            stage = Stage::Unconfirmed;
        }
        if stage != slot.stage || now.duration_since(slot.used) >= RESOLUTION {
            self.dequeue(id);
            let slot = &mut self.slots[id as usize];
            (slot.stage, slot.used) = (stage, now);
            self.enqueue(id);
        }
    }

    pub fn remove(&mut self, id: Id) {
        self.dequeue(id);
        for direction in [Direction::Inbound, Direction::Outbound] {
            let hash = self.slots[id as usize].key(direction).hash(&self.hasher);
            let entry = self.indexes[direction as usize].find_entry(hash, |&other| other == id);
            entry.expect("a connection is in both indexes").remove();
        }
        self.free.push(id);
    }

    pub fn expire(&mut self, now: Instant) {
        for opened in [Direction::Inbound, Direction::Outbound] {
            for stage in Stage::ALL {
                for _ in 0..EXPIRED_AT_ONCE {
                    let Some(id) = self.expired(opened, stage, now) else { break };
                    self.remove(id);
                }
            }
        }
    }

    fn expired(&self, opened: Direction, stage: Stage, now: Instant) -> Option<Id> {
        self.queues[opened as usize][stage as usize].front.filter(|&id| self.slots[id as usize].has_expired(now))
    }

    fn make_room(&mut self, opened: Direction, now: Instant) -> bool {
        let queues = &self.queues[opened as usize];
        if queues.iter().map(|queue| queue.length).sum::<u32>() < self.limits[opened as usize] {
            return true;
        }
        let expired = Stage::ALL.into_iter().find_map(|stage| self.expired(opened, stage, now));
        // Outsiders can hold streams for hours at no cost, so a quarter of the room is kept for new connections.
        let is_squeezed = queues[Stage::Unconfirmed as usize].length < self.limits[opened as usize].div_ceil(4);
        let order = [Some(Stage::Closed), is_squeezed.then_some(Stage::Stream), Some(Stage::Unconfirmed)];
        let mut weak = order.into_iter().flatten();
        let Some(id) = expired.or_else(|| weak.find_map(|stage| queues[stage as usize].front)) else { return false };
        self.evicted += u64::from(expired.is_none());
        self.remove(id);
        true
    }

    fn enqueue(&mut self, id: Id) {
        let slot = &mut self.slots[id as usize];
        let queue = &mut self.queues[slot.connection.opened as usize][slot.stage as usize];
        (slot.earlier, slot.later) = (queue.back, None);
        match queue.back.replace(id) {
            Some(earlier) => self.slots[earlier as usize].later = Some(id),
            None => queue.front = Some(id),
        }
        queue.length += 1;
    }

    fn dequeue(&mut self, id: Id) {
        let Slot { connection: Connection { opened, .. }, stage, earlier, later, .. } = self.slots[id as usize];
        let queue = &mut self.queues[opened as usize][stage as usize];
        match earlier {
            Some(earlier) => self.slots[earlier as usize].later = later,
            None => queue.front = later,
        }
        match later {
            Some(later) => self.slots[later as usize].earlier = earlier,
            None => queue.back = earlier,
        }
        queue.length -= 1;
    }
}
