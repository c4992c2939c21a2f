//! The tables of both families together.

use std::array;

use ixward_packet::{Family, Header};
use ixward_rules::RuleSet;

use crate::{
    BURST, accelerated,
    entry::Lists,
    expand::expand,
    key::{Keys, V4, V6},
    plan::plan,
    table::{Found, Table},
};

/// In place of a rule's index, for a packet that matches none.
pub const NO_MATCH: u32 = u32::MAX;

/// Why rules cannot be put to work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// They need more than the limit.
    #[error("the rules need more than the {0} bytes of memory that they may have")]
    Memory(usize),
}

/// Rules compiled for [`RuleSet::first_match`] at speed. Threads may share it.
pub struct Classifier {
    v4: Tables<V4>,
    v6: Tables<V6>,
    lists: Lists,
}

impl Classifier {
    /// Compiles `rules` into at most `memory_limit` bytes. While it works it needs up to three times the result.
    pub fn compile(rules: &RuleSet, memory_limit: usize) -> Result<Self, Error> {
        let compile = || {
            let mut lists = Lists::new();
            let v4 = Tables::compile(rules, &mut lists, memory_limit)?;
            let v6 = Tables::compile(rules, &mut lists, memory_limit.checked_sub(v4.memory())?)?;
            lists.shrink();
            Some(Self { v4, v6, lists })
        };
        compile().filter(|compiled| compiled.memory() <= memory_limit).ok_or(Error::Memory(memory_limit))
    }

    /// Sets each of `rules` to the index of its header's first matching rule, or to [`NO_MATCH`]. It never allocates.
    ///
    /// # Panics
    /// If the slices differ in length.
    pub fn classify(&self, headers: &[Header], rules: &mut [u32]) {
        assert_eq!(headers.len(), rules.len());
        for (headers, rules) in headers.chunks(BURST).zip(rules.chunks_mut(BURST)) {
            match headers.iter().filter(|header| header.family == Family::V6).count() {
                0 => self.v4.search(headers, rules, &self.lists, [NO_MATCH; BURST]),
                v6 if v6 == headers.len() => self.v6.search(headers, rules, &self.lists, [NO_MATCH; BURST]),
                _ => self.classify_mixed(headers, rules),
            }
        }
    }

    /// The bytes that it holds.
    pub fn memory(&self) -> usize {
        self.v4.memory() + self.v6.memory() + self.lists.memory()
    }

    /// The most probes and comparisons that any packet can cost. It is large only if many rules overlap.
    pub fn worst_steps(&self) -> usize {
        self.v4.worst_steps().max(self.v6.worst_steps())
    }

    /// Each family's tables pass over the other's packets, which start at rule 0 and so cannot do better.
    fn classify_mixed(&self, headers: &[Header], rules: &mut [u32]) {
        let only =
            |family| array::from_fn(|at| NO_MATCH * u32::from(headers.get(at).is_some_and(|it| it.family == family)));
        let v6 = &mut [0; BURST][..rules.len()];
        self.v4.search(headers, rules, &self.lists, only(Family::V4));
        self.v6.search(headers, v6, &self.lists, only(Family::V6));
        rules.iter_mut().zip(v6).for_each(|(rule, v6)| *rule |= *v6);
    }
}

/// Those with early rules come first, so that their matches spare comparisons in the others.
struct Tables<const A: usize>(Vec<Table<A>>);

impl<const A: usize> Tables<A> {
    fn compile(rules: &RuleSet, lists: &mut Lists, memory_limit: usize) -> Option<Self> {
        let entries = expand(rules, lists, memory_limit)?;
        let mut tables: Vec<_> = plan(&entries).into_iter().map(|group| Table::new(group, &entries)).collect();
        tables.sort_by_key(|table| table.first_rule);
        Some(Self(tables))
    }

    /// Each table is probed a turn early, so that its entries arrive while those of the one before are compared.
    #[inline(never)]
    fn search(&self, headers: &[Header], rules: &mut [u32], lists: &Lists, mut best: [u32; BURST]) {
        accelerated(
            #[inline(always)]
            || {
                let (keys, mut found) = (Keys::of(headers), [Found::NONE; 2]);
                for turn in 0..=self.0.len() {
                    if let Some(table) = self.0.get(turn) {
                        table.probe(&keys, &best, &mut found[turn % 2]);
                    }
                    if let Some(before) = turn.checked_sub(1) {
                        self.0[before].compare(headers, &mut found[before % 2], &mut best, lists);
                    }
                }
            },
        );
        rules.copy_from_slice(&best[..rules.len()]);
    }

    fn memory(&self) -> usize {
        self.0.iter().map(Table::memory).sum()
    }

    fn worst_steps(&self) -> usize {
        self.0.iter().map(|table| 1 + table.longest_chain).sum()
    }
}
