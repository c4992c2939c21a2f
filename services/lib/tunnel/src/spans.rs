//! Longest-prefix match, flattened to a binary search.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;

use crate::Prefixes;

/// For each family, the addresses at which the value changes.
pub struct Spans<T>([Vec<(u128, Option<T>)>; 2]);

impl<T> Default for Spans<T> {
    fn default() -> Self {
        Self([Vec::new(), Vec::new()])
    }
}

/// Whose an address is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side<Link = ()> {
    Own,
    Peer(Link),
}

impl Prefixes {
    pub(crate) fn sides<Link: Copy>(&self, link: Link) -> impl Iterator<Item = (IpNet, Side<Link>)> {
        let own = self.own.iter().map(|&prefix| (prefix, Side::Own));
        own.chain(self.peer.iter().map(move |&prefix| (prefix, Side::Peer(link))))
    }
}

fn split(address: IpAddr) -> (usize, u128) {
    match address {
        IpAddr::V4(address) => (0, address.to_bits().into()),
        IpAddr::V6(address) => (1, address.to_bits()),
    }
}

impl<T: Copy + Ord> Spans<T> {
    /// Where a prefix is given twice, the least value holds.
    pub fn new(prefixes: impl Iterator<Item = (IpNet, T)>) -> Self {
        let mut sorted: Vec<_> = prefixes.map(|(prefix, value)| (prefix.trunc(), value)).collect();
        sorted.sort_unstable_by_key(|&(prefix, value)| (prefix.addr(), prefix.prefix_len(), value));
        sorted.dedup_by_key(|(prefix, _)| *prefix);
        let (v4, v6) = sorted.split_at(sorted.partition_point(|(prefix, _)| prefix.addr().is_ipv4()));
        Self([v4, v6].map(flatten))
    }

    #[inline]
    pub fn get(&self, address: IpAddr) -> Option<T> {
        let (family, bits) = split(address);
        let starts = &self.0[family];
        starts[..starts.partition_point(|&(start, _)| start <= bits)].last()?.1
    }

    /// The addresses of one family that have a value, in order.
    pub fn ranges(&self, is_v6: bool, value: T) -> impl Iterator<Item = RangeInclusive<IpAddr>> {
        let starts = &self.0[usize::from(is_v6)];
        let address = move |bits: u128| if is_v6 { IpAddr::V6(bits.into()) } else { IpAddr::V4((bits as u32).into()) };
        let ends = starts.iter().skip(1).map(|(next, _)| next - 1).chain([u128::MAX]);
        let chosen = starts.iter().zip(ends).filter(move |((_, found), _)| *found == Some(value));
        chosen.map(move |(&(start, _), end)| address(start)..=address(end))
    }
}

/// Takes one family's prefixes, each before those inside it.
fn flatten<T: Copy + Eq>(prefixes: &[(IpNet, T)]) -> Vec<(u128, Option<T>)> {
    let mut starts: Vec<(u128, Option<T>)> = Vec::new();
    let mut begin = |start, value| {
        starts.pop_if(|last| last.0 == start);
        if starts.last().and_then(|last| last.1) != value {
            starts.push((start, value));
        }
    };
    let mut around: Vec<(u128, T)> = Vec::new();
    for next in prefixes.iter().map(Some).chain([None]) {
        let first = next.map_or(u128::MAX, |(prefix, _)| split(prefix.network()).1);
        while let Some((last, _)) = around.pop_if(|(last, _)| *last < first) {
            begin(last + 1, around.last().map(|&(_, value)| value));
        }
        if let Some(&(prefix, value)) = next {
            begin(first, Some(value));
            around.push((split(prefix.broadcast()).1, value));
        }
    }
    starts
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    /// Few enough bits vary for prefixes to nest, and to touch both ends of each family.
    fn address(rng: &mut StdRng) -> IpAddr {
        let bits = rng.random::<u128>() & 0xf << 124 | if rng.random() { u128::MAX >> 4 } else { 0 };
        if rng.random() { IpAddr::V6(bits.into()) } else { IpAddr::V4(((bits >> 96) as u32).into()) }
    }

    #[test]
    fn spans_agree_with_a_scan_for_the_longest_prefix() {
        let mut rng = StdRng::seed_from_u64(1);
        for _ in 0..1000 {
            let mut prefix = || {
                let host = IpNet::from(address(&mut rng));
                let length = if rng.random_bool(0.2) { host.prefix_len() } else { rng.random_range(0..6) };
                (IpNet::new_assert(host.addr(), length), rng.random_range(0..3))
            };
            let prefixes: Vec<(IpNet, u8)> = (0..12).map(|_| prefix()).collect();
            let spans = Spans::new(prefixes.iter().copied());
            for address in (0..40).map(|_| address(&mut rng)) {
                let around = prefixes.iter().filter(|(prefix, _)| prefix.contains(&address));
                let best = around.min_by_key(|&&(prefix, value)| (!prefix.prefix_len(), value)).map(|it| it.1);
                assert_eq!(spans.get(address), best, "{address} in {prefixes:?}");
                assert_eq!(spans.ranges(address.is_ipv6(), 1).any(|range| range.contains(&address)), best == Some(1));
            }
        }
    }
}
