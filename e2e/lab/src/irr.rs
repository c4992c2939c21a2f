//! IRR data, in the files that bgpq4 would write.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ixward_directory::{Authorisation, PrefixRange};
use serde_json::json;

/// Writes `NAME.ipv4`, `NAME.ipv6` and `NAME.origins` in a folder, and returns their paths.
pub(crate) fn write(folder: &Path, name: &str, authorisation: &Authorisation) -> Result<Vec<PathBuf>> {
    let entry = |range: &PrefixRange| {
        let PrefixRange { prefix, min_length, max_length } = range;
        json!({"prefix": prefix, "exact": false, "greater-equal": min_length, "less-equal": max_length})
    };
    let prefixes = |ipv6| {
        let ranges = authorisation.prefixes.iter().filter(|range| range.prefix.addr().is_ipv6() == ipv6);
        json!({"prefix_list": ranges.map(entry).collect::<Vec<_>>()})
    };
    let answers =
        [("ipv4", prefixes(false)), ("ipv6", prefixes(true)), ("origins", json!({"asn_list": authorisation.origins}))];
    let save = |(suffix, answer): (&str, serde_json::Value)| {
        let path = folder.join(format!("{name}.{suffix}"));
        fs::write(&path, answer.to_string())?;
        Ok(path)
    };
    answers.into_iter().map(save).collect()
}
