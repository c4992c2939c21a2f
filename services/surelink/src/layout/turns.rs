//! Whose a path is, when several peers list one address. The directory allows that, and cannot tell who has it.
//!
//! Only the peer that is really there can authenticate, so the links take turns until one does.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use super::{Layout, Path};

/// Enough for several attempts to connect.
const TURN: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Turns(BTreeMap<Ends, Turn>);

/// Ours and the peer's.
pub type Ends = (SocketAddr, SocketAddr);

struct Turn {
    /// Names of links. The first has the path.
    queue: Vec<String>,
    ends_at: Instant,
}

impl Path {
    /// `None` for a relayed path, which no other can be taken for.
    pub fn ends(&self) -> Option<Ends> {
        self.relay.is_none().then_some((self.local, self.remote))
    }
}

impl Turns {
    /// Leaves each path to one link: a stock peer's, which the member itself has named, or else the one that has it.
    pub fn settle(&mut self, layout: &mut Layout, now: Instant) {
        let mut claimants = BTreeMap::<Ends, Vec<String>>::new();
        for link in &layout.links {
            for ends in link.paths.iter().filter_map(Path::ends) {
                let names = claimants.entry(ends).or_default();
                // Stock peers come last.
                if link.spec.is_none() {
                    names.clear();
                }
                names.push(link.name.clone());
            }
        }
        self.0.retain(|ends, _| claimants.contains_key(ends));
        for (ends, mut queue) in claimants {
            let turn = self.0.entry(ends).or_insert(Turn { queue: Vec::new(), ends_at: now });
            queue.sort_by_key(|name| turn.queue.iter().position(|known| known == name).unwrap_or(usize::MAX));
            if turn.queue.first() != queue.first() {
                turn.ends_at = now + TURN;
            }
            turn.queue = queue;
        }
        for link in &mut layout.links {
            let holder = |path: &Path| self.0.get(&path.ends()?)?.queue.first().filter(|name| **name != link.name);
            let lost = link.paths.iter().filter_map(|path| {
                Some(format!(
                    "{} is left out: {} lists {} too, and has it for now",
                    path.name,
                    holder(path)?,
                    path.remote
                ))
            });
            let lost: Vec<_> = lost.collect();
            link.paths.retain(|path| holder(path).is_none());
            if link.paths.is_empty() && link.obstacle.is_none() {
                link.obstacle = lost.first().cloned();
            }
            link.warnings.extend(lost);
        }
    }

    /// Ends the turns in which no peer has authenticated, and returns whether there was one.
    pub fn pass(&mut self, is_authenticated: impl Fn(Ends) -> bool, now: Instant) -> bool {
        let mut has_passed = false;
        for (&ends, turn) in self.0.iter_mut().filter(|(_, turn)| turn.queue.len() > 1) {
            if !is_authenticated(ends) {
                if now < turn.ends_at {
                    continue;
                }
                turn.queue.rotate_left(1);
                has_passed = true;
            }
            turn.ends_at = now + TURN;
        }
        has_passed
    }
}
