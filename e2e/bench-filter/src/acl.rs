//! DPDK's classifier, rte_acl, over five-tuples.

#![expect(unsafe_code, reason = "DPDK is a C library")]

use std::{
    ffi::{c_int, c_void},
    io, ptr,
};

use anyhow::{Context, Result};
use ixward_classifier::BURST;
use ixward_packet::Family;
use ixward_rules::{Prefix, RuleSet};

/// How the tries are built. Which way is fastest depends on the rules.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// What a trie reads after the protocol.
    pub order: [Part; 3],
    /// Whether rte_acl has a size to fill, which makes it try fewer and larger tries.
    pub large: bool,
}

/// A part of a five-tuple.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    Source,
    Destination,
    Ports,
}

impl Layout {
    pub fn all() -> Vec<Self> {
        use Part::{Destination as D, Ports as P, Source as S};
        let orders = [[S, D, P], [S, P, D], [D, S, P], [D, P, S], [P, S, D], [P, D, S]];
        [false, true].into_iter().flat_map(|large| orders.map(|order| Self { order, large })).collect()
    }
}

const LARGE_BYTES: usize = 2_000_000_000;

/// The values of `enum rte_acl_classify_alg`.
pub const ALGORITHMS: [(&str, c_int); 6] =
    [("scalar", 1), ("SSE", 2), ("AVX2", 3), ("NEON", 4), ("AVX512x16", 6), ("AVX512x32", 7)];

/// Where rte_acl finds a five-tuple, in network byte order. The source, destination and ports follow each other.
#[derive(Clone, Copy)]
pub struct Offsets {
    pub protocol: usize,
    pub source: usize,
}

/// The bytes of one of the family's addresses.
pub fn address_bytes(family: Family) -> usize {
    if family == Family::V4 { 4 } else { 16 }
}

#[repr(C)]
struct Field {
    offset: u32,
    size: u8,
    word: u8,
}

#[repr(C)]
struct Rule {
    bounds: [[u32; 2]; 11],
    index: u32,
}

fn fields(family: Family, Offsets { protocol, source }: Offsets, layout: Layout) -> Vec<Field> {
    let width = address_bytes(family);
    let mut fields = vec![Field { offset: protocol as u32, size: 1, word: 0 }];
    for part in layout.order {
        let (start, bytes, size) = match part {
            Part::Source => (source, width, 4),
            Part::Destination => (source + width, width, 4),
            Part::Ports => (source + 2 * width, 4, 2),
        };
        let word = fields[fields.len() - 1].word + 1;
        let field = |at| Field { offset: (start + at) as u32, size, word: word + at as u8 / 4 };
        fields.extend((0..bytes).step_by(size.into()).map(field));
    }
    fields
}

/// Each rule once for each combination of its ranges, with its bounds in the order of [`fields`].
fn rules(set: &RuleSet, family: Family, layout: Layout) -> Vec<Rule> {
    let words = |prefix: Prefix| {
        let word = |at| [prefix.bits, prefix.bits | !prefix.mask()].map(|bits| (bits >> (32 * at)) as u32);
        (0..address_bytes(family) / 4).rev().map(word).collect()
    };
    let wide = |&(low, high): &(u16, u16)| [low.into(), high.into()];
    let mut rules = Vec::new();
    for (index, rule) in (0..).zip(set.rules()) {
        let Ok(shape) = rule.shape(family) else { continue };
        for protocol in shape.protocol.bounds().iter().map(wide) {
            for from in shape.source_port.bounds().iter().map(wide) {
                for to in shape.destination_port.bounds().iter().map(wide) {
                    let mut parts = layout.order.into_iter().flat_map(|part| match part {
                        Part::Source => words(shape.source),
                        Part::Destination => words(shape.destination),
                        Part::Ports => vec![from, to],
                    });
                    let mut bounds = [protocol; 11];
                    bounds[1..].fill_with(|| parts.next().unwrap_or_default());
                    rules.push(Rule { bounds, index });
                }
            }
        }
    }
    rules
}

unsafe extern "C" {
    safe fn bench_acl_start() -> c_int;
    safe fn bench_acl_heap_used() -> usize;
    fn bench_acl_build(
        rules: *const Rule,
        count: u32,
        fields: *const Field,
        field_count: u32,
        max_size: usize,
        acl: &mut Raw,
    ) -> c_int;
    fn rte_acl_set_ctx_classify(acl: Raw, algorithm: c_int) -> c_int;
    fn rte_acl_classify(acl: Raw, data: *const *const u8, results: *mut u32, count: u32, categories: u32) -> c_int;
    fn rte_acl_free(acl: Raw);
}

pub type Raw = *mut c_void;

/// Once DPDK has started, makes the heap that acl.c describes.
pub fn start() -> Result<()> {
    check(bench_acl_start()).context("cannot prepare rte_acl")
}

/// Built tries.
pub struct Acl {
    pub raw: Raw,
    /// How many bytes of a packet it reads.
    reach: usize,
    /// The bytes of the tries and of rte_acl's copy of the rules.
    pub memory: usize,
}

impl Acl {
    /// It follows [`start`]. Fields beyond the five-tuple are ignored.
    pub fn build(set: &RuleSet, family: Family, offsets: Offsets, layout: Layout) -> Result<Self> {
        let (rules, fields) = (rules(set, family, layout), fields(family, offsets, layout));
        let reach = offsets.source + 2 * address_bytes(family) + 4;
        let (mut acl, before) = (Self { raw: ptr::null_mut(), reach, memory: 0 }, bench_acl_heap_used());
        let (count, field_count) = (rules.len() as u32, fields.len() as u32);
        let max_size = if layout.large { LARGE_BYTES } else { 0 };
        // SAFETY: there are as many rules and fields as the counts say, laid out as in acl.c.
        check(unsafe { bench_acl_build(rules.as_ptr(), count, fields.as_ptr(), field_count, max_size, &mut acl.raw) })
            .context("rte_acl cannot build the rules")?;
        acl.memory = bench_acl_heap_used() - before;
        Ok(acl)
    }

    /// Switches to one of [`ALGORITHMS`], if this processor and this DPDK have it.
    pub fn select(&mut self, algorithm: c_int) -> bool {
        // SAFETY: the context is live, and the algorithm is checked.
        unsafe { rte_acl_set_ctx_classify(self.raw, algorithm) == 0 }
    }

    /// Sets each of `rules` to one more than the index of its tuple's first rule, or to 0.
    /// Each tuple ends with its ports.
    pub fn classify(&self, tuples: &[u8], rules: &mut [u32]) {
        assert!(tuples.len() == rules.len() * self.reach && rules.len() <= BURST);
        let data: [_; BURST] = std::array::from_fn(|at| tuples.as_ptr().wrapping_add(at * self.reach));
        // SAFETY: the context is built, and there are as many tuples and results as the count says.
        let failure = unsafe { rte_acl_classify(self.raw, data.as_ptr(), rules.as_mut_ptr(), rules.len() as u32, 1) };
        assert_eq!(failure, 0, "one category is always valid");
    }
}

impl Drop for Acl {
    fn drop(&mut self) {
        // SAFETY: the context is live or null, and is not used again.
        unsafe { rte_acl_free(self.raw) }
    }
}

pub fn check(errno: c_int) -> io::Result<()> {
    if errno == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(errno)) }
}
