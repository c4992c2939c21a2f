//! What a rule or a search can ask of a route. Each is read from text, and its error says how to write it.

use std::{net::IpAddr, str::FromStr};

use ixward_bgp::{Attributes, Community, LargeCommunity};
use ixward_directory::Asn;
use regex::bytes::{Regex, RegexBuilder};

use crate::Route;

const MAX_EXPRESSION_BYTES: usize = 4096;
/// For an expression's automaton, and again for its cache.
const MAX_AUTOMATON_BYTES: usize = 256 << 10;

/// Where a route leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Neighbour {
    /// Any port of an AS.
    Asn(u32),
    /// The port with this address, or this next hop.
    Address(IpAddr),
}

impl Neighbour {
    /// Every neighbour that matches the route.
    pub fn all_of(route: &Route) -> [Self; 3] {
        [Self::Asn(route.neighbour_asn), Self::Address(route.address), Self::Address(route.attributes.next_hop())]
    }
}

impl FromStr for Neighbour {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let address = text.trim().parse().map(|address: IpAddr| Self::Address(address.to_canonical()));
        address
            .or_else(|_| text.parse().map(|Asn(asn)| Self::Asn(asn)))
            .map_err(|_| format!("{text:?} is neither an AS number, such as AS64500, nor an address"))
    }
}

/// A standard or large community, any part of which may be `*`.
#[derive(Clone, Debug)]
pub struct CommunityPattern(Vec<Option<u32>>);

impl CommunityPattern {
    /// Whether the route has such a community.
    pub fn matches(&self, attributes: &Attributes) -> bool {
        let fits = |parts: &[u32]| self.0.iter().zip(parts).all(|(wanted, part)| wanted.is_none_or(|it| it == *part));
        if self.0.len() == 2 {
            attributes.communities().any(|Community(high, low)| fits(&[high.into(), low.into()]))
        } else {
            attributes.large_communities().any(|LargeCommunity(global, first, second)| fits(&[global, first, second]))
        }
    }
}

impl FromStr for CommunityPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase().replace('_', "-");
        let numbers = match name.as_str() {
            "graceful-shutdown" => "65535:0",
            "blackhole" => "65535:666",
            "no-export" => "65535:65281",
            "no-advertise" => "65535:65282",
            numbers => numbers,
        };
        let part = |part: &str| if part == "*" { Ok(None) } else { part.parse().map(Some) };
        match numbers.split(':').map(str::trim).map(part).collect::<Result<Vec<Option<u32>>, _>>() {
            Ok(parts) if parts.len() == 2 && parts.iter().flatten().any(|part| *part > 0xffff) => Err(format!(
                "{text:?} has a part above 65535, which only a large community, such as 4200000000:1:2, can have"
            )),
            Ok(parts) if matches!(parts.len(), 2 | 3) => Ok(Self(parts)),
            _ => Err(format!("{text:?} is not a community, such as 64500:1, 64500:1:2, 64500:* or no-export")),
        }
    }
}

/// A regular expression over an AS path's text, as in IOS and FRR: `_` is the start, the end or a separator.
/// It is matched in time linear in the path's length.
#[derive(Clone, Debug)]
pub struct PathExpression(Regex);

impl PathExpression {
    /// Whether it occurs in a path that is written as `1 2 {3,4}`.
    pub fn matches(&self, path: &str) -> bool {
        self.0.is_match(path.as_bytes())
    }
}

impl FromStr for PathExpression {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > MAX_EXPRESSION_BYTES {
            return Err(format!(
                "the expression has {} characters, and the limit is {MAX_EXPRESSION_BYTES}",
                text.len()
            ));
        }
        let unusable =
            |cause: &str| format!("{text:?} is not an AS path expression, such as ^64500_ or _64501$: {cause}");
        let mut builder = RegexBuilder::new(&translate(text).map_err(|cause| unusable(&cause))?);
        builder.unicode(false).nest_limit(32).size_limit(MAX_AUTOMATON_BYTES).dfa_size_limit(MAX_AUTOMATON_BYTES);
        builder.build().map(Self).map_err(|error| match error {
            // The lines before the last quote the translation, which the user did not write.
            regex::Error::Syntax(report) => {
                unusable(report.lines().last().unwrap_or_default().trim_start_matches("error: "))
            }
            _ => unusable(&format!("it expands beyond the limit of {} KiB", MAX_AUTOMATON_BYTES >> 10)),
        })
    }
}

/// Writes out each `_`. It refuses characters that no path has, since such a rule would silently never match.
fn translate(text: &str) -> Result<String, String> {
    let mut text = text.trim().replace("AS", "").replace("as", "");
    if text.is_empty() {
        return Err("it is empty, and ^$ is the empty path".into());
    }
    // Whoever writes a number alone means that AS, and not every AS whose number contains it.
    if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b' ') {
        text = format!("_{}_", text.trim());
    }
    let (mut pattern, mut in_class, mut escaped) = (String::new(), false, false);
    for character in text.chars() {
        match character {
            'd' | '{' | '}' | '0'..='9' if escaped => pattern.push(character),
            _ if escaped => return Err(format!("\\{character} has no meaning in it")),
            '_' if in_class => return Err("_ cannot stand between [ and ]".into()),
            '_' => pattern.push_str("(?:^|[ ,{}]|$)"),
            '0'..='9' => pattern.push(character),
            _ if " ^$.*+?|()[]{},-\\".contains(character) => pattern.push(character),
            _ => return Err(format!("{character:?} has no meaning in it")),
        }
        in_class = character == '[' || in_class && character != ']';
        escaped = character == '\\';
    }
    // In Junos, [64512-65534] is a range of ASNs. Here it would be a class of single digits.
    let classes = text.split('[').skip(1).map(|rest| rest.split(']').next().unwrap_or_default());
    let is_number = |side: &str| side.len() > 2 && side.bytes().all(|byte| byte.is_ascii_digit());
    if classes.filter_map(|class| class.split_once('-')).any(|(low, high)| is_number(low) && is_number(high)) {
        return Err("[ ] matches one digit, and not a range of AS numbers".into());
    }
    Ok(pattern)
}
