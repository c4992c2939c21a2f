//! Origin validation (RFC 6811).

use std::{cmp::Reverse, ops::BitXor};

use ipnet::IpNet;

/// A validated ROA payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Roa {
    /// The addresses that it covers.
    pub prefix: IpNet,
    /// The longest prefix that it allows.
    pub max_length: u8,
    /// The AS that may originate them. AS 0 allows nobody (RFC 6483 4).
    pub asn: u32,
}

/// RFC 6811 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Validity {
    /// No ROA covers the prefix.
    NotFound,
    /// A ROA allows the route.
    Valid,
    /// ROAs cover the prefix, and none allows the route.
    Invalid,
}

/// A set of ROAs, in 16 bytes for each of IPv4 and 32 for each of IPv6.
#[derive(Default, PartialEq, Eq)]
pub struct Roas {
    ipv4: Table<u32>,
    ipv6: Table<u128>,
}

impl Roas {
    /// How many there are. Those that differ only in their maximum length count once.
    pub fn len(&self) -> usize {
        self.ipv4.entries.len() + self.ipv6.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The state of a route. An `origin_asn` of 0 stands for a path that has no origin.
    pub fn validity(&self, prefix: &IpNet, origin_asn: u32) -> Validity {
        match prefix {
            IpNet::V4(net) => self.ipv4.validity(net.network().into(), net.prefix_len(), origin_asn),
            IpNet::V6(net) => self.ipv6.validity(net.network().into(), net.prefix_len(), origin_asn),
        }
    }
}

impl FromIterator<Roa> for Roas {
    fn from_iter<I: IntoIterator<Item = Roa>>(roas: I) -> Self {
        let (mut ipv4, mut ipv6) = (Vec::new(), Vec::new());
        for roa in roas {
            match roa.prefix {
                IpNet::V4(net) => ipv4.push(Entry::new(net.network().into(), roa)),
                IpNet::V6(net) => ipv6.push(Entry::new(net.network().into(), roa)),
            }
        }
        Self { ipv4: Table::new(ipv4), ipv6: Table::new(ipv6) }
    }
}

trait Address: Copy + Ord + BitXor<Output = Self> + Into<u128> {
    const BITS: u32 = size_of::<Self>() as u32 * 8;

    fn left_aligned(self) -> u128 {
        self.into() << (u128::BITS - Self::BITS)
    }

    /// The first 16 bits.
    fn block(self) -> usize {
        (self.left_aligned() >> 112) as usize
    }
}

impl Address for u32 {}
impl Address for u128 {}

#[derive(PartialEq, Eq)]
struct Entry<A> {
    address: A,
    length: u8,
    max_length: u8,
    asn: u32,
    /// One past the last entry of the nearest shorter prefix that holds this one, or 0.
    outer: u32,
}

impl<A: Address> Entry<A> {
    fn new(address: A, Roa { prefix, max_length, asn }: Roa) -> Self {
        Self { address, length: prefix.prefix_len(), max_length, asn, outer: 0 }
    }

    fn key(&self) -> (A, u8, u32) {
        (self.address, self.length, self.asn)
    }

    fn covers(&self, address: A, length: u8) -> bool {
        self.length <= length && (self.address ^ address).left_aligned().leading_zeros() >= self.length.into()
    }
}

/// Entries in order of their keys. Whatever covers an address is the last prefix that starts at or before it, or
/// holds that prefix. So a lookup is one binary search and a short walk outwards.
#[derive(Default, PartialEq, Eq)]
struct Table<A> {
    entries: Box<[Entry<A>]>,
    /// Where the entries of each block start, and the last ones end. It spares the search most of its cache misses.
    blocks: Box<[u32]>,
}

impl<A: Address> Table<A> {
    fn new(mut entries: Vec<Entry<A>>) -> Self {
        entries.sort_by_key(|entry| (entry.key(), Reverse(entry.max_length)));
        entries.dedup_by_key(|entry| entry.key());
        for index in 0..entries.len() {
            let Entry { address, length, .. } = entries[index];
            let holder = outwards(&entries, index).find(|(_, e)| e.length < length && e.covers(address, length));
            entries[index].outer = holder.map_or(0, |(end, _)| end as u32);
        }
        let start = |block| entries.partition_point(|entry| entry.address.block() < block) as u32;
        Self { blocks: (0..=1 << 16).map(start).collect(), entries: entries.into() }
    }

    fn validity(&self, address: A, length: u8, origin_asn: u32) -> Validity {
        let Some(&[start, end]) = self.blocks.get(address.block()..address.block() + 2) else {
            return Validity::NotFound;
        };
        let (start, end) = (start as usize, end as usize);
        let nearest = start + self.entries[start..end].partition_point(|entry| entry.address <= address);
        let mut validity = Validity::NotFound;
        for (end, last) in outwards(&self.entries, nearest).filter(|(_, entry)| entry.covers(address, length)) {
            let of_origin = if last.asn == origin_asn { Some(last) } else { self.sibling(end, origin_asn) };
            if origin_asn != 0 && of_origin.is_some_and(|entry| length <= entry.max_length) {
                return Validity::Valid;
            }
            validity = Validity::Invalid;
        }
        validity
    }

    /// The entry for another AS of the prefix whose entries end at `end`.
    fn sibling(&self, end: usize, asn: u32) -> Option<&Entry<A>> {
        let Entry { address, length, .. } = self.entries[end - 1];
        let before = &self.entries[self.blocks[address.block()] as usize..end];
        before.binary_search_by_key(&(address, length, asn), Entry::key).ok().map(|index| &before[index])
    }
}

/// The entry just before `end`, and then the last entry of each prefix that holds it, each with the index after it.
fn outwards<A>(entries: &[Entry<A>], end: usize) -> impl Iterator<Item = (usize, &Entry<A>)> {
    let before = |end: usize| Some((end, &entries[end.checked_sub(1)?]));
    std::iter::successors(before(end), move |(_, entry)| before(entry.outer as usize))
}
