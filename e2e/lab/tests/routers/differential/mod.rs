//! The same routes through ixward, and through BIRD as arouteserver configures it. Members must get the same.

mod cases;
mod churn;
mod comparison;
mod namex;
mod subject;
mod twins;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use ixward_sandbox::sandboxed;

use self::cases::CASES;
use self::churn::Churn;
use self::comparison::Intended::{self, ControlCommunities, NonTransitive, OwnNextHop, PartialBit, RankedAsDelivered};
use self::namex::{Port, Table};
use self::twins::Twins;

const ROUNDS: usize = 3;
const CHANGES_PER_ROUND: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    AllPaths,
    BestPath,
    /// All paths, while every other port is still on a classic server behind the gateway.
    HalfMoved,
}

impl Mode {
    fn stays(self, port: Port) -> bool {
        self == Self::HalfMoved && port.station.0.is_multiple_of(2)
    }
}

#[test]
fn with_add_path_members_get_the_same_paths() -> Result<()> {
    compare(Mode::AllPaths, 1, &[ControlCommunities, PartialBit, NonTransitive])
}

#[test]
fn without_add_path_members_get_the_same_best_path() -> Result<()> {
    compare(Mode::BestPath, 2, &[ControlCommunities, PartialBit, NonTransitive, RankedAsDelivered, OwnNextHop])
}

#[test]
fn with_half_the_ports_behind_the_gateway_members_get_the_same_paths() -> Result<()> {
    compare(Mode::HalfMoved, 3, &[ControlCommunities, PartialBit, NonTransitive])
}

/// Fails on any difference but those `expected`, and if one of those never shows.
fn compare(mode: Mode, seed: u64, expected: &[Intended]) -> Result<()> {
    let Some(dump) = ixward_lab::shared_data(namex::DUMP) else { return Ok(()) };
    sandboxed(|folder| {
        let table = Table::read(&dump)?;
        let mut twins = Twins::start(folder, &table, mode)?;
        for (port, prefix, attributes) in &table.routes {
            twins.announce(*port, *prefix, attributes)?;
        }
        let first = twins.settle()?;
        println!("Namex: {first:?}");
        let most = table.routes.len() * table.ports.len();
        ensure!(first.routes > most * 2 / 3, "members hold only {} routes of {most}", first.routes);

        let mut seen: BTreeSet<_> = first.intended.into_keys().collect();
        let (mut churn, mut tried) = (Churn::new(&table.ports, seed), BTreeSet::new());
        for round in 1..=ROUNDS {
            (0..CHANGES_PER_ROUND).try_for_each(|_| churn.step(&mut twins))?;
            let tally = twins.settle()?;
            println!("Round {round}: {tally:?}");
            seen.extend(tally.intended.into_keys());
            tried.extend(churn.check_outcomes(&twins)?);
        }
        assert_eq!(tried.len(), 2 * CASES.len(), "a case was not tried in both families: {tried:?}");
        assert_eq!(Vec::from_iter(seen), expected);
        Ok(())
    })
}
