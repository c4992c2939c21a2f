//! Reading the rules of the filter and of SplitBox.

use std::{fmt::Display, net::IpAddr, path::Path};

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_rules::{FileError, Findings, MAX_FILE_BYTES};
use ixward_service::read_bounded;

use crate::output;

pub fn read<T>(path: &Path, parse: impl Fn(&str) -> Result<T, FileError>) -> Result<T> {
    let bytes = read_bounded(path, MAX_FILE_BYTES)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    parse(&text).with_context(|| path.display().to_string())
}

/// Warns of the rules that can never match, each after `place`.
pub fn warn_unreachable(path: &Path, place: &str, Findings { rules, unchecked }: Findings) {
    for unreachable in rules {
        warn(path, format!("{place}{unreachable}"));
    }
    if unchecked > 0 {
        warn(path, format!("{place}{unchecked} rules overlap too many others to check that they can match"));
    }
}

pub fn warn(path: &Path, warning: impl Display) {
    output::note(&format!("warning: {}: {warning}", path.display()));
}

/// An address alone is a host, as in a rule file.
pub fn parse_prefix(text: &str) -> Result<IpNet, &'static str> {
    let prefix = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
    prefix.map_err(|_| "expected a prefix, such as 192.0.2.0/24 or 2001:db8::/32")
}
