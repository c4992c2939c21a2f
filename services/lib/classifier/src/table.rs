//! One hash table, and the search of a burst in it.

use std::hint::select_unpredictable;

use ixward_packet::Header;

use crate::{
    BURST, Places,
    entry::{Entry, Lists},
    key::{Key, Keys},
    plan::Group,
};

/// A slot costs two bits. So many are empty that a packet seldom meets an entry with another key.
const SLOTS_FOR_AN_ENTRY: usize = 16;
const LEAST_WORDS: usize = 64;

pub struct Table<const A: usize> {
    mask: Key<A>,
    /// The earliest rule here.
    pub first_rule: u32,
    /// The most entries in one slot.
    pub longest_chain: usize,
    /// A power of two of them.
    words: Box<[Word]>,
    /// The first entry of each slot in use, in the slots' order, and then all others.
    entries: Box<[Entry<A>]>,
}

/// The packets that have an entry to be compared with.
pub struct Found {
    packets: Places,
    /// Each one's entry, by its place.
    entries: [u32; BURST],
}

impl Found {
    pub const NONE: Self = Self { packets: Places(0), entries: [0; BURST] };
}

/// Thirty-two slots.
#[derive(Clone, Copy, Default)]
struct Word {
    used: u32,
    /// The slots in use in earlier words.
    before: u32,
}

impl Word {
    #[inline]
    fn rank(self, bit: u32) -> u32 {
        self.before + (self.used & ((1 << bit) - 1)).count_ones()
    }
}

impl<const A: usize> Table<A> {
    /// `group` has at least one member.
    pub fn new(Group { mask, members }: Group<A>, all: &[Entry<A>]) -> Self {
        let size = (members.len() * SLOTS_FOR_AN_ENTRY / 32).next_power_of_two().max(LEAST_WORDS);
        let slots: Vec<_> = members
            .iter()
            .map(|member| (member.key & mask).hash())
            .map(|slot| ((slot as usize / 32) & (size - 1), slot % 32))
            .collect();
        let mut words = vec![Word::default(); size];
        slots.iter().for_each(|&(word, bit)| words[word].used |= 1 << bit);
        let mut chains = 0;
        for word in &mut words {
            word.before = chains;
            chains += word.used.count_ones();
        }
        let first = all[members[0].entry as usize];
        let mut entries = vec![first; members.len()];
        let mut lengths = vec![0; chains as usize];
        // Backwards, so that each chain ends up in the rules' order.
        let mut spare = entries.len();
        for (member, (word, bit)) in members.iter().zip(slots).rev() {
            let head = words[word].rank(bit) as usize;
            let mut entry = all[member.entry as usize];
            if lengths[head] > 0 {
                spare -= 1;
                entries[spare] = entries[head];
                entry.next = spare as u32;
            }
            entries[head] = entry;
            lengths[head] += 1;
        }
        let longest_chain = lengths.into_iter().max().unwrap_or(0);
        Self { mask, first_rule: first.rule, longest_chain, words: words.into(), entries: entries.into() }
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.words) + size_of_val(&*self.entries)
    }

    /// Lists the packets that find an entry, and starts to fetch those. `best` must be 0 for one of the other family.
    ///
    /// Whether a packet finds an entry, and whether that matches, is as good as random. So each stage lists the packets
    /// for the next without a branch, and their cache misses overlap.
    #[inline(always)]
    pub fn probe(&self, keys: &Keys<A>, best: &[u32; BURST], found: &mut Found) {
        assert!(!self.words.is_empty());
        let (words, entries, mask, first_rule) = (&*self.words, &*self.entries, self.mask, self.first_rule);
        let open = Places::of(best.iter().map(|&best| best > first_rule));
        let word = |slot: u32| words[(slot as usize / 32) & (words.len() - 1)];
        let slots = &mut [0; BURST];
        let slots = keys.hashes(mask, slots);
        let used = Places::of(slots.iter().map(|&slot| word(slot).used >> (slot % 32) & 1 != 0));
        found.packets = Places(used.0 & open.0);
        for packet in found.packets {
            let entry = word(slots[packet]).rank(slots[packet] % 32);
            prefetch(&entries[entry as usize]);
            found.entries[packet] = entry;
        }
    }

    /// Lowers the `best` of each packet that was found to its first rule here.
    #[inline(always)]
    pub fn compare(&self, headers: &[Header], found: &mut Found, best: &mut [u32; BURST], lists: &Lists) {
        let (entries, mut packets) = (&*self.entries, found.packets);
        while packets.0 != 0 {
            for packet in std::mem::take(&mut packets) {
                let entry = &entries[found.entries[packet] as usize];
                let matches = entry.matches(&headers[packet], lists);
                let first = select_unpredictable(matches, entry.rule.min(best[packet]), best[packet]);
                (best[packet], found.entries[packet]) = (first, entry.next);
                packets.0 |= u64::from((entry.next != 0) & (entry.rule < first)) << packet;
            }
        }
    }
}

#[inline]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "prefetching has no safe form")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
}
