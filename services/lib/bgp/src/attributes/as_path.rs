//! AS paths, in both widths of ASN (RFC 4271 4.3, RFC 6793).

use std::fmt;

const SET: u8 = 1;
const SEQUENCE: u8 = 2;
const CONFED_SEQUENCE: u8 = 3;
const CONFED_SET: u8 = 4;
const MAX_SEGMENT: usize = 255;

/// Stands for an ASN that does not fit in two bytes.
pub const AS_TRANS: u16 = 23456;

/// An ASN as a speaker of 2-byte ASNs sees it.
pub fn narrow_asn(asn: u32) -> u16 {
    u16::try_from(asn).unwrap_or(AS_TRANS)
}

/// How many bytes an ASN takes in AS_PATH and AGGREGATOR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsnWidth {
    /// Two, with the true ASNs in AS4_PATH and AS4_AGGREGATOR.
    Two,
    /// Four.
    Four,
}

impl AsnWidth {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Two => 2,
            Self::Four => 4,
        }
    }

    fn read(self, asns: &[u8]) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator {
        asns.chunks_exact(self.bytes()).map(|asn| asn.iter().fold(0, |high, &low| high << 8 | u32::from(low)))
    }
}

#[derive(Clone, Copy)]
struct Segment<'a> {
    kind: u8,
    asns: &'a [u8],
    width: AsnWidth,
}

impl Segment<'_> {
    fn asns(&self) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator {
        self.width.read(self.asns)
    }

    fn length(&self) -> usize {
        if self.kind == SET { 1 } else { self.asns().len() }
    }
}

/// Splits a path. A malformed segment is the last item.
fn segments(mut path: &[u8], width: AsnWidth) -> impl Iterator<Item = Result<Segment<'_>, &'static str>> {
    std::iter::from_fn(move || match *std::mem::take(&mut path) {
        [] => None,
        [_] => Some(Err("a stray byte follows the last segment")),
        [_, 0, ..] => Some(Err("a segment is empty")),
        [kind @ SET..=CONFED_SET, count, ref rest @ ..] => {
            let Some((asns, rest)) = rest.split_at_checked(usize::from(count) * width.bytes()) else {
                return Some(Err("a segment runs past its end"));
            };
            path = rest;
            Some(Ok(Segment { kind, asns, width }))
        }
        _ => Some(Err("a segment is of an unknown type")),
    })
}

fn write_segment(kind: u8, asns: impl ExactSizeIterator<Item = u32>, out: &mut Vec<u8>) {
    out.extend([kind, asns.len() as u8]);
    out.extend(asns.flat_map(u32::to_be_bytes));
}

/// RFC 7606 7.2, and RFC 5065 5 for a peer outside any confederation of ours.
pub fn check(path: &[u8], width: AsnWidth) -> Result<(), String> {
    segments(path, width).try_for_each(|segment| match segment? {
        Segment { kind: CONFED_SEQUENCE | CONFED_SET, .. } => Err("it has a confederation segment".into()),
        segment => check_asns(segment.asns, width),
    })
}

/// RFC 7607.
pub fn check_asns(asns: &[u8], width: AsnWidth) -> Result<(), String> {
    if width.read(asns).any(|asn| asn == 0) { Err("it holds AS 0".into()) } else { Ok(()) }
}

/// Checks an AS4_PATH, and leaves out its confederation segments (RFC 6793 6).
pub fn read_as4_path(path: &[u8]) -> Result<Vec<u8>, String> {
    if path.is_empty() {
        return Err("it is empty".into());
    }
    let mut kept = Vec::new();
    for segment in segments(path, AsnWidth::Four) {
        let segment = segment?;
        if matches!(segment.kind, SET | SEQUENCE) {
            write_segment(segment.kind, segment.asns(), &mut kept);
        }
    }
    check(&kept, AsnWidth::Four).map(|()| kept)
}

/// Widens a valid 2-byte path, taking its end from the AS4_PATH unless that is the longer (RFC 6793 4.2.3).
pub fn widen(narrow: &[u8], as4_path: &[u8]) -> Vec<u8> {
    let narrow = || segments(narrow, AsnWidth::Two).flatten();
    let length: usize = narrow().map(|segment| segment.length()).sum();
    let (mut leading, tail) = match length.checked_sub(AsPath(as4_path).length()) {
        Some(leading) => (leading, as4_path),
        None => (length, &[][..]),
    };
    let mut wide = Vec::new();
    for segment in narrow() {
        if leading == 0 {
            break;
        }
        let taken = if segment.kind == SET { MAX_SEGMENT } else { leading };
        write_segment(segment.kind, segment.asns().take(taken), &mut wide);
        leading = leading.saturating_sub(segment.length());
    }
    wide.extend(tail);
    wide
}

/// A route's AS path. It is displayed as bgpdump does: `1 2 {3,4}`.
#[derive(Clone, Copy)]
pub struct AsPath<'a>(pub(crate) &'a [u8]);

impl<'a> AsPath<'a> {
    fn segments(&self) -> impl Iterator<Item = Segment<'a>> + use<'a> {
        segments(self.0, AsnWidth::Four).flatten()
    }

    /// The length for the decision process, in which a set counts as one (RFC 4271 9.1.2.2).
    pub fn length(&self) -> usize {
        self.segments().map(|segment| segment.length()).sum()
    }

    /// The neighbouring AS, unless the path is empty or begins with a set.
    pub fn first(&self) -> Option<u32> {
        self.segments().next().filter(|segment| segment.kind == SEQUENCE)?.asns().next()
    }

    /// The originating AS, unless the path is empty or ends with a set.
    pub fn origin(&self) -> Option<u32> {
        self.segments().last().filter(|segment| segment.kind == SEQUENCE)?.asns().next_back()
    }

    /// Every ASN from the neighbour to the origin, with those of sets and with repeats.
    pub fn asns(&self) -> impl DoubleEndedIterator<Item = u32> + use<'a> {
        // Segments can only be found from the front. All but the last are kept aside, and most paths have only one.
        let (mut leading, mut last) = (Vec::new(), None);
        for segment in self.segments() {
            leading.extend(last.replace(segment.asns));
        }
        leading.into_iter().chain(last).flat_map(|asns| asns.as_chunks().0).map(|&asn| u32::from_be_bytes(asn))
    }

    /// Whether the path holds an AS_SET.
    pub fn has_set(&self) -> bool {
        self.segments().any(|segment| segment.kind == SET)
    }

    /// The path in 2-byte ASNs, and whether that lost any of them (RFC 6793 4.2.2).
    pub(crate) fn narrowed(&self) -> (Vec<u8>, bool) {
        let mut path = Vec::new();
        for segment in self.segments() {
            path.extend([segment.kind, segment.asns().len() as u8]);
            path.extend(segment.asns().flat_map(|asn| narrow_asn(asn).to_be_bytes()));
        }
        (path, self.segments().any(|segment| segment.asns().any(|asn| asn > u16::MAX.into())))
    }

    /// The path with `asns` in front. They fill a leading sequence and then start new ones (RFC 4271 5.1.2).
    pub(crate) fn prepended(&self, asns: &[u32]) -> Vec<u8> {
        let mut leading = asns.to_vec();
        let mut rest = self.0;
        if let Some(first) = self.segments().next().filter(|segment| segment.kind == SEQUENCE) {
            leading.extend(first.asns());
            rest = &rest[2 + first.asns.len()..];
        }
        let mut path = Vec::new();
        for sequence in leading.rchunks(MAX_SEGMENT).rev() {
            write_segment(SEQUENCE, sequence.iter().copied(), &mut path);
        }
        path.extend(rest);
        path
    }
}

impl fmt::Display for AsPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, segment) in self.segments().enumerate() {
            let (open, between, close) = if segment.kind == SET { ("{", ",", "}") } else { ("", " ", "") };
            write!(f, "{}{open}", if index == 0 { "" } else { " " })?;
            for (index, asn) in segment.asns().enumerate() {
                write!(f, "{}{asn}", if index == 0 { "" } else { between })?;
            }
            f.write_str(close)?;
        }
        Ok(())
    }
}
