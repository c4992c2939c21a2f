//! How values are spelt.

use std::{net::IpAddr, ops::RangeInclusive};

use ipnet::IpNet;

use super::{Mistake, yaml::Node};
use crate::{Fragments, Ranges, Share};

/// IANA's keywords, and the other names that routers use.
pub(super) const PROTOCOLS: [(&str, u16); 22] = [
    ("tcp", 6),
    ("udp", 17),
    ("icmp", 1),
    ("icmpv6", 58),
    ("icmp6", 58),
    ("ipv6-icmp", 58),
    ("igmp", 2),
    ("ipip", 4),
    ("egp", 8),
    ("dccp", 33),
    ("ipv6", 41),
    ("rsvp", 46),
    ("gre", 47),
    ("esp", 50),
    ("ah", 51),
    ("eigrp", 88),
    ("ospf", 89),
    ("pim", 103),
    ("vrrp", 112),
    ("l2tp", 115),
    ("sctp", 132),
    ("udplite", 136),
];
pub(super) const FLAGS: [&str; 8] = ["fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr"];

/// Whether `text` is `word`, in either case and with `_` for `-`.
pub(super) fn is_word(text: &str, word: &str) -> bool {
    let plain = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    text.len() == word.len() && text.bytes().map(plain).eq(word.bytes())
}

/// The start of `text`, with anything invisible escaped.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

pub(super) fn address(text: &str) -> Result<IpAddr, String> {
    text.parse().map_err(|_| {
        let padded = text.split('.').any(|part| part.len() > 1 && part.starts_with('0'));
        let hint = if padded { ": leave out leading zeros, which some programs read as octal" } else { "" };
        format!("{} is not an IPv4 or IPv6 address{hint}", quoted(text))
    })
}

pub(super) fn prefix(text: &str) -> Result<IpNet, String> {
    let Some((host, length)) = text.split_once('/') else { return address(text).map(IpNet::from) };
    let host = address(host.trim_end())?;
    length.trim_start().parse().ok().and_then(|length| IpNet::new(host, length).ok()).ok_or_else(|| {
        format!("{} is not a prefix length from 0 to {}", quoted(length), IpNet::from(host).max_prefix_len())
    })
}

pub(super) fn number(text: &str, greatest: u16) -> Result<u16, String> {
    let number = match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => u16::from_str_radix(digits, 16),
        _ => text.parse(),
    };
    let wrong = || format!("{} is not a number from 0 to {greatest}", quoted(text));
    number.ok().filter(|&number| number <= greatest).ok_or_else(wrong)
}

pub(super) fn truth(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" => Ok(true),
        "false" | "no" => Ok(false),
        _ => Err(format!("{} is neither true nor false", quoted(text))),
    }
}

pub(super) fn amount(text: &str) -> Result<f64, String> {
    let amount = text.parse().ok().filter(|&amount| amount > 0.0 && amount <= 1e10);
    amount.ok_or_else(|| format!("{} is not a number above 0 and up to 1e10, without a unit or commas", quoted(text)))
}

pub(super) fn share(text: &str) -> Result<Share, String> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent.trim_end(), 100.0));
    let share = number.parse().ok().and_then(|number: f64| Share::new(number / whole));
    share.ok_or_else(|| format!("{} is not a share of the flows from 0 to 1, such as 0.5 or 50%", quoted(text)))
}

/// Reads each word of a value or a list. Commas separate words with or without the brackets.
fn each_word(node: &Node, mut read: impl FnMut(&str) -> Result<(), String>) -> Result<(), Mistake> {
    node.entries().iter().try_for_each(|entry| {
        let outcome = entry.text().and_then(|text| text.split(',').map(str::trim).try_for_each(&mut read));
        outcome.map_err(|cause| Mistake::new(entry.line, cause))
    })
}

pub(super) fn ranges(node: &Node, field: &str, greatest: u16) -> Result<Ranges, Mistake> {
    let mut ranges = Vec::new();
    if let Ok(text) = node.text()
        && let Some((thousands, rest)) = text.split_once(',')
        && thousands.rsplit('-').next().is_some_and(|digits| digits.len() <= 2)
        && rest.bytes().take_while(u8::is_ascii_digit).count() == 3
    {
        let cause = format!("{} could be a list or hold thousands: use [brackets], or no comma", quoted(text));
        return Err(Mistake::new(node.line, cause));
    }
    each_word(node, |word| range(word, field, greatest).map(|range| ranges.push(range)))?;
    Ok(Ranges::new(ranges))
}

fn range(word: &str, field: &str, greatest: u16) -> Result<RangeInclusive<u16>, String> {
    let named = match field {
        "protocol" if word.starts_with(char::is_alphabetic) => {
            let unknown = || format!("there is no protocol {}: write tcp, udp, icmp, icmpv6 or a number", quoted(word));
            Some(PROTOCOLS.iter().find(|(name, _)| is_word(word, name)).ok_or_else(unknown)?.1)
        }
        "dscp" => code_point(word),
        _ => None,
    };
    if let Some(number) = named {
        return Ok(number..=number);
    }
    let (low, high) = word.split_once(['-', '–']).unwrap_or((word, word));
    match [low, high].map(|end| number(end.trim(), greatest)) {
        [Ok(low), Ok(high)] if low <= high => Ok(low..=high),
        [Ok(low), Ok(high)] => Err(format!("the range {low}-{high} runs backwards: write {high}-{low}")),
        _ => Err(format!("{} is neither a number from 0 to {greatest} nor a range such as 10-20", quoted(word))),
    }
}

/// RFC 2474, RFC 2597 and RFC 3246.
fn code_point(word: &str) -> Option<u16> {
    match *word.to_ascii_lowercase().as_bytes() {
        [b'e', b'f'] => Some(46),
        [b'c', b's', class @ b'0'..=b'7'] => Some(u16::from(class - b'0') * 8),
        [b'a', b'f', class @ b'1'..=b'4', drop @ b'1'..=b'3'] => {
            Some(u16::from((class - b'0') * 8 + (drop - b'0') * 2))
        }
        _ => None,
    }
}

pub(super) fn flags(node: &Node) -> Result<u8, Mistake> {
    let mut flags = 0;
    each_word(node, |word| {
        let unknown = || format!("there is no flag {}: the flags are {}", quoted(word), FLAGS.join(", "));
        flags |= 1 << FLAGS.iter().position(|flag| is_word(word, flag)).ok_or_else(unknown)?;
        Ok(())
    })?;
    Ok(flags)
}

pub(super) fn fragments(node: &Node) -> Result<Fragments, Mistake> {
    let mut set = Fragments::default();
    each_word(node, |word| {
        match word.to_ascii_lowercase().as_str() {
            "none" => set.none = true,
            "first" => set.first = true,
            "later" => set.later = true,
            "any" => (set.first, set.later) = (true, true),
            _ => return Err(format!("{} is not none, first, later or any", quoted(word))),
        }
        Ok(())
    })?;
    if set == Fragments::default() { Err(Mistake::new(node.line, "it is empty")) } else { Ok(set) }
}
