//! Choices make load, and load makes choices. The circuit is replaced by its reference.

use std::{
    collections::VecDeque,
    net::{IpAddr, Ipv4Addr},
    ops::Range,
    time::Instant,
};

use ixward_directory::Position;
use ixward_proto::routes::PortLoad;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::index};

use super::{reference, world::PERIOD};
use crate::{
    agent::chooser::Chooser,
    ballot::Ranking,
    load::{Loads, Thresholds},
};

const HOUR: usize = 120;
const DAY: usize = 24 * HOUR;
const SEEDS: Range<u64> = 0..16;
/// The feed reports the mean of this many epochs, as `rate(..[2m])` does, with up to this much noise.
const WINDOW: usize = 4;
const NOISE: f64 = 0.01;

/// One member's traffic to one set of tied ports, as a fraction of a port.
struct Flow {
    size: f64,
    ranking: Ranking,
    chooser: Chooser,
}

struct Exchange {
    /// The traffic on each port that cannot move.
    fixed: Vec<f64>,
    flows: Vec<Flow>,
    /// Whether members follow every answer at once, for comparison.
    undamped: bool,
    loads: Loads,
    history: VecDeque<Vec<f64>>,
    now: Instant,
    rng: StdRng,
}

impl Exchange {
    fn new(seed: u64, fixed: &[f64]) -> Self {
        Self {
            fixed: fixed.to_vec(),
            flows: Vec::new(),
            undamped: false,
            loads: Loads::new(Thresholds::default(), 10 * PERIOD),
            history: VecDeque::new(),
            now: Instant::now(),
            rng: StdRng::seed_from_u64(seed),
        }
    }

    /// The flows start on the first port, as BGP's tie-break puts them.
    fn with_flows(mut self, count: usize, size: f64, tied: &[Position]) -> Self {
        let ranking = Ranking { tied: tied.to_vec(), current: tied[0] };
        self.flows.extend((0..count).map(|_| Flow { size, ranking: ranking.clone(), chooser: Chooser::default() }));
        self
    }

    fn utilisation(&self) -> Vec<f64> {
        let mut ports = self.fixed.clone();
        self.flows.iter().for_each(|flow| ports[flow.ranking.current as usize] += flow.size);
        ports
    }

    fn fullest(&self) -> f64 {
        self.utilisation().into_iter().fold(0.0, f64::max)
    }

    fn measure(&mut self) {
        self.history.push_front(self.utilisation());
        self.history.truncate(WINDOW);
        let report = (0..self.fixed.len()).map(|port| {
            let mean = self.history.iter().map(|ports| ports[port]).sum::<f64>() / self.history.len() as f64;
            let utilisation = (mean + self.rng.random_range(-NOISE..NOISE)).clamp(0.0, 2.0);
            PortLoad { address: Ipv4Addr::from(port as u32).to_string(), utilisation }
        });
        let port_at = |address| if let IpAddr::V4(address) = address { Some(address.into()) } else { None };
        assert_eq!(self.loads.report(&report.collect::<Vec<_>>(), port_at, self.now), []);
    }

    /// Gives the number of moves.
    fn run(&mut self, epochs: usize) -> usize {
        let mut moves = 0;
        for _ in 0..epochs {
            self.now += PERIOD;
            self.measure();
            let classes = self.loads.classes(self.fixed.len() as u32, self.now);
            for Flow { ranking, chooser, .. } in &mut self.flows {
                let winner = reference(ranking, ranking.tied.iter().copied(), &classes).unwrap();
                chooser.advise(ranking.clone(), winner, PERIOD, self.now, &mut self.rng);
                let next = if self.undamped { winner } else { chooser.update(ranking).current };
                moves += usize::from(std::mem::replace(&mut ranking.current, next) != next);
            }
        }
        moves
    }
}

fn crowd(seed: u64) -> Exchange {
    Exchange::new(seed, &[0.1, 0.1]).with_flows(200, 0.006, &[0, 1])
}

#[test]
fn undamped_a_crowd_swings_between_two_ports_for_ever() {
    let mut exchange = Exchange { undamped: true, ..crowd(0) };
    exchange.run(HOUR);
    assert!(exchange.run(HOUR) > 20 * 200);
    assert!(exchange.fullest() > 1.2);
}

#[test]
fn a_crowd_leaves_a_full_port_without_filling_the_other_and_then_stays() {
    for seed in SEEDS {
        let (mut exchange, mut moves) = (crowd(seed), 0);
        for epoch in 0..HOUR {
            moves += exchange.run(1);
            let [first, second] = exchange.utilisation()[..] else { panic!() };
            assert!(second < 0.95 && (epoch < 20 || first < 0.9), "seed {seed}, epoch {epoch}: {first} and {second}");
        }
        assert!(moves < 150, "seed {seed}: {moves} moves");
        assert_eq!(exchange.run(2 * HOUR), 0, "seed {seed}");
    }
}

#[test]
fn an_exchange_of_uneven_flows_settles_below_capacity() {
    for seed in SEEDS {
        let (mut exchange, mut rng) = (Exchange::new(seed, &[0.15; 20]), StdRng::seed_from_u64(seed));
        for _ in 0..400 {
            let count = rng.random_range(2..=4);
            let mut tied: Vec<_> = index::sample(&mut rng, 20, count).iter().map(|port| port as Position).collect();
            tied.sort_unstable();
            exchange = exchange.with_flows(1, 0.004 + 0.08 * rng.random::<f64>().powi(4), &tied);
        }
        let before = exchange.fullest();
        exchange.run(HOUR / 2);
        let after = exchange.fullest();
        assert!(before > 1.2 && after < 0.9, "seed {seed}: from {before} to {after}");
        exchange.run(DAY - HOUR / 2);
        assert_eq!(exchange.run(6 * HOUR), 0, "seed {seed}");
        assert!(exchange.fullest() < 0.8, "seed {seed}");
    }
}

/// Whichever port has two of the three flows is in a higher class, so some member is always advised to move.
#[test]
fn moves_die_away_when_no_assignment_is_even() {
    for seed in SEEDS {
        let mut exchange = Exchange::new(seed, &[0.0, 0.0]).with_flows(3, 0.42, &[0, 1]);
        let (first, later) = (exchange.run(DAY), exchange.run(6 * DAY));
        assert!(first <= 12 && later <= 6 * 3, "seed {seed}: {first} moves, then {later}");
    }
}

#[test]
fn traffic_that_fills_any_port_seldom_moves_and_the_others_get_out_of_its_way() {
    for seed in SEEDS {
        let mut exchange = Exchange::new(seed, &[0.0, 0.0]).with_flows(1, 0.95, &[0, 1]).with_flows(10, 0.02, &[0, 1]);
        let (mut moves, mut overloaded) = ([0; 7], 0);
        for epoch in 0..7 * DAY {
            let before = exchange.flows[0].ranking.current;
            exchange.run(1);
            moves[epoch / DAY] += usize::from(exchange.flows[0].ranking.current != before);
            overloaded += usize::from(exchange.fullest() > 1.0);
        }
        assert!(moves[0] <= 4 && moves[1..].iter().sum::<usize>() <= 6, "seed {seed}: {moves:?}");
        assert!(overloaded < 7 * DAY / 10, "seed {seed}: {overloaded}");
    }
}

#[test]
fn after_calm_a_member_moves_promptly_again() {
    for seed in SEEDS {
        let mut exchange = Exchange::new(seed, &[0.0, 0.0]).with_flows(1, 0.1, &[0, 1]);
        for full in [0, 1, 0, 1, 0, 1] {
            exchange.fixed = vec![0.0; 2];
            exchange.fixed[full] = 0.85;
            assert_eq!(exchange.run(32 + WINDOW), 1, "seed {seed}");
            assert_eq!(exchange.run(9 * HOUR), 0);
        }
    }
}
