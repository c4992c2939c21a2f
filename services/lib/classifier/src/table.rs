//! One hash table, and the search of a burst in it.

use std::hint::select_unpredictable;

use ixward_packet::Header;

use crate::{
    BURST,
    entry::{Entry, Lists},
    key::Key,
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

/// The index of a key's word among `words`, and its bit there.
#[inline]
fn slot<const A: usize>(key: Key<A>, words: usize) -> (usize, u32) {
    let hash = key.hash() >> 24;
    ((hash / 32) as usize & (words - 1), hash as u32 % 32)
}

impl<const A: usize> Table<A> {
    /// `group` has at least one member.
    pub fn new(Group { mask, members }: Group<A>, all: &[Entry<A>]) -> Self {
        let size = (members.len() * SLOTS_FOR_AN_ENTRY / 32).next_power_of_two().max(LEAST_WORDS);
        let slots: Vec<_> = members.iter().map(|member| slot(member.key & mask, size)).collect();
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

    /// Lowers each packet's `best` to its first rule here. It must be 0 for a packet of the other family.
    ///
    /// Whether a packet finds an entry, and whether that matches, is as good as random. So each stage lists the packets
    /// for the next without a branch, and their cache misses overlap.
    #[inline(never)]
    pub fn search(&self, headers: &[Header], best: &mut [u32; BURST], lists: &Lists) {
        assert!(!self.words.is_empty() && headers.len() <= BURST);
        let (words, entries, mask, first_rule) = (&*self.words, &*self.entries, self.mask, self.first_rule);
        // Each is a packet's index in the low bits, under its slot and later under its entry's index.
        let (mut waiting, mut count) = ([0usize; BURST], 0);
        for (packet, header) in headers.iter().enumerate() {
            let (word, bit) = slot(Key::of(header) & mask, words.len());
            waiting[count % BURST] = (word * 32 + bit as usize) * BURST + packet;
            count += (words[word].used >> bit & u32::from(best[packet] > first_rule)) as usize;
        }
        for waiting in &mut waiting[..count] {
            let slot = *waiting / BURST;
            let entry = words[slot / 32].rank(slot as u32 % 32) as usize;
            prefetch(&entries[entry]);
            *waiting = entry * BURST + *waiting % BURST;
        }
        while count > 0 {
            for at in 0..std::mem::take(&mut count) {
                let (packet, entry) = (waiting[at % BURST] % BURST, &entries[waiting[at % BURST] / BURST]);
                let matches = entry.matches(&headers[packet], lists);
                best[packet] = select_unpredictable(matches, entry.rule.min(best[packet]), best[packet]);
                waiting[count % BURST] = entry.next as usize * BURST + packet;
                count += usize::from((entry.next != 0) & (entry.rule < best[packet]));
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
