//! Trading masks for rows. A mask's rows can move to a wider mask, at twice as many for each bit that it adds.

use std::collections::{BTreeMap, HashMap};

use ixward_matching::{Bits, MAX_MASKS, MAX_ROWS, batch_packets};

use crate::{Error, decoys::padded_count, pattern::Pattern};

/// The search compares every pair of masks.
const MAX_UNMERGED: usize = 8 * MAX_MASKS;
/// Each pass merges the pairs that add at most twice as many rows as the last allowed.
const PASSES: i32 = 14;

/// The mask that each of a family's own masks has moved to.
pub struct Plan(HashMap<Bits, Bits>);

impl Plan {
    pub fn merged(&self, own: Bits) -> Bits {
        self.0[&own]
    }

    /// Sorted.
    pub fn masks(&self) -> Vec<Bits> {
        let mut masks: Vec<_> = self.0.values().copied().collect();
        masks.sort_unstable();
        masks.dedup();
        masks
    }
}

#[derive(Clone, Default)]
struct Group {
    mask: Bits,
    bits: u32,
    members: Vec<Bits>,
    /// The rows that choices go by, which do not depend on the bounds of ranges.
    nominal: f64,
    rows: f64,
}

impl Group {
    fn growth(&self, bits: u32) -> f64 {
        f64::from(bits - self.bits).exp2()
    }

    fn absorb(&mut self, other: Self) {
        let mask = self.mask | other.mask;
        let (bits, own, theirs) = (mask.count(), self.growth(mask.count()), other.growth(mask.count()));
        (self.nominal, self.rows) =
            (self.nominal * own + other.nominal * theirs, self.rows * own + other.rows * theirs);
        (self.mask, self.bits) = (mask, bits);
        self.members.extend(other.members);
    }
}

/// The cheapest plans that the search finds within the limits.
pub fn plan(patterns: &[Vec<Pattern>; 2]) -> Result<[Plan; 2], Error> {
    let mut families = [groups(&patterns[0])?, groups(&patterns[1])?];
    let (mut best, mut fault) = (None::<(f64, _)>, Error::Rows);
    for pass in 0..=PASSES {
        let sum = |rows: fn(&Group) -> f64| families.iter().flatten().map(rows).sum::<f64>();
        if sum(|group| group.rows) > MAX_ROWS as f64 {
            break;
        }
        let masks = padded_count(families[0].len().max(families[1].len()));
        // A token costs a packet about what a row costs a batch.
        let cost = masks as f64 + sum(|group| group.nominal) / batch_packets(masks) as f64;
        if masks > MAX_MASKS {
            fault = Error::Masks;
        } else if best.as_ref().is_none_or(|(least, _)| cost < *least) {
            best = Some((cost, families.clone()));
        }
        families.iter_mut().for_each(|groups| merge(groups, f64::from(pass).exp2()));
    }
    let moves = |group: Group| group.members.into_iter().map(move |own| (own, group.mask));
    Ok(best.ok_or(fault)?.1.map(|groups| Plan(groups.into_iter().flat_map(moves).collect())))
}

fn groups(patterns: &[Pattern]) -> Result<Vec<Group>, Error> {
    let mut groups = BTreeMap::new();
    for (mask, values) in patterns.iter().flat_map(Pattern::groups) {
        let new = || Group { mask, bits: mask.count(), members: vec![mask], ..Group::default() };
        let group = groups.entry(mask).or_insert_with(new);
        group.nominal += values.nominal();
        group.rows += values.count();
        if groups.len() > MAX_UNMERGED {
            return Err(Error::Masks);
        }
    }
    Ok(groups.into_values().collect())
}

/// Moves each group in with the one that adds the fewest rows, if that is at most `allowance`.
fn merge(groups: &mut Vec<Group>, allowance: f64) {
    for index in (0..groups.len()).rev() {
        let own = &groups[index];
        let added = |(at, other): (usize, &Group)| {
            let bits = (own.mask | other.mask).count();
            let is_near = at != index && bits - own.bits.min(other.bits) <= PASSES as u32;
            is_near.then(|| ([own, other].iter().map(|it| it.nominal * (it.growth(bits) - 1.0)).sum::<f64>(), at))
        };
        let nearest = groups.iter().enumerate().filter_map(added).min_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, at)) = nearest.filter(|(added, _)| *added <= allowance) {
            let own = std::mem::take(&mut groups[index]);
            groups[at].absorb(own);
            groups.swap_remove(index);
        }
    }
}
