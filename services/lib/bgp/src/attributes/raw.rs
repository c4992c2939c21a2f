//! A path attribute as flags, type code and uninterpreted value (RFC 4271 4.3).

use crate::Defect;

pub const OPTIONAL: u8 = 0x80;
pub const TRANSITIVE: u8 = 0x40;
pub const PARTIAL: u8 = 0x20;
const EXTENDED_LENGTH: u8 = 0x10;

/// The three categories of attribute, as flags.
pub const WELL_KNOWN: u8 = TRANSITIVE;
pub const NON_TRANSITIVE: u8 = OPTIONAL;
pub const OPTIONAL_TRANSITIVE: u8 = OPTIONAL | TRANSITIVE;

#[derive(Clone, Copy)]
pub struct Raw<'a> {
    pub flags: u8,
    pub code: u8,
    pub value: &'a [u8],
}

impl Raw<'_> {
    pub fn category(&self) -> u8 {
        self.flags & OPTIONAL_TRANSITIVE
    }

    /// The flags with the shortest length field, no unused bit, and Partial only where it means something.
    pub fn canonical_flags(&self) -> u8 {
        let partial = if self.category() == OPTIONAL_TRANSITIVE { self.flags & PARTIAL } else { 0 };
        let extended = if self.value.len() > 255 { EXTENDED_LENGTH } else { 0 };
        self.category() | partial | extended
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let length = u16::try_from(self.value.len()).expect("an attribute's value is shorter than 64 KiB");
        out.extend([self.canonical_flags(), self.code]);
        out.extend(&length.to_be_bytes()[usize::from(length <= 255)..]);
        out.extend(self.value);
    }

    pub fn to_vec(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        bytes
    }
}

/// An attribute that runs past the end of its list.
pub struct Overrun {
    pub code: Option<u8>,
}

impl From<Overrun> for Defect {
    fn from(overrun: Overrun) -> Self {
        match overrun.code {
            Some(code) => Self::in_attribute(code, "it runs past the end of the attributes"),
            None => Self::new("path attributes", "a stray byte follows the last one"),
        }
    }
}

/// Splits a list of attributes. An overrun is the last item.
pub fn split(mut list: &[u8]) -> impl Iterator<Item = Result<Raw<'_>, Overrun>> {
    std::iter::from_fn(move || {
        let rest = std::mem::take(&mut list);
        (!rest.is_empty()).then(|| {
            let (raw, after) = split_first(rest).ok_or(Overrun { code: rest.get(1).copied() })?;
            list = after;
            Ok(raw)
        })
    })
}

fn split_first(list: &[u8]) -> Option<(Raw<'_>, &[u8])> {
    let (flags, code, length, rest) = match *list {
        [flags, code, length, ref rest @ ..] if flags & EXTENDED_LENGTH == 0 => (flags, code, length.into(), rest),
        [flags, code, high, low, ref rest @ ..] => (flags, code, u16::from_be_bytes([high, low]), rest),
        _ => return None,
    };
    let (value, rest) = rest.split_at_checked(length.into())?;
    Some((Raw { flags, code, value }, rest))
}
