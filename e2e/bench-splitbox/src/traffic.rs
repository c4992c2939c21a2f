//! The rules and packets of each measurement.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use ixward_firewall::{Chain, Program, compile};
use ixward_packet::{Family::V4, Header};
use ixward_rules::{Function, Rule, RuleSet, Step};
use rand::{SeedableRng, rngs::StdRng};

use crate::workload;

pub const RULES: usize = 1000;
pub const SEED: [u8; 32] = [1; 32];
const FLOWS: usize = 1 << 17;
/// Fewer, because each is checked by a scan of up to 10,000 rules.
const CLASSBENCH_FLOWS: usize = 1 << 13;
const ETHERNET_HEADER: usize = 14;
/// The IP packet in a frame of 64 bytes.
const SHORTEST: u16 = 46;

/// Which rules the flows are drawn from.
#[derive(Clone, Copy)]
pub enum Hits {
    /// From 1.
    Rule(usize),
    All,
}

/// A packet, and the index of the first rule that matches it in clear.
pub struct Flow {
    pub header: Header,
    pub rule: Option<usize>,
}

/// Rules that each pass, and distinct flows to run past them.
pub struct Traffic {
    pub rules: RuleSet,
    pub program: Program,
    pub flows: Vec<Flow>,
    /// Of each IP packet.
    length: u16,
}

impl Traffic {
    /// Rules that take turns among up to 64 masks. If it is `stateful`, the last rule asks for a known connection, so the
    /// client tracks every flow.
    pub fn firewall(masks: usize, hits: Hits, stateful: bool) -> Result<Self> {
        let rng = &mut StdRng::seed_from_u64(1);
        let rules = RuleSet::new((0..RULES).map(|index| rule(index % masks, rng)).collect())?;
        let mut steps = vec![Step::default(); RULES];
        steps[RULES - 1].established = stateful.then_some(true);
        let mut program = compiled(&rules, steps)?;
        if masks == 1 {
            // The compiler adds three decoys.
            let table = &mut program.table;
            table.masks = vec![table.masks[usize::from(table.rows[0].mask)]];
            table.rows.iter_mut().for_each(|row| row.mask = 0);
        }
        let tokens = program.table.masks.len();
        ensure!(tokens == masks, "the rules compiled to {tokens} masks, and not {masks}");
        let flows = match hits {
            Hits::All => flows(&rules, &rules, FLOWS, rng),
            Hits::Rule(number) => {
                let flows = flows(&rules, &RuleSet::new(vec![rules.rules()[number - 1].clone()])?, FLOWS, rng);
                ensure!(flows.iter().all(|flow| flow.rule == Some(number - 1)), "a rule overlaps rule {number}");
                flows
            }
        };
        Ok(Self { rules, program, flows, length: SHORTEST })
    }

    /// A ClassBench filter set, and flows that are each drawn from a random rule.
    pub fn classbench(text: &str) -> Result<Self> {
        let rules = workload::classbench(text).map_err(anyhow::Error::from_boxed)?;
        ensure!(!rules.rules().is_empty(), "there are no filters");
        let program = compiled(&rules, vec![Step::default(); rules.rules().len()])?;
        let flows = flows(&rules, &rules, CLASSBENCH_FLOWS, &mut StdRng::seed_from_u64(1));
        Ok(Self { rules, program, flows, length: SHORTEST })
    }

    /// Only so many flows, in IP packets of another length.
    pub fn first(mut self, flows: usize, length: u16) -> Self {
        self.flows.truncate(flows);
        Self { length, ..self }
    }

    /// An Ethernet frame for each flow, end to end, and the length of each.
    pub fn frames(&self) -> (Vec<u8>, usize) {
        let length = ETHERNET_HEADER + usize::from(self.length);
        let mut frames = vec![0; length * self.flows.len()];
        for (frame, Flow { header, .. }) in frames.chunks_mut(length).zip(&self.flows) {
            let mut put = |at: usize, bytes: &[u8]| frame[at..][..bytes.len()].copy_from_slice(bytes);
            put(12, &[0x08, 0x00, 0x45]);
            put(16, &self.length.to_be_bytes());
            put(22, &[64, header.protocol]);
            put(26, &five_tuple(header)[..12]);
            // UDP's length, and TCP's header length and SYN. Each is harmless to the other protocol.
            put(38, &(self.length - 20).to_be_bytes());
            put(46, &[0x50, 0x02]);
        }
        (frames, length)
    }
}

/// The addresses and ports as on the wire, and then the protocol.
pub fn five_tuple(header: &Header) -> [u8; 16] {
    let ports = u128::from(header.source_port) << 16 | u128::from(header.destination_port);
    (header.source << 96 | header.destination << 64 | ports << 32 | u128::from(header.protocol) << 24).to_be_bytes()
}

/// Any two masks differ in at least eight bits, so the compiler merges none.
fn rule(mask: usize, rng: &mut StdRng) -> Rule {
    let (flow, bit) = (workload::to_victim(V4, rng), |at: usize| mask >> at & 1);
    Rule {
        source: Some(IpNet::new_assert(flow.source_address(), [24, 16, 32, 8][bit(0) + 2 * bit(3)]).trunc()),
        destination: Some(IpNet::new_assert(flow.destination_address(), [32, 24, 16, 8][bit(1) + 2 * bit(4)]).trunc()),
        protocol: Some(u16::from(flow.protocol).into()),
        destination_port: (bit(2) == 1).then(|| flow.destination_port.into()),
        source_port: (bit(5) == 1).then(|| flow.source_port.into()),
        ..Rule::default()
    }
}

fn compiled(rules: &RuleSet, steps: Vec<Step>) -> Result<Program> {
    let function = Function { name: None, conditions: rules.clone(), steps, default_drops: true };
    Ok(compile(&Chain { functions: vec![function] }, &SEED)?)
}

/// Up to `count`, since a set may have too few.
fn flows(rules: &RuleSet, drawn_from: &RuleSet, count: usize, rng: &mut StdRng) -> Vec<Flow> {
    let mut seen = HashSet::new();
    let drawn = (0..4 * count).map(|_| {
        let header = workload::matching(V4, drawn_from, rng);
        if header.has_ports() { header } else { Header { source_port: 0, destination_port: 0, ..header } }
    });
    let flow = |header| Flow { header, rule: rules.first_match(&header).map(|rule| rule as usize) };
    drawn.filter(|header| seen.insert(five_tuple(header))).take(count).map(flow).collect()
}
