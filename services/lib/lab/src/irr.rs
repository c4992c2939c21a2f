//! IRR data, as bgpq4 would print it.

use ixward_directory::{Authorisation, PrefixRange};
use serde_json::json;

/// The answers about an AS, named `ipv4`, `ipv6` and `origins`.
pub fn irr_answers(authorisation: &Authorisation) -> [(&'static str, String); 3] {
    let entry = |range: &PrefixRange| {
        let PrefixRange { prefix, min_length, max_length } = range;
        json!({"prefix": prefix, "exact": false, "greater-equal": min_length, "less-equal": max_length})
    };
    let prefixes = |ipv6| {
        let ranges = authorisation.prefixes.iter().filter(|range| range.prefix.addr().is_ipv6() == ipv6);
        json!({"prefix_list": ranges.map(entry).collect::<Vec<_>>()})
    };
    [("ipv4", prefixes(false)), ("ipv6", prefixes(true)), ("origins", json!({"asn_list": authorisation.origins}))]
        .map(|(name, answer)| (name, answer.to_string()))
}
