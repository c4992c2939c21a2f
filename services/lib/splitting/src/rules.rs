//! The member's rules at its client.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ixward_firewall::{Program, RuleId, Verdict};
use ixward_functions::Needs;
use ixward_matching::Bits;
use ixward_packet::{Family, Header};

/// The packets that a rule decided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hits {
    /// How many.
    pub packets: u64,
    /// Their bytes.
    pub bytes: u64,
}

/// A compiled chain and its hits. One serves every epoch with the same rules, in one plane.
pub struct Rules {
    pub(crate) verdicts: Vec<Verdict>,
    pub(crate) needs: Arc<Needs>,
    /// By verdict, for new and for established packets: the packets, and their bytes.
    hits: Vec<[[AtomicU64; 2]; 2]>,
    /// The table, for packets that come by the direct path.
    rows: Vec<Rows>,
    miss: u32,
}

/// The rows of one family under one mask.
struct Rows {
    family: Family,
    mask: Bits,
    /// Each value's place in the table, and its verdict.
    values: HashMap<Bits, (u32, u32)>,
}

impl Rules {
    /// With no hits.
    pub fn new(Program { table, verdicts, .. }: &Program) -> Arc<Self> {
        let mut rows = HashMap::new();
        for (row, place) in table.rows.iter().zip(0..) {
            let (family, mask) = (row.family, table.masks[usize::from(row.mask)].of(row.family));
            let rows = rows.entry((family, mask)).or_insert_with(|| Rows { family, mask, values: HashMap::new() });
            rows.values.entry(row.value & mask).or_insert((place, row.verdict));
        }
        let hits = verdicts.iter().map(|_| Default::default()).collect();
        let (needs, rows) = (Needs::of(verdicts).into(), rows.into_values().collect());
        Arc::new(Self { verdicts: verdicts.clone(), needs, hits, rows, miss: table.miss })
    }

    /// The hits of each rule that a packet can reach.
    pub fn hits(&self) -> BTreeMap<RuleId, Hits> {
        let mut by_rule = BTreeMap::<_, Hits>::new();
        for (verdict, hits) in self.verdicts.iter().zip(&self.hits) {
            for (treatment, [packets, bytes]) in [&verdict.new, &verdict.established].into_iter().zip(hits) {
                for &rule in &treatment.rules {
                    let sum = by_rule.entry(rule).or_default();
                    sum.packets += packets.load(Relaxed);
                    sum.bytes += bytes.load(Relaxed);
                }
            }
        }
        by_rule
    }

    /// Only the client's one thread writes, so this needs no locked instruction.
    #[inline]
    pub(crate) fn count(&self, verdict: u32, established: bool, bytes: usize) {
        for (sum, more) in self.hits[verdict as usize][usize::from(established)].iter().zip([1, bytes as u64]) {
            sum.store(sum.load(Relaxed) + more, Relaxed);
        }
    }

    /// What the processors would say, with one look-up for each mask.
    pub(crate) fn verdict_in_clear(&self, header: &Header) -> u32 {
        let (bits, rows) = (Bits::of(header), self.rows.iter().filter(|rows| rows.family == header.family));
        rows.filter_map(|rows| rows.values.get(&(bits & rows.mask))).min().map_or(self.miss, |&(_, verdict)| verdict)
    }
}
