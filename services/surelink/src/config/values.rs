//! Single values, as people type them.

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use serde::{Deserialize, Deserializer, de};

const MAX_INTERFACE_BYTES: usize = 15;

/// An address alone is a host.
pub fn parse_prefix(text: &str) -> Result<IpNet> {
    let prefix = text.trim().parse().ok().or_else(|| text.trim().parse::<IpAddr>().ok().map(IpNet::from));
    let prefix = prefix.with_context(|| format!("{text:?} is not a prefix such as 192.0.2.0/24 or 2001:db8::/32"))?;
    ensure!(prefix == prefix.trunc(), "{prefix} has host bits set: write {} or {}", prefix.trunc(), prefix.addr());
    Ok(prefix)
}

pub fn prefixes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<IpNet>, D::Error> {
    Vec::<String>::deserialize(deserializer)?.iter().map(|it| parse_prefix(it).map_err(de::Error::custom)).collect()
}

/// `0.02` or `2%`. A bare 1 may well mean 1%, and so is refused with the other whole numbers.
pub fn fraction<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let text = String::deserialize(deserializer)?;
    let value = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => text.trim().parse(),
    };
    let wrong = || de::Error::custom(format!("{text:?} is not a fraction between 0 and 1, such as 0.02 or 2%"));
    value.ok().filter(|&value| value > 0.0 && value < 1.0).ok_or_else(wrong)
}

pub fn check_interface(name: &str) -> Result<()> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    ensure!(
        is_plain && name.len() <= MAX_INTERFACE_BYTES,
        "{name:?} is not an interface's name: use up to {MAX_INTERFACE_BYTES} letters, digits, `-`, `_` and `.`"
    );
    Ok(())
}
