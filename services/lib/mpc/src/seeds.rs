//! From two base OTs to four seeds, of which the chooser has all but one.
//!
//! The keys of the first OT each have two children, and those are the seeds. The chooser has its own key's children. For
//! each side, the offerer sends the XOR of both children on it under a key of the second OT, which yields one more.

use std::array;

use subtle::{Choice, ConditionallySelectable};

use crate::{Block, cipher::Cipher};

/// All four seeds, by their parent and then their side.
pub(crate) struct Four {
    pub(crate) seeds: [[Cipher; 2]; 2],
    /// For the chooser.
    pub(crate) sums: [Block; 2],
}

/// The chooser's seeds. It lacks the one that differs from both of its choices.
pub(crate) struct Three {
    /// The seed that both choices name.
    pub(crate) chosen: Cipher,
    pub(crate) sibling: Cipher,
    side: Choice,
    pad: Block,
}

impl Four {
    pub(crate) fn new([parents, pads]: [[Block; 2]; 2]) -> Self {
        let seeds = parents.map(children);
        let sums = array::from_fn(|side| xor(xor(seeds[0][side], seeds[1][side]), pads[side]));
        Self { seeds: seeds.map(|children| children.map(Cipher::new)), sums }
    }
}

impl Three {
    /// `side` was the choice in the second OT.
    pub(crate) fn new([parent, pad]: [Block; 2], side: Choice) -> Self {
        let children = children(parent);
        let [chosen, sibling] = [side, !side].map(|side| select(&children, side));
        Self { chosen: Cipher::new(chosen), sibling: Cipher::new(sibling), side, pad: xor(pad, chosen) }
    }

    /// The other parent's child on the chosen side.
    pub(crate) fn cousin(&self, sums: &[Block; 2]) -> Cipher {
        Cipher::new(xor(select(sums, self.side), self.pad))
    }
}

fn children(parent: Block) -> [Block; 2] {
    let mut children = [[0; 16], [1; 16]];
    Cipher::new(parent).encrypt(&mut children);
    children
}

fn select([zero, one]: &[Block; 2], choice: Choice) -> Block {
    array::from_fn(|i| u8::conditional_select(&zero[i], &one[i], choice))
}

fn xor(left: Block, right: Block) -> Block {
    array::from_fn(|i| left[i] ^ right[i])
}
