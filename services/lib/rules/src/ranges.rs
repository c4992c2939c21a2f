//! Sets of numbers.

use std::{ops::RangeInclusive, sync::Arc};

use smallvec::SmallVec;

/// A set of ports, lengths or other numbers. Equal sets have one form: ascending ranges with gaps between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranges(Bounds);

/// Sixteen bytes, because every rule has room for seven sets and an enclave's memory is scarce.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Bounds {
    Few(u8, [(u16, u16); FEW]),
    Many(Arc<Vec<(u16, u16)>>),
}

const FEW: usize = 3;

impl Ranges {
    /// The union of `ranges`, in any order.
    pub fn new(ranges: impl IntoIterator<Item = RangeInclusive<u16>>) -> Self {
        let ranges = ranges.into_iter().filter(|range| !range.is_empty());
        let mut bounds: SmallVec<[(u16, u16); FEW]> = ranges.map(RangeInclusive::into_inner).collect();
        bounds.sort_unstable();
        bounds.dedup_by(|next, kept| {
            let joins = next.0 <= kept.1.saturating_add(1);
            if joins {
                kept.1 = kept.1.max(next.1);
            }
            joins
        });
        Self(match bounds.len() {
            count @ ..=FEW => Bounds::Few(count as u8, std::array::from_fn(|at| *bounds.get(at).unwrap_or(&(0, 0)))),
            _ => Bounds::Many(bounds.to_vec().into()),
        })
    }

    /// The first and last number of each range, in ascending order.
    #[inline]
    pub fn bounds(&self) -> &[(u16, u16)] {
        match &self.0 {
            Bounds::Few(count, bounds) => &bounds[..usize::from(*count)],
            Bounds::Many(bounds) => bounds,
        }
    }

    /// The least and the greatest number, unless the set is empty.
    pub fn hull(&self) -> Option<(u16, u16)> {
        Some((self.bounds().first()?.0, self.bounds().last()?.1))
    }

    /// Whether `number` is in the set.
    #[inline]
    pub fn contains(&self, number: u16) -> bool {
        self.spans(number, number)
    }

    /// Whether every number from `low` to `high` is in the set.
    #[inline]
    pub(crate) fn spans(&self, low: u16, high: u16) -> bool {
        let candidate = self.bounds().get(self.bounds().partition_point(|range| range.1 < high));
        candidate.is_some_and(|range| range.0 <= low)
    }
}

impl From<u16> for Ranges {
    fn from(number: u16) -> Self {
        (number..=number).into()
    }
}

impl From<RangeInclusive<u16>> for Ranges {
    fn from(range: RangeInclusive<u16>) -> Self {
        let (low, high) = range.into_inner();
        if low <= high { Self(Bounds::Few(1, [(low, high), (0, 0), (0, 0)])) } else { Self::new([]) }
    }
}
