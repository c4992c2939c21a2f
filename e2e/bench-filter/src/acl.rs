//! DPDK's classifier, rte_acl, over IPv4 five-tuples.

#![expect(unsafe_code, reason = "DPDK is a C library")]

use std::{
    ffi::{c_int, c_void},
    io,
    mem::offset_of,
    ptr,
    sync::OnceLock,
};

use anyhow::{Context, Result};
use ixward_classifier::BURST;
use ixward_packet::{Family, Header};
use ixward_rules::{Prefix, RuleSet};

/// How the tries are built. Which way is fastest depends on the rules.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// What a trie reads after the protocol.
    pub order: [Word; 3],
    /// Whether rte_acl has a size to fill, which makes it try fewer and larger tries.
    pub large: bool,
}

/// Four bytes of a packet. The numbers are those of acl.c.
#[derive(Clone, Copy, Debug)]
pub enum Word {
    Source = 1,
    Destination = 2,
    Ports = 3,
}

impl Layout {
    pub fn all() -> Vec<Self> {
        use Word::{Destination as D, Ports as P, Source as S};
        let orders = [[S, D, P], [S, P, D], [D, S, P], [D, P, S], [P, S, D], [P, D, S]];
        [false, true].into_iter().flat_map(|large| orders.map(|order| Self { order, large })).collect()
    }
}

const LARGE_BYTES: usize = 2_000_000_000;

/// The values of `enum rte_acl_classify_alg`.
pub const ALGORITHMS: [(&str, c_int); 6] =
    [("scalar", 1), ("SSE", 2), ("AVX2", 3), ("NEON", 4), ("AVX512x16", 6), ("AVX512x32", 7)];

#[repr(C)]
struct Rule {
    bounds: [[u32; 2]; 5],
    index: u32,
}

/// What rte_acl reads of a packet, in network byte order.
#[repr(C)]
pub struct Tuple {
    /// rte_acl loads four bytes here.
    protocol: [u8; 4],
    source: [u8; 4],
    destination: [u8; 4],
    source_port: [u8; 2],
    destination_port: [u8; 2],
}

impl From<&Header> for Tuple {
    fn from(header: &Header) -> Self {
        Self {
            protocol: [header.protocol, 0, 0, 0],
            source: (header.source as u32).to_be_bytes(),
            destination: (header.destination as u32).to_be_bytes(),
            source_port: header.source_port.to_be_bytes(),
            destination_port: header.destination_port.to_be_bytes(),
        }
    }
}

unsafe extern "C" {
    safe fn bench_acl_start() -> c_int;
    safe fn bench_acl_heap_used() -> usize;
    fn bench_acl_build(
        rules: *const Rule,
        count: u32,
        order: &[u8; 3],
        offsets: &[u32; 5],
        max_size: usize,
        acl: &mut Raw,
    ) -> c_int;
    fn rte_acl_set_ctx_classify(acl: Raw, algorithm: c_int) -> c_int;
    fn rte_acl_classify(acl: Raw, data: *const *const Tuple, results: *mut u32, count: u32, categories: u32) -> c_int;
    fn rte_acl_free(acl: Raw);
}

type Raw = *mut c_void;

/// Built tries.
pub struct Acl {
    raw: Raw,
    /// The bytes of the tries and of rte_acl's copy of the rules.
    pub memory: usize,
}

impl Acl {
    /// Starts DPDK with no device, unless it has been started. Fields beyond the five-tuple are ignored.
    pub fn build(set: &RuleSet, layout: Layout) -> Result<Self> {
        static STARTED: OnceLock<c_int> = OnceLock::new();
        check(*STARTED.get_or_init(|| bench_acl_start())).context("cannot start DPDK")?;
        let mut rules = Vec::new();
        for (index, rule) in (0..).zip(set.rules()) {
            let Ok(shape) = rule.shape(Family::V4) else { continue };
            let [source, destination] =
                [shape.source, shape.destination].map(|it: Prefix| [it.bits as u32, (it.bits | !it.mask()) as u32]);
            let wide = |&(low, high): &(u16, u16)| [low.into(), high.into()];
            for protocol in shape.protocol.bounds().iter().map(wide) {
                for from in shape.source_port.bounds().iter().map(wide) {
                    let to = shape.destination_port.bounds().iter().map(wide);
                    rules.extend(to.map(|to| Rule { bounds: [protocol, source, destination, from, to], index }));
                }
            }
        }
        let offsets = [
            offset_of!(Tuple, protocol),
            offset_of!(Tuple, source),
            offset_of!(Tuple, destination),
            offset_of!(Tuple, source_port),
            offset_of!(Tuple, destination_port),
        ];
        let (mut acl, before) = (Self { raw: ptr::null_mut(), memory: 0 }, bench_acl_heap_used());
        let (count, offsets) = (rules.len() as u32, offsets.map(|offset| offset as u32));
        let (order, max_size) = (layout.order.map(|word| word as u8), if layout.large { LARGE_BYTES } else { 0 });
        // SAFETY: there are `count` rules, laid out as in acl.c.
        check(unsafe { bench_acl_build(rules.as_ptr(), count, &order, &offsets, max_size, &mut acl.raw) })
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
    pub fn classify(&self, tuples: &[Tuple], rules: &mut [u32]) {
        assert!(tuples.len() == rules.len() && tuples.len() <= BURST);
        let mut data = [ptr::null(); BURST];
        data.iter_mut().zip(tuples).for_each(|(pointer, tuple)| *pointer = tuple);
        // SAFETY: the context is built, and there are as many tuples and results as the count says.
        let failure = unsafe { rte_acl_classify(self.raw, data.as_ptr(), rules.as_mut_ptr(), tuples.len() as u32, 1) };
        assert_eq!(failure, 0, "one category is always valid");
    }
}

impl Drop for Acl {
    fn drop(&mut self) {
        // SAFETY: the context is live or null, and is not used again.
        unsafe { rte_acl_free(self.raw) }
    }
}

fn check(errno: c_int) -> io::Result<()> {
    if errno == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(errno)) }
}
