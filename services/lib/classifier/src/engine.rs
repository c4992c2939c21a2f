//! The filter's verdicts.

use aes::Block;
use ixward_packet::Header;
use ixward_rules::{Action, RuleSet, Share};

use crate::{BURST, Classifier, Error, NO_MATCH, sampler::Sampler};

/// What becomes of a packet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// The index of the first rule that matches.
    pub rule: Option<u32>,
    /// Whether it is forwarded.
    pub passes: bool,
}

/// Rules at work. A verdict depends on the header, the rules and the key alone. Threads may share it.
pub struct Engine {
    classifier: Classifier,
    /// For each rule, and once more for packets that match none: `PASS`, `DROP`, or `SAMPLE` plus an index in `shares`.
    actions: Vec<u32>,
    /// Each with its rule's seed.
    shares: Vec<(Share, u128)>,
    sampler: Sampler,
}

const PASS: u32 = 0;
const DROP: u32 = 1;
const SAMPLE: u32 = 2;

impl Engine {
    /// Compiles `rules` into at most `memory_limit` bytes. Whoever knows `sampling_key` can tell which flows will pass.
    pub fn new(rules: &RuleSet, sampling_key: [u8; 16], memory_limit: usize) -> Result<Self, Error> {
        let classifier = Classifier::compile(rules, memory_limit)?;
        let (sampler, mut shares) = (Sampler::new(sampling_key), Vec::new());
        let actions = rules.rules().iter().map(|rule| match rule.action {
            Action::Drop => DROP,
            Action::DropShare(share) => {
                shares.push((share, sampler.seed(rule)));
                SAMPLE + shares.len() as u32 - 1
            }
            Action::Pass => PASS,
        });
        let actions = actions.chain([PASS]).collect();
        shares.shrink_to_fit();
        let engine = Self { classifier, actions, shares, sampler };
        if engine.memory() <= memory_limit { Ok(engine) } else { Err(Error::Memory(memory_limit)) }
    }

    /// Gives each header its verdict. It never allocates.
    ///
    /// # Panics
    /// If the slices differ in length.
    pub fn judge(&self, headers: &[Header], verdicts: &mut [Verdict]) {
        assert_eq!(headers.len(), verdicts.len());
        for (headers, verdicts) in headers.chunks(BURST).zip(verdicts.chunks_mut(BURST)) {
            let rules = &mut [NO_MATCH; BURST][..headers.len()];
            self.classifier.classify(headers, rules);
            let mut sampled = 0u64;
            for (packet, (&rule, verdict)) in rules.iter().zip(&mut *verdicts).enumerate() {
                let action = self.action(rule);
                *verdict = Verdict { rule: (rule != NO_MATCH).then_some(rule), passes: action == PASS };
                sampled |= u64::from(action >= SAMPLE) << packet;
            }
            if sampled != 0 {
                self.sample(sampled, headers, rules, verdicts);
            }
        }
    }

    /// The bytes that it holds.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.classifier.memory() + size_of_val(&self.actions[..]) + size_of_val(&self.shares[..])
    }

    /// See [`Classifier::worst_steps`].
    pub fn worst_steps(&self) -> usize {
        self.classifier.worst_steps()
    }

    #[inline]
    fn action(&self, rule: u32) -> u32 {
        self.actions[(rule as usize).min(self.actions.len() - 1)]
    }

    /// Decides for the packets whose bit is set in `sampled`.
    fn sample(&self, sampled: u64, headers: &[Header], rules: &[u32], verdicts: &mut [Verdict]) {
        let bits = std::iter::successors(Some(sampled), |bits| Some(bits & (bits - 1)).filter(|&bits| bits != 0));
        let packets = bits.map(|bits| bits.trailing_zeros() as usize);
        let packets = packets.map(|packet| (packet, self.shares[(self.action(rules[packet]) - SAMPLE) as usize]));
        let blocks = &mut [Block::default(); BURST][..sampled.count_ones() as usize];
        for (block, (packet, (_, seed))) in blocks.iter_mut().zip(packets.clone()) {
            *block = self.sampler.start(seed, &headers[packet]);
        }
        for (draw, (packet, (share, _))) in self.sampler.finish(blocks).zip(packets) {
            verdicts[packet].passes = !share.takes(draw);
        }
    }
}
