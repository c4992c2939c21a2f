//! How often each key has occurred in a batch.

/// Keys are random, so each is its own hash. Most are new, and a general table would put each in a cold cache line.
/// Here they are appended, and only a small index is written at random.
#[derive(Default)]
pub struct Counters {
    /// Open addressing, at most a quarter full. Each is a place in `seen` from 1, or 0 if it is free.
    slots: Vec<u32>,
    seen: Vec<(u64, u16)>,
}

impl Counters {
    pub fn clear(&mut self) {
        self.slots.fill(0);
        self.seen.clear();
    }

    /// Counts each item's key, and calls `visit` with how often it had occurred before.
    #[inline]
    pub fn count<T>(&mut self, items: &mut [T], key: impl Fn(&T) -> u64, visit: impl Fn(&mut T, u16)) {
        let mut used = self.seen.len();
        self.reserve(items.len());
        self.seen.resize(used + items.len(), (0, 0));
        let (slots, seen) = (&mut self.slots[..], &mut self.seen[..]);
        for item in items {
            let key = key(item);
            let slot = slot(slots, seen, key);
            let count = if *slot == 0 {
                seen[used].0 = key;
                used += 1;
                *slot = used as u32;
                0
            } else {
                let count = &mut seen[*slot as usize - 1].1;
                *count += 1;
                *count
            };
            visit(item, count);
        }
        self.seen.truncate(used);
    }

    fn reserve(&mut self, more: usize) {
        let needed = (4 * (self.seen.len() + more)).next_power_of_two();
        if needed > self.slots.len() {
            self.slots = vec![0; needed];
            for (place, &(key, _)) in (1..).zip(&self.seen) {
                *slot(&mut self.slots, &self.seen, key) = place;
            }
        }
    }
}

/// The key's own, or else a free one.
#[inline(always)]
fn slot<'a>(slots: &'a mut [u32], seen: &[(u64, u16)], key: u64) -> &'a mut u32 {
    let last = slots.len() - 1;
    let mut at = key as usize & last;
    while slots[at] != 0 && seen[slots[at] as usize - 1].0 != key {
        at = (at + 1) & last;
    }
    &mut slots[at]
}
