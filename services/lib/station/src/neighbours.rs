//! The MACs of next hops, and the packets that wait for one.

use std::collections::{HashMap, VecDeque, hash_map::Entry};
use std::time::{Duration, Instant};

use crate::{Hop, Mac};

const MAX_NEIGHBOURS: usize = 16_384;
/// So a scan of a subnet neither fills the table nor floods the link with questions (RFC 6583).
const MAX_UNRESOLVED: usize = 1024;
/// After this long with no answer, a neighbour gives its place to a new one.
const GRACE: Duration = Duration::from_millis(250);
/// Packets that may wait for any one neighbour, whatever waits for the others.
const OWN_WAITING: usize = 8;
/// Packets that may wait in all, before each neighbour is held to its own.
const SHARED_WAITING: usize = 4096;
/// These three are the defaults of RFC 4861, section 10.
const REACHABLE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(1);
const QUESTIONS: u8 = 3;
const IDLE: Duration = Duration::from_secs(600);

struct Neighbour {
    mac: Option<Mac>,
    /// Questions since its last answer.
    asked: u8,
    next_question: Instant,
    used: Instant,
    waiting: Vec<Vec<u8>>,
}

/// What became of a packet for a neighbour with no known MAC.
pub enum Held {
    /// It waits, and the neighbour must be asked.
    First,
    Waiting,
    Refused,
}

#[derive(Default)]
pub struct Neighbours {
    table: HashMap<Hop, Neighbour>,
    /// The last that was found. Packets come in trains.
    recent: Option<(Hop, Mac)>,
    unresolved: usize,
    /// Each unresolved neighbour and when it came, the oldest first. Some have answered since.
    arrivals: VecDeque<(Hop, Instant)>,
    waiting: usize,
    /// Packets that went with a displaced neighbour, and are yet to be reported.
    displaced: usize,
}

impl Neighbours {
    #[inline]
    pub fn find(&mut self, hop: Hop, now: Instant) -> Option<Mac> {
        if self.recent.is_none_or(|(recent, _)| recent != hop) {
            let neighbour = self.table.get_mut(&hop)?;
            neighbour.used = now;
            self.recent = Some((hop, neighbour.mac?));
        }
        self.recent.map(|(_, mac)| mac)
    }

    /// Keeps a packet for a neighbour that was not found.
    pub fn hold(&mut self, hop: Hop, parts: &[&[u8]], now: Instant) -> Held {
        let is_new = !self.table.contains_key(&hop);
        if is_new && (self.unresolved >= MAX_UNRESOLVED || self.table.len() == MAX_NEIGHBOURS) && !self.displace(now) {
            return Held::Refused;
        }
        let room = if self.waiting < SHARED_WAITING { SHARED_WAITING } else { OWN_WAITING };
        let waiting = &mut self.add(hop, now).waiting;
        if waiting.len() >= room {
            return Held::Refused;
        }
        waiting.push(parts.concat());
        self.waiting += 1;
        if is_new { Held::First } else { Held::Waiting }
    }

    /// Forgets the neighbour that has gone longest without answering, if it has had its time.
    fn displace(&mut self, now: Instant) -> bool {
        while let Some((hop, _)) = self.arrivals.pop_front_if(|(_, came)| *came + GRACE <= now) {
            if let Entry::Occupied(silent) = self.table.entry(hop)
                && silent.get().mac.is_none()
            {
                let lost = silent.remove().waiting.len();
                self.unresolved -= 1;
                self.waiting -= lost;
                self.displaced += lost;
                return true;
            }
        }
        false
    }

    /// Makes a place for one that asked for us, as it will soon be sent to. Those get only half of the table.
    pub fn expect(&mut self, hop: Hop, now: Instant) {
        if self.table.len() < MAX_NEIGHBOURS / 2 {
            self.add(hop, now);
        }
    }

    fn add(&mut self, hop: Hop, now: Instant) -> &mut Neighbour {
        self.table.entry(hop).or_insert_with(|| {
            self.unresolved += 1;
            self.arrivals.push_back((hop, now));
            Neighbour { mac: None, asked: 1, next_question: now + RETRY, used: now, waiting: Vec::new() }
        })
    }

    /// Notes that a neighbour of the table is there, and gives its MAC and the packets that waited for it.
    pub fn learn(&mut self, hop: Hop, mac: Option<Mac>, now: Instant) -> Option<(Mac, Vec<Vec<u8>>)> {
        let neighbour = self.table.get_mut(&hop)?;
        let mac = mac.or(neighbour.mac)?;
        self.unresolved -= usize::from(neighbour.mac.replace(mac).is_none());
        (neighbour.asked, neighbour.next_question, self.recent) = (0, now + REACHABLE, None);
        self.waiting -= neighbour.waiting.len();
        Some((mac, std::mem::take(&mut neighbour.waiting)))
    }

    /// Asks again where that is due, forgets the silent and the idle, and counts the packets that go with them.
    ///
    /// A known MAC stays in use meanwhile. The first question goes to it alone, which spares the link a broadcast.
    /// While there is room, an idle neighbour is kept unasked, so that it need not compete with a scan for a place.
    pub fn maintain(&mut self, now: Instant, mut ask: impl FnMut(Hop, Option<Mac>)) -> usize {
        let (before, has_room) = (self.waiting, self.table.len() <= MAX_NEIGHBOURS / 4);
        self.recent = None;
        self.table.retain(|&hop, neighbour| {
            let is_idle = now > neighbour.used + IDLE;
            if now < neighbour.next_question || is_idle && has_room && neighbour.asked == 0 {
                return true;
            }
            if neighbour.asked == QUESTIONS || is_idle {
                self.unresolved -= usize::from(neighbour.mac.is_none());
                self.waiting -= neighbour.waiting.len();
                return false;
            }
            ask(hop, neighbour.mac.filter(|_| neighbour.asked == 0));
            (neighbour.asked, neighbour.next_question) = (neighbour.asked + 1, now + RETRY);
            true
        });
        self.arrivals.retain(|(hop, _)| self.table.get(hop).is_some_and(|neighbour| neighbour.mac.is_none()));
        before - self.waiting + std::mem::take(&mut self.displaced)
    }
}
