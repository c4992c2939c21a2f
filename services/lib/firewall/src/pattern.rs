//! A set of packets as values under masks.

use ixward_matching::{Bits, Field};
use ixward_packet::{Family, Fragment};
use ixward_rules::{Fragments, Ranges, Shape};

/// A range is cut into prefixes of these lengths. It has a mask for each, used or not, so its bounds do not show.
/// With 3 and 6, the commonest range, 1024-65535, takes 14 rows.
const RANGE_LENGTHS: [u32; 4] = [3, 6, 11, 16];
/// The rows that a range is taken to have at each length. Plans go by this, since the true number would show its bounds.
const NOMINAL_ROWS: f64 = 8.0;
/// So few numbers are listed one by one. Plans take them for one, since the true number would show in the masks.
const SHORT_LIST: usize = 32;

/// The values of one field under one mask.
struct Choice {
    mask: Bits,
    values: Vec<Bits>,
    nominal: f64,
}

/// For each field, the choices whose union it may be in.
pub struct Pattern(Vec<Vec<Choice>>);

/// The values under one mask: every way to take one from each field.
pub struct Values<'a>(Vec<&'a Choice>);

impl Pattern {
    pub fn of(shape: &Shape, family: Family) -> Self {
        let choice = |field, mask, values: Vec<u128>| Choice {
            mask: Bits::default().with(family, field, mask),
            nominal: values.len().div_ceil(SHORT_LIST) as f64,
            values: values.into_iter().map(|value| Bits::default().with(family, field, value)).collect(),
        };
        let mut fields = Vec::new();
        for (field, prefix) in [(Field::Source, shape.source), (Field::Destination, shape.destination)] {
            fields.push(vec![choice(field, prefix.mask(), vec![prefix.bits])]);
        }
        let flags = shape.tcp_flags;
        fields.push(vec![choice(Field::TcpFlags, (flags.set | flags.clear).into(), vec![flags.set.into()])]);
        let (mask, places) = fragments(shape.fragment);
        fields.push(vec![choice(Field::Fragment, mask, places)]);
        for (field, set) in [
            (Field::Protocol, &shape.protocol),
            (Field::Dscp, &shape.dscp),
            (Field::SourcePort, &shape.source_port),
            (Field::DestinationPort, &shape.destination_port),
            (Field::Length, &shape.length),
        ] {
            let (width, each) = (field.width(family), set.bounds().iter().flat_map(|&(low, high)| low..=high));
            let count: usize = set.bounds().iter().map(|&(low, high)| usize::from(high - low) + 1).sum();
            if count == 1 << width {
                continue;
            }
            fields.push(if width < 16 || count <= SHORT_LIST.max(2 * set.bounds().len()) {
                vec![choice(field, u128::MAX, each.map(u128::from).collect())]
            } else {
                let nominal = NOMINAL_ROWS * set.bounds().len() as f64;
                let ranged = |(length, values)| Choice { nominal, ..choice(field, u128::MAX << (16 - length), values) };
                RANGE_LENGTHS.into_iter().zip(prefixes(set)).map(ranged).collect()
            });
        }
        Self(fields)
    }

    /// Before any mask is merged.
    pub fn rows(&self) -> f64 {
        self.0.iter().map(|field| field.iter().map(|choice| choice.values.len() as f64).sum::<f64>()).product()
    }

    /// Each mask with its values, of which there may be none.
    pub fn groups(&self) -> impl Iterator<Item = (Bits, Values<'_>)> {
        combinations(self.0.iter().map(Vec::as_slice).collect())
            .map(|choices| (choices.iter().fold(Bits::default(), |mask, it| mask | it.mask), Values(choices)))
    }
}

impl Values<'_> {
    pub fn count(&self) -> f64 {
        self.0.iter().map(|choice| choice.values.len() as f64).product()
    }

    pub fn nominal(&self) -> f64 {
        self.0.iter().map(|choice| choice.nominal).product()
    }

    pub fn each(&self) -> impl Iterator<Item = Bits> {
        let lists = self.0.iter().map(|choice| choice.values.as_slice()).collect();
        combinations(lists).map(|values| values.into_iter().fold(Bits::default(), |all, &value| all | value))
    }
}

/// Every way to take one item from each list.
fn combinations<T>(lists: Vec<&[T]>) -> impl Iterator<Item = Vec<&T>> {
    (0..lists.iter().map(|list| list.len()).product()).map(move |mut number: usize| {
        let pick = |list: &&'_ [T]| {
            let index = number % list.len();
            number /= list.len();
            index
        };
        lists.iter().map(pick).zip(&lists).map(|(index, &list)| &list[index]).collect()
    })
}

/// The fewest prefixes that make up the set, by length.
fn prefixes(set: &Ranges) -> [Vec<u128>; 4] {
    let mut prefixes = [const { Vec::new() }; 4];
    for &(low, high) in set.bounds() {
        let (mut next, end) = (u128::from(low), u128::from(high) + 1);
        while next < end {
            let sizes = RANGE_LENGTHS.map(|length| 1 << (16 - length));
            let at = sizes.iter().position(|size| next % size == 0 && next + size <= end).expect("the last size is 1");
            prefixes[at].push(next);
            next += sizes[at];
        }
    }
    prefixes
}

fn fragments(set: Fragments) -> (u128, Vec<u128>) {
    match (set.none, set.first, set.later) {
        (true, true, true) => (0, vec![0]),
        (true, true, false) => (0b10, vec![0]),
        (false, true, true) => (0b01, vec![1]),
        _ => {
            let places = [Fragment::None, Fragment::First, Fragment::Later].into_iter();
            (0b11, places.filter(|&place| set.contains(place)).map(|place| place as u128).collect())
        }
    }
}
