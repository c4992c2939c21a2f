//! Token buckets.

use std::{collections::BTreeMap, time::Instant};

use ixward_firewall::{Bucket, Unit};

/// Tokens are counted in billionths, so that no nanosecond's worth is rounded away.
const PARTS: u128 = 1_000_000_000;

#[derive(Default)]
pub struct Buckets(BTreeMap<u128, Level>);

struct Level {
    parts: u128,
    filled: Instant,
}

impl Buckets {
    /// Takes a packet's tokens from all of the buckets, or from none.
    pub fn take(&mut self, buckets: &[Bucket], bytes: usize, now: Instant) -> bool {
        let price = |bucket: &Bucket| match bucket.limit.unit {
            Unit::Packets => PARTS,
            Unit::Bytes => PARTS * bytes as u128,
        };
        let has_room = buckets.iter().all(|bucket| self.level(bucket, now).parts >= price(bucket));
        if has_room {
            buckets.iter().for_each(|bucket| self.level(bucket, now).parts -= price(bucket));
        }
        has_room
    }

    /// Forgets the other buckets.
    pub fn retain(&mut self, is_named: impl Fn(u128) -> bool) {
        self.0.retain(|&id, _| is_named(id));
    }

    fn level(&mut self, &Bucket { id, limit }: &Bucket, now: Instant) -> &mut Level {
        let full = u128::from(limit.burst) * PARTS;
        let level = self.0.entry(id).or_insert(Level { parts: full, filled: now });
        if now > level.filled {
            level.parts = level.parts.saturating_add((now - level.filled).as_nanos().saturating_mul(limit.rate.into()));
            level.filled = now;
        }
        level.parts = level.parts.min(full);
        level
    }
}
