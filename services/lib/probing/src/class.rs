//! The sizes that packets are padded to.

/// How many size classes there are.
pub const CLASSES: usize = 5;
const SIZES: [usize; CLASSES] = [128, 256, 512, 1024, usize::MAX];

/// All that a path can learn of a packet's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class(u8);

impl Class {
    /// From the smallest to the largest.
    pub const ALL: [Self; CLASSES] = [Self(0), Self(1), Self(2), Self(3), Self(4)];

    /// The class of a plaintext, before or after it is padded.
    #[inline]
    pub fn of(length: usize) -> Self {
        Self(SIZES.iter().filter(|&&size| size < length).count() as u8)
    }

    /// Its place in [`Self::ALL`].
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// The length of its plaintexts on a path that carries up to `largest` bytes, which must be above 1,024.
    #[inline]
    pub fn padded(self, largest: usize) -> usize {
        SIZES[self.index()].min(largest)
    }
}

/// Packets of each class.
pub type Counts = [u64; CLASSES];

pub fn add(sum: &mut Counts, counts: Counts) {
    sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
}
