//! The filter's verdicts.

use aes::Block;
use ixward_packet::Header;
use ixward_rules::{Action, RuleSet, Share};

use crate::{BURST, Classifier, Error, NO_MATCH, Places, sampler::Sampler};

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
    /// For each rule: `PASS`, `DROP`, or `SAMPLE` plus an index in `shares`.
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
        let actions = actions.collect();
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
            let (matched, passes) = self.judge_burst(headers, rules);
            for (place, verdict) in verdicts.iter_mut().enumerate() {
                *verdict = Verdict { rule: matched.has(place).then_some(rules[place]), passes: passes.has(place) };
            }
        }
    }

    /// Sets `rules` as [`Classifier::classify`] does. Returns the packets that match a rule, and those that pass.
    ///
    /// # Panics
    /// If the slices differ in length, or are longer than [`BURST`].
    pub fn judge_burst(&self, headers: &[Header], rules: &mut [u32]) -> (Places, Places) {
        assert!(headers.len() <= BURST);
        self.classifier.classify(headers, rules);
        let matched = Places::of(rules.iter().map(|&rule| rule != NO_MATCH));
        let (mut passes, mut sampled) = (Places::all(rules.len()), Places::default());
        for place in matched {
            let action = self.actions[rules[place] as usize];
            passes.0 ^= u64::from(action == DROP) << place;
            sampled.0 |= u64::from(action >= SAMPLE) << place;
        }
        if sampled.0 != 0 {
            passes.0 ^= self.sample(sampled, headers, rules).0;
        }
        (matched, passes)
    }

    /// The bytes that it holds.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.classifier.memory() + size_of_val(&self.actions[..]) + size_of_val(&self.shares[..])
    }

    /// See [`Classifier::worst_steps`].
    pub fn worst_steps(&self) -> usize {
        self.classifier.worst_steps()
    }

    /// Those of `sampled` that their rule's share takes.
    fn sample(&self, sampled: Places, headers: &[Header], rules: &[u32]) -> Places {
        let packets =
            sampled.map(|place| (place, self.shares[(self.actions[rules[place] as usize] - SAMPLE) as usize]));
        let blocks = &mut [Block::default(); BURST][..sampled.count()];
        for (block, (place, (_, seed))) in blocks.iter_mut().zip(packets.clone()) {
            *block = self.sampler.start(seed, &headers[place]);
        }
        let draws = self.sampler.finish(blocks).zip(packets);
        Places(draws.fold(0, |taken, (draw, (place, (share, _)))| taken | u64::from(share.takes(draw)) << place))
    }
}
