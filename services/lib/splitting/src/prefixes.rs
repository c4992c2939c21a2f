//! The longest prefix that holds an address.

use std::net::IpAddr;

use ipnet::IpNet;

/// Sorted, so that the prefix sought is the last that starts at or before the address, or one around that.
#[derive(Default)]
pub struct Prefixes(Vec<Node>);

struct Node {
    first: IpAddr,
    last: IpAddr,
    /// The longest other prefix around this one.
    parent: Option<usize>,
    value: usize,
}

impl Prefixes {
    pub fn new(mut prefixes: Vec<(IpNet, usize)>) -> Self {
        prefixes.sort_unstable_by_key(|(prefix, _)| (prefix.network(), prefix.prefix_len()));
        let mut table = Self::default();
        for (prefix, value) in prefixes {
            let parent = table.around(table.0.len(), prefix.network());
            table.0.push(Node { first: prefix.network(), last: prefix.broadcast(), parent, value });
        }
        table
    }

    #[inline]
    pub fn find(&self, address: IpAddr) -> Option<usize> {
        self.around(self.0.partition_point(|node| node.first <= address), address).map(|index| self.0[index].value)
    }

    /// `started` prefixes start at or before the address.
    #[inline]
    fn around(&self, started: usize, address: IpAddr) -> Option<usize> {
        let mut index = started.checked_sub(1)?;
        while self.0[index].last < address {
            index = self.0[index].parent?;
        }
        Some(index)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn it_agrees_with_a_scan() {
        let rng = &mut StdRng::seed_from_u64(1);
        let address = |rng: &mut StdRng| match (rng.random(), rng.random::<u8>()) {
            (true, first) => IpAddr::from([first, 0, 0, 0]),
            (false, first) => IpAddr::from([u16::from(first) << 8, 0, 0, 0, 0, 0, 0, 0]),
        };
        for count in 0..100 {
            let mut prefixes: Vec<_> =
                (0..count).map(|_| IpNet::new(address(rng), rng.random_range(0..9)).unwrap().trunc()).collect();
            prefixes.sort();
            prefixes.dedup();
            let table = Prefixes::new(prefixes.iter().copied().zip(0..).collect());
            for address in (0..200).map(|_| address(rng)) {
                let longest = prefixes.iter().filter(|it| it.contains(&address)).max_by_key(|it| it.prefix_len());
                assert_eq!(table.find(address).map(|index| &prefixes[index]), longest);
            }
        }
    }
}
