//! From rules to entries.

use ixward_packet::Fragment;
use ixward_rules::{Fragments, Ranges, RuleSet, Shape};

use crate::{
    entry::{Entry, Lists},
    key::{self, NUMBERS},
};

/// A rule with lists becomes an entry for each combination, which can then be hashed by its port. These bound that.
const MOST_FOR_A_RULE: usize = 256;
const MOST_EXTRA: usize = 50_000;

/// The entries for one family, in the rules' order, unless they and `lists` take more than `memory` bytes.
pub fn expand<const A: usize>(rules: &RuleSet, lists: &mut Lists, memory: usize) -> Option<Vec<Entry<A>>> {
    let mut entries = Vec::new();
    let mut extra = MOST_EXTRA;
    for (index, rule) in (0..).zip(rules.rules()) {
        if let Ok(shape) = rule.shape(key::family::<A>()) {
            let before = entries.len();
            add(&mut entries, lists, index, shape, MOST_FOR_A_RULE.min(1 + extra));
            extra -= entries.len() - before - 1;
            (size_of_val(&entries[..]) + lists.memory() <= memory).then_some(())?;
        }
    }
    Some(entries)
}

/// Adds from 1 to `room` entries.
fn add<const A: usize>(entries: &mut Vec<Entry<A>>, lists: &mut Lists, rule: u32, shape: Shape, mut room: usize) {
    let fragment = places(shape.fragment);
    let sets = [shape.source_port, shape.destination_port, shape.length, shape.protocol, shape.dscp, fragment];
    let sets = sets.each_ref().map(Ranges::bounds);
    let spelt_out = sets.map(|bounds| {
        let fits = bounds.len() <= room;
        room /= if fits { bounds.len() } else { 1 };
        fits
    });
    let mut entry = Entry {
        low: [0; 8],
        span: [0; 8],
        addresses: key::addresses(shape.source.bits, shape.destination.bits),
        address_mask: key::addresses(shape.source.mask(), shape.destination.mask()),
        rule,
        next: 0,
        lists: lists.add(sets.into_iter().enumerate().filter(|&(field, _)| !spelt_out[field])),
        flags: shape.tcp_flags.set,
        flag_mask: shape.tcp_flags.set | shape.tcp_flags.clear,
    };
    let choices = |field: usize| if spelt_out[field] { sets[field].len() } else { 1 };
    for mut combination in 0..(0..NUMBERS).map(choices).product() {
        for (field, bounds) in sets.into_iter().enumerate() {
            let first = combination % choices(field);
            let last = if spelt_out[field] { first } else { bounds.len() - 1 };
            (entry.low[field], entry.span[field]) = (bounds[first].0, bounds[last].1 - bounds[first].0);
            combination /= choices(field);
        }
        entries.push(entry);
    }
}

/// No place has the number below that of a later fragment. To include it joins the ranges.
fn places(set: Fragments) -> Ranges {
    let [none, first, later] = [Fragment::None, Fragment::First, Fragment::Later].map(|place| place as u16);
    let ranges = [(set.none, none..=none), (set.first, first..=first), (set.later, later - 1..=later)];
    Ranges::new(ranges.into_iter().filter_map(|(wanted, range)| wanted.then_some(range)))
}
