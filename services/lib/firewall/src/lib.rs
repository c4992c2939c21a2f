//! SplitBox's compiler. See docs/splitbox-rules.md.
//!
//! A [`Chain`] is composed into one list of regions for each family. Each region becomes rows under a few masks, and
//! masks are then merged where more rows cost less than another token. [`decide`] is the same chain, read in clear.

mod compose;
mod cost;
mod decoys;
mod merge;
mod pattern;
mod region;
mod treatment;

use std::collections::{HashMap, HashSet};

pub use cost::{Cost, ShownMask};
use ixward_matching::{Bits, MAX_MASKS, MAX_ROWS, Mask, Row, Table};
use ixward_packet::Family;
pub use ixward_rules::{Chain, Limit, Unit};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use sha2::{Digest, Sha256};
pub use treatment::{Bucket, RuleId, Treatment, Verdict, decide};

use crate::{compose::Case, merge::Plan, pattern::Pattern};

const FAMILIES: [Family; 2] = [Family::V4, Family::V6];

/// A compiled chain.
#[derive(Clone, Debug)]
pub struct Program {
    /// What is split among the parties.
    pub table: Table,
    /// What the table's verdict numbers mean.
    pub verdicts: Vec<Verdict>,
    /// What it costs, and what each party learns.
    pub cost: Cost,
}

/// Why a chain cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// More than [`MAX_ROWS`].
    #[error(
        "the rules need more than the limit of {MAX_ROWS} rows: a range takes up to 144, ranges in one rule multiply, \
         and so do the rules of chained functions that overlap"
    )]
    Rows,
    /// More than [`MAX_MASKS`].
    #[error("the rules need more than the limit of {MAX_MASKS} masks: use fewer prefix lengths, or fewer ranges")]
    Masks,
    /// Composing would take too long.
    #[error("the rules are too many to compose: each of a function is compared with each outcome of those before it")]
    Work,
    /// The client picks from a pool only after every function has been evaluated.
    #[error("{0} matches only part of the pool that an earlier function sends to: put its function before that one")]
    SplitPool(String),
}

/// Compiles a chain. Decoys and the order of rows come from the member's secret `seed`, which must stay the same across updates.
pub fn compile(chain: &Chain, seed: &[u8; 32]) -> Result<Program, Error> {
    let mut cases = [compose::cases(chain, Family::V4)?, compose::cases(chain, Family::V6)?];
    // Each list ends with what takes every other packet. One row can stand for the difference between the families.
    let miss = cases[1].pop().expect("a chain decides every packet").paths;
    cases[0].pop_if(|last| last.paths == miss);

    let patterns = [patterns(&cases[0], Family::V4)?, patterns(&cases[1], Family::V6)?];
    let plans = merge::plan(&patterns)?;
    let (mut numbers, mut verdicts) = (HashMap::new(), Vec::new());
    let mut number = |paths: &[Vec<RuleId>; 2]| {
        *numbers.entry(paths.clone()).or_insert_with_key(|paths| {
            verdicts.push(Verdict::of(chain, paths));
            verdicts.len() as u32 - 1
        })
    };
    let count = decoys::padded_count(plans.iter().map(|plan| plan.masks().len()).max().unwrap_or(0));
    let masks = [0, 1].map(|at| decoys::pad(plans[at].masks(), count, FAMILIES[at], seed));
    let mut table = Table { miss: number(&miss), ..Table::default() };
    let shuffler = &mut StdRng::from_seed(Sha256::new_with_prefix(b"rows").chain_update(seed).finalize().0);
    for (at, family) in FAMILIES.into_iter().enumerate() {
        for (Case { paths, .. }, pattern) in cases[at].iter().zip(&patterns[at]) {
            let first = table.rows.len();
            add_rows(&mut table.rows, pattern, &plans[at], &masks[at], family, number(paths));
            // In counting order, the place of a hit would tell a processor bits of the packet.
            table.rows[first..].shuffle(shuffler);
        }
    }
    table.masks = masks[0].iter().zip(&masks[1]).map(|(&v4, &v6)| Mask { v4, v6 }).collect();
    let mut seen = HashSet::new();
    table.rows.retain(|row| seen.insert((row.mask, row.family, row.value)));
    Ok(Program { cost: Cost::of(chain, &table), table, verdicts })
}

fn patterns(cases: &[Case], family: Family) -> Result<Vec<Pattern>, Error> {
    let mut rows = 0.0;
    let within_limit = |case: &Case| {
        let pattern = Pattern::of(&case.shape, family);
        rows += pattern.rows();
        if rows <= MAX_ROWS as f64 { Ok(pattern) } else { Err(Error::Rows) }
    };
    cases.iter().map(within_limit).collect()
}

fn add_rows(rows: &mut Vec<Row>, pattern: &Pattern, plan: &Plan, masks: &[Bits], family: Family, verdict: u32) {
    for (own, values) in pattern.groups() {
        let merged = plan.merged(own);
        let mask = masks.binary_search(&merged).expect("padding keeps every mask") as u16;
        let fillings = (merged ^ own).subsets();
        for value in values.each() {
            rows.extend(fillings.clone().map(|filling| Row { mask, family, value: value | filling, verdict }));
        }
    }
}
