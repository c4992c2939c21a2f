//! Lists of operators and values (RFC 8955 4.2.1).

use ixward_rules::Ranges;

const END: u8 = 0x80;
const AND: u8 = 0x40;
pub const LESS: u8 = 0x04;
pub const GREATER: u8 = 0x02;
pub const EQUAL: u8 = 0x01;
pub const NOT: u8 = 0x02;
pub const ALL: u8 = 0x01;

/// One comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    /// As it was sent. It holds the value's width, so terms sort as their bytes do.
    pub operator: u8,
    pub value: u64,
}

impl Term {
    pub fn has(self, bit: u8) -> bool {
        self.operator & bit != 0
    }

    pub fn width(self) -> usize {
        1 << (self.operator >> 4 & 3)
    }
}

/// One or more terms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Terms(pub Vec<Term>);

impl Terms {
    /// Takes a list from the front of `bytes`, unless it is cut short.
    pub fn read(bytes: &mut &[u8]) -> Option<Self> {
        let mut terms = Vec::new();
        loop {
            let mut term = Term { operator: *bytes.split_off_first()?, value: 0 };
            term.value = bytes.split_off(..term.width())?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
            terms.push(term);
            if term.has(END) {
                return Some(Self(terms));
            }
        }
    }

    /// The alternatives, in each of which every term must hold: AND binds more tightly than OR.
    pub fn alternatives(&self) -> impl Iterator<Item = &[Term]> {
        self.0.chunk_by(|_, next| next.has(AND))
    }

    /// The numbers up to `greatest` that meet the list, when only these bits of each value count.
    pub fn numbers(&self, greatest: u16, significant: u64) -> Ranges {
        let mut ranges = Vec::new();
        for terms in self.alternatives() {
            let (mut low, mut high, mut holes) = (0, i128::from(greatest), Vec::new());
            for term in terms {
                let (value, excluded) = (i128::from(term.value & significant), i128::from(!term.has(EQUAL)));
                if !term.has(LESS) {
                    low = low.max(value + excluded);
                }
                if !term.has(GREATER) {
                    high = high.min(value - excluded);
                }
                if !term.has(EQUAL) {
                    holes.push(value);
                }
            }
            holes.sort_unstable();
            for hole in holes.into_iter().chain([high + 1]) {
                let last = high.min(hole - 1);
                if low <= last {
                    ranges.push(low as u16..=last as u16);
                }
                low = low.max(hole + 1);
            }
        }
        Ranges::new(ranges)
    }

    /// Whether `data` meets a list of bitmasks, when only these bits of each count.
    pub fn admit(&self, data: u64, significant: u64) -> bool {
        let holds = |term: &Term| {
            let mask = term.value & significant;
            term.has(NOT) != if term.has(ALL) { data & mask == mask } else { data & mask != 0 }
        };
        self.alternatives().any(|terms| terms.iter().all(holds))
    }
}
