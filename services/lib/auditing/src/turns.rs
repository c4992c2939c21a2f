//! Which rosters a neighbour audits, when it sends to more than it has room for.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    time::Duration,
};

use ipnet::IpNet;
use ixward_directory::Position;

/// One port's roster for one prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub asn: u32,
    pub victim: Position,
    pub prefix: IpNet,
}

#[derive(Clone, Copy, Default)]
struct Past {
    sent: Option<Duration>,
    audited: Option<Duration>,
    turn_ends: Option<Duration>,
}

/// Gives each AS one audit before any gets a second. What does not fit takes turns.
pub struct Turns {
    room: usize,
    length: Duration,
    rosters: HashMap<Candidate, Past>,
    served: HashMap<u32, Duration>,
}

impl Turns {
    /// An audit keeps its place for `length`, and ends when nothing has been sent for as long.
    pub fn new(room: usize, length: Duration) -> Self {
        Self { room, length, rosters: HashMap::new(), served: HashMap::new() }
    }

    /// Takes every roster with the packets sent to it since the last call. It chooses at most one for each prefix.
    pub fn choose(&mut self, offered: &[(Candidate, u64)], now: Duration) -> HashSet<Candidate> {
        let (before, mut by_as) = (std::mem::take(&mut self.rosters), HashMap::<_, Vec<_>>::new());
        for &(candidate, packets) in offered {
            let mut past = before.get(&candidate).copied().unwrap_or_default();
            past.sent = if packets > 0 { Some(now) } else { past.sent };
            self.rosters.insert(candidate, past);
            if past.sent.is_some_and(|sent| now < sent + self.length) {
                let must_queue = past.turn_ends.is_none_or(|end| end <= now);
                by_as.entry(candidate.asn).or_default().push(((must_queue, past.audited, Reverse(packets)), candidate));
            }
        }
        let mut queue = Vec::new();
        for (asn, mut candidates) in by_as {
            candidates.sort_by_key(|(order, _)| *order);
            let served = self.served.get(&asn).copied();
            let ranked = candidates.into_iter().take(self.room).enumerate();
            queue.extend(ranked.map(|(rank, (order, candidate))| ((rank, order.0, served, order), candidate)));
        }
        queue.sort_by_key(|(order, _)| *order);
        let mut prefixes = HashSet::new();
        let distinct = queue.into_iter().map(|(_, candidate)| candidate).filter(|it| prefixes.insert(it.prefix));
        let chosen: HashSet<_> = distinct.take(self.room).collect();
        for (candidate, past) in &mut self.rosters {
            if chosen.contains(candidate) {
                past.audited = Some(now);
                past.turn_ends.get_or_insert(now + self.length);
                self.served.insert(candidate.asn, now);
            } else {
                past.turn_ends = None;
            }
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    const TURN: u64 = 10;

    fn rosters(asn: u32, count: u32, packets: u64) -> Vec<(Candidate, u64)> {
        let prefix = |index| IpNet::new_assert(Ipv4Addr::from_bits(asn << 24 | index << 8).into(), 24);
        (0..count).map(|index| (Candidate { asn, victim: asn, prefix: prefix(index) }, packets)).collect()
    }

    /// What is chosen in each of so many seconds.
    fn run(room: usize, offered: &[(Candidate, u64)], seconds: u64) -> Vec<HashSet<Candidate>> {
        let mut turns = Turns::new(room, Duration::from_secs(TURN));
        (0..seconds).map(|second| turns.choose(offered, Duration::from_secs(second))).collect()
    }

    #[test]
    fn thousands_of_rosters_from_one_victim_take_no_place_of_another() {
        let (small, idle) = (rosters(2, 3, 1), rosters(3, 5, 0));
        let chosen = run(8, &[rosters(1, 4096, 1000), small.clone(), idle].concat(), 4 * TURN);
        for chosen in &chosen {
            assert!(chosen.len() == 8 && small.iter().all(|(candidate, _)| chosen.contains(candidate)));
            assert!(chosen.iter().all(|candidate| candidate.asn != 3));
        }
        assert!(chosen.chunks(TURN as usize).all(|turn| turn.iter().all(|chosen| *chosen == turn[0])));
        assert_eq!(chosen.iter().flatten().collect::<HashSet<_>>().len(), 3 + 4 * 5);
    }

    #[test]
    fn more_victims_than_places_get_equal_time() {
        let chosen = run(1, &[rosters(1, 1000, 1000), rosters(2, 1, 1), rosters(3, 1, 1)].concat(), 9 * TURN);
        let seconds = |asn| chosen.iter().flatten().filter(|candidate| candidate.asn == asn).count() as u64;
        assert_eq!([1, 2, 3].map(seconds), [3 * TURN; 3]);
    }

    #[test]
    fn an_audit_outlasts_a_pause_in_its_traffic_but_not_its_roster() {
        let mut turns = Turns::new(1, Duration::from_secs(TURN));
        let mut count = |offered: Vec<_>, second| turns.choose(&offered, Duration::from_secs(second)).len();
        let steps = [(1, 5, 0), (1, 0, TURN - 1), (1, 0, TURN), (1, 1, TURN + 1), (0, 0, TURN + 2)];
        assert_eq!(steps.map(|(listed, packets, at)| count(rosters(1, listed, packets), at)), [1, 1, 0, 1, 0]);
    }
}
