//! Where first fragments went, for the later ones, which have no ports to tell their connection by.

use std::{
    collections::HashMap,
    mem,
    time::{Duration, Instant},
};

use ixward_packet::Family;

use crate::layout::Layout;

/// Each kind of datagram is remembered for at least this many more of its kind.
const GENERATION: usize = 4096;
const LIFETIME: Duration = Duration::from_secs(5);
/// Enough for the longest datagram at an MTU of 576. It keeps one first fragment from clearing the way for a flood.
const MAX_LATER_FRAGMENTS: u8 = 128;

/// What was done with a first fragment.
#[derive(Clone, Copy)]
pub struct Route {
    pub local: u128,
    pub vlan: Option<u16>,
}

/// The kinds are kept apart, so that a flood of new datagrams pushes out no others.
#[derive(Default)]
pub struct Fragments {
    pub new: Recent,
    pub established: Recent,
    pub outbound: Recent,
}

/// The younger generation, and the older.
#[derive(Default)]
pub struct Recent([HashMap<Datagram, Trail>; 2]);

#[derive(PartialEq, Eq, Hash)]
struct Datagram {
    ends: (u128, u128),
    id: u32,
    /// It tells datagrams apart in IPv4 only (RFC 791, section 3.2; RFC 8200, section 4.5).
    protocol: Option<u8>,
}

struct Trail {
    route: Route,
    seen: Instant,
    left: u8,
}

impl Datagram {
    fn of(layout: &Layout) -> Self {
        let protocol = (layout.family == Family::V4).then_some(layout.protocol);
        Self { ends: (layout.remote, layout.local), id: layout.fragment_id, protocol }
    }
}

impl Recent {
    pub fn remember(&mut self, first: &Layout, route: Route, now: Instant) {
        let [younger, older] = &mut self.0;
        if younger.len() == GENERATION {
            mem::swap(younger, older);
            younger.clear();
        }
        younger.insert(Datagram::of(first), Trail { route, seen: now, left: MAX_LATER_FRAGMENTS });
    }

    pub fn follow(&mut self, later: &Layout, now: Instant) -> Option<Route> {
        let datagram = Datagram::of(later);
        let trail = self.0.iter_mut().find_map(|generation| generation.get_mut(&datagram))?;
        trail.left = trail.left.checked_sub(1)?;
        (now.duration_since(trail.seen) <= LIFETIME).then_some(trail.route)
    }
}
