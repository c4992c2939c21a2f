//! Sets of addresses.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

/// How many prefixes a message names.
const NAMED: usize = 3;

/// The first and the last address.
type Range = (u128, u128);

/// For IPv4 and for IPv6, sorted ranges that neither overlap nor touch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<IpNet>", into = "Vec<IpNet>")]
pub struct Space([Vec<Range>; 2]);

impl Space {
    pub fn of<'a>(prefixes: impl IntoIterator<Item = &'a IpNet>) -> Self {
        let mut families = [Vec::new(), Vec::new()];
        for prefix in prefixes {
            let ((family, first), (_, last)) = (number(prefix.network()), number(prefix.broadcast()));
            families[family].push((first, last));
        }
        Self(families.map(merged))
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    pub fn contains(&self, address: IpAddr) -> bool {
        let (family, number) = number(address);
        let ranges = &self.0[family];
        ranges.get(ranges.partition_point(|range| range.1 < number)).is_some_and(|range| range.0 <= number)
    }

    pub fn with(&self, other: &Self) -> Self {
        Self([0, 1].map(|family| merged([&self.0[family][..], &other.0[family]].concat())))
    }

    pub fn without(&self, other: &Self) -> Self {
        Self([0, 1].map(|family| difference(&self.0[family], &other.0[family])))
    }

    pub fn within(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }

    /// The fewest prefixes that make it up, in order.
    pub fn prefixes(&self) -> Vec<IpNet> {
        let mut prefixes = Vec::new();
        for (ranges, width) in self.0.iter().zip([Ipv4Addr::BITS, Ipv6Addr::BITS]) {
            for &(mut first, last) in ranges {
                loop {
                    let fitting = (last - first).checked_add(1).map_or(u128::BITS, u128::ilog2);
                    let host_bits = first.trailing_zeros().min(fitting);
                    let address = match width {
                        Ipv4Addr::BITS => IpAddr::from(Ipv4Addr::from_bits(first as u32)),
                        _ => Ipv6Addr::from_bits(first).into(),
                    };
                    let prefix = IpNet::new_assert(address, (width - host_bits) as u8);
                    prefixes.push(prefix);
                    match number(prefix.broadcast()).1 {
                        end if end == last => break,
                        end => first = end + 1,
                    }
                }
            }
        }
        prefixes
    }
}

fn number(address: IpAddr) -> (usize, u128) {
    match address {
        IpAddr::V4(address) => (0, address.to_bits().into()),
        IpAddr::V6(address) => (1, address.to_bits()),
    }
}

fn merged(mut ranges: Vec<Range>) -> Vec<Range> {
    ranges.sort();
    ranges.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1.saturating_add(1);
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    ranges
}

fn difference(ranges: &[Range], mut holes: &[Range]) -> Vec<Range> {
    let mut rest = Vec::new();
    'ranges: for &(mut first, last) in ranges {
        holes = &holes[holes.partition_point(|hole| hole.1 < first)..];
        for hole in holes.iter().take_while(|hole| hole.0 <= last) {
            if hole.0 > first {
                rest.push((first, hole.0 - 1));
            }
            if hole.1 >= last {
                continue 'ranges;
            }
            first = hole.1 + 1;
        }
        rest.push((first, last));
    }
    rest
}

impl From<Vec<IpNet>> for Space {
    fn from(prefixes: Vec<IpNet>) -> Self {
        Self::of(&prefixes)
    }
}

impl From<Space> for Vec<IpNet> {
    fn from(space: Space) -> Self {
        space.prefixes()
    }
}

impl fmt::Display for Space {
    /// Its first few prefixes.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefixes = self.prefixes();
        f.write_str(&prefixes.iter().take(NAMED).map(ToString::to_string).collect::<Vec<_>>().join(", "))?;
        if prefixes.len() > NAMED { write!(f, " and {} more", prefixes.len() - NAMED) } else { Ok(()) }
    }
}
