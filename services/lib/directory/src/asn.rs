//! AS numbers as people type them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, de};

/// An AS number, read from `64500`, `AS64500`, `as64500` or asdot (RFC 5396), and shown as `AS64500`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Asn(pub u32);

/// Text that is not an AS number.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an AS number: write one from 1 to 4294967295, as 64500, AS64500 or AS1.10")]
pub struct AsnError(String);

impl FromStr for Asn {
    type Err = AsnError;

    fn from_str(text: &str) -> Result<Self, AsnError> {
        let lower = text.trim().to_ascii_lowercase();
        let digits = lower.strip_prefix("as").unwrap_or(&lower).trim_start();
        let half = |digits: &str| digits.parse::<u16>().ok().map(u32::from);
        let number = match digits.split_once('.') {
            // Asdot writes a 16-bit number plainly, and a spreadsheet's "64500.0" is far more often 64500 than
            // 4227072000, so a zero half counts only after "AS".
            Some((_, low)) if half(low) == Some(0) && !lower.starts_with("as") => None,
            Some((high, low)) => half(high).zip(half(low)).map(|(high, low)| high << 16 | low),
            None => digits.parse().ok(),
        };
        number.filter(|&number| number != 0).map(Asn).ok_or_else(|| AsnError(text.to_owned()))
    }
}

impl fmt::Display for Asn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AS{}", self.0)
    }
}

impl<'de> Deserialize<'de> for Asn {
    /// Reads the scalar as text, because asdot's `1.10` and `1.1` are the same floating-point number.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_people_type() {
        for text in ["64500", "AS64500", "as64500", "As 64500", " 64500\u{a0}", "0.64500"] {
            assert_eq!(text.parse(), Ok(Asn(64500)), "{text}");
        }
        assert_eq!("1.10".parse(), Ok(Asn(65546)));
        assert_eq!("AS1.0".parse(), Ok(Asn(65536)));
        assert_eq!("4294967295".parse(), Ok(Asn(u32::MAX)));
    }

    #[test]
    fn refuses_the_rest() {
        for text in ["", "AS", "0", "AS0.0", "-1", "4294967296", "1.65536", "1.2.3", "64,500", "64500.0", "AS-SET"] {
            assert!(text.parse::<Asn>().is_err(), "{text}");
        }
    }
}
