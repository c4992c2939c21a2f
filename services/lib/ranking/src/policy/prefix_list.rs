//! Prefix lists, written as routers take them: `192.0.2.0/24`, or `10.0.0.0/8 ge 16 le 24`.

use std::{
    collections::{BTreeSet, HashMap},
    ops::RangeInclusive,
    str::FromStr,
};

use ipnet::IpNet;

/// The prefixes inside one, that have these lengths.
pub(super) struct Entry(IpNet, RangeInclusive<u8>);

impl FromStr for Entry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || format!("{text:?} is not a prefix, such as 192.0.2.0/24 or 2001:db8::/32 ge 40 le 48");
        let lower = text.to_ascii_lowercase();
        let words: Vec<_> = lower.split_whitespace().collect();
        let (prefix, bounds) = words.split_first().ok_or_else(malformed)?;
        let prefix: IpNet = prefix.parse().map_err(|_| malformed())?;
        if prefix != prefix.trunc() {
            return Err(format!("{prefix} has bits set beyond its length: its network is {}", prefix.trunc()));
        }
        let (own, longest) = (prefix.prefix_len(), prefix.max_prefix_len());
        let length = |word: &str| word.parse::<u8>().map_err(|_| malformed());
        let (min, max) = match *bounds {
            [] => (own, own),
            ["ge", min] => (length(min)?, longest),
            ["le", max] => (own, length(max)?),
            ["ge", min, "le", max] | ["le", max, "ge", min] => (length(min)?, length(max)?),
            _ => return Err(malformed()),
        };
        if ![own, min, max, longest].is_sorted() {
            return Err(format!("{text:?} needs lengths from {own} to {longest}, with ge no greater than le"));
        }
        Ok(Self(prefix, min..=max))
    }
}

/// A lookup takes a step for each distinct length in the list, however many entries there are.
#[derive(Debug, Default)]
pub(super) struct PrefixList {
    entries: HashMap<IpNet, Vec<RangeInclusive<u8>>>,
    lengths: BTreeSet<u8>,
}

impl PrefixList {
    pub fn new(entries: Vec<Entry>) -> Self {
        let mut list = Self::default();
        for Entry(prefix, lengths) in entries {
            list.lengths.insert(prefix.prefix_len());
            list.entries.entry(prefix).or_default().push(lengths);
        }
        list
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn contains(&self, prefix: &IpNet) -> bool {
        let covering = self.lengths.range(..=prefix.prefix_len()).flat_map(|length| IpNet::new(prefix.addr(), *length));
        let mut ranges = covering.filter_map(|cover| self.entries.get(&cover.trunc())).flatten();
        ranges.any(|lengths| lengths.contains(&prefix.prefix_len()))
    }
}
