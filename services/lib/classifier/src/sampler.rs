//! The keyed draw that decides whether a flow falls in a rule's share.
//!
//! It is the CBC-MAC under AES of the rule's fingerprint and the flow. The flow's first block says how many follow, so
//! no message is the start of another, which makes CBC-MAC a pseudorandom function.

use aes::{
    Aes128Enc, Block,
    cipher::{BlockCipherEncrypt, KeyInit},
};
use ixward_packet::{Family, Fragment, Header};
use ixward_rules::Rule;

pub struct Sampler(Aes128Enc);

impl Sampler {
    pub fn new(key: [u8; 16]) -> Self {
        Self(Aes128Enc::new(&key.into()))
    }

    /// The state after the rule. It depends on the conditions alone, so a flow keeps its draw in any slice of the rules
    /// and when the share changes.
    pub fn seed(&self, rule: &Rule) -> u128 {
        let fingerprint = rule.fingerprint();
        let mut state = Block::default();
        for block in fingerprint.as_chunks().0 {
            self.absorb(&mut state, u128::from_le_bytes(*block));
        }
        u128::from_le_bytes(state.into())
    }

    /// The last block of the message, mixed with the state. [`finish`](Self::finish) does many of those at once.
    #[inline]
    pub fn start(&self, seed: u128, header: &Header) -> Block {
        // Only the first fragment has ports, and in IPv6 only the first need name the protocol.
        let flow = match header.fragment {
            Fragment::None => {
                u64::from(header.source_port)
                    | u64::from(header.destination_port) << 16
                    | u64::from(header.protocol) << 32
            }
            _ => u64::from(header.fragment_id) | 1 << 40,
        };
        let first = seed ^ u128::from(flow | (header.family as u64) << 48);
        match header.family {
            Family::V4 => (first ^ header.source << 64 ^ header.destination << 96).to_le_bytes().into(),
            Family::V6 => {
                let mut state = Block::default();
                self.absorb(&mut state, first);
                self.absorb(&mut state, header.source);
                mix(state, header.destination)
            }
        }
    }

    #[inline]
    pub fn finish<'a>(&self, blocks: &'a mut [Block]) -> impl Iterator<Item = u32> + 'a {
        self.0.encrypt_blocks(blocks);
        blocks.iter().map(|&block| u128::from_le_bytes(block.into()) as u32)
    }

    fn absorb(&self, state: &mut Block, block: u128) {
        *state = mix(*state, block);
        self.0.encrypt_block(state);
    }
}

#[inline]
fn mix(state: Block, block: u128) -> Block {
    (u128::from_le_bytes(state.into()) ^ block).to_le_bytes().into()
}
