//! A list of rules within the limits.

use std::fmt;

use ipnet::IpNet;
use ixward_packet::Header;

use crate::{Rule, rule::NUMBERS};

/// The most rules in a set.
pub const MAX_RULES: usize = 250_000;
/// The longest name of a rule.
pub const MAX_NAME_BYTES: usize = 128;
/// The most separate numbers and ranges in one field.
pub const MAX_RANGES_IN_FIELD: usize = 4096;
/// The most separate numbers and ranges in all rules together.
pub const MAX_RANGES: usize = 2_000_000;

/// Rules in order, within the limits. The first that matches a packet decides, and a packet that matches none passes.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    rules: Vec<Rule>,
    /// Where each rule starts, if they came from a file.
    pub(crate) lines: Vec<usize>,
    ranges: usize,
}

/// Why rules are refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    /// A field has a value that it cannot have.
    #[error("rule {number}: {field}: {cause}")]
    Field {
        /// The rule's place, from 1.
        number: usize,
        /// As in the rule file.
        field: &'static str,
        /// What is wrong.
        cause: String,
    },
    /// More than [`MAX_RULES`].
    #[error("there are more rules than the limit of {MAX_RULES}")]
    TooManyRules,
    /// More than [`MAX_RANGES`].
    #[error("the rules hold more numbers and ranges than the limit of {MAX_RANGES}")]
    TooManyRanges,
    /// The bytes are not what [`RuleSet::encode`] makes.
    #[error("the rules are not in their canonical encoding")]
    Encoding,
}

impl RuleSet {
    /// Checks each rule's values, and the limits. A rule that can never match is valid.
    pub fn new(rules: Vec<Rule>) -> Result<Self, Invalid> {
        let mut set = Self { rules: Vec::with_capacity(rules.len()), ..Self::default() };
        rules.into_iter().try_for_each(|rule| set.push(rule))?;
        Ok(set)
    }

    pub(crate) fn push(&mut self, rule: Rule) -> Result<(), Invalid> {
        let number = self.rules.len() + 1;
        check(&rule).map_err(|(field, cause)| Invalid::Field { number, field, cause })?;
        self.ranges += ranges(&rule);
        if number > MAX_RULES {
            return Err(Invalid::TooManyRules);
        }
        if self.ranges > MAX_RANGES {
            return Err(Invalid::TooManyRanges);
        }
        self.rules.push(rule);
        Ok(())
    }

    /// The rules, in order.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The slice for `prefix`: the rules that [touch](Rule::touches) it, which judge packets to it as the whole set does.
    pub fn touching(&self, prefix: &IpNet) -> Self {
        let rules: Vec<_> = self.rules.iter().filter(|rule| rule.touches(prefix)).cloned().collect();
        Self { ranges: rules.iter().map(ranges).sum(), lines: Vec::new(), rules }
    }

    /// The index of the first rule that matches, by trying each in turn.
    pub fn first_match(&self, header: &Header) -> Option<u32> {
        self.rules.iter().position(|rule| rule.matches(header)).map(|index| index as u32)
    }

    /// How a message names the rule at `index`, which must exist.
    pub fn label(&self, index: usize) -> Label {
        Label { number: index + 1, name: self.rules[index].name.clone(), line: self.lines.get(index).copied() }
    }
}

impl PartialEq for RuleSet {
    fn eq(&self, other: &Self) -> bool {
        self.rules == other.rules
    }
}

impl Eq for RuleSet {}

/// A rule as people find it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// Its place, from 1.
    pub number: usize,
    /// Its name.
    pub name: Option<String>,
    /// A line of its file, from 1.
    pub line: Option<usize>,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "rule {}", self.number)?;
        self.name.iter().try_for_each(|name| write!(f, " ({name})"))?;
        self.line.iter().try_for_each(|line| write!(f, " on line {line}"))
    }
}

fn ranges(rule: &Rule) -> usize {
    rule.numbers().into_iter().flatten().map(|set| set.bounds().len()).sum()
}

pub(crate) fn check_name(name: &str) -> Result<(), String> {
    if name.len() > MAX_NAME_BYTES {
        Err(format!("it is longer than the limit of {MAX_NAME_BYTES} bytes"))
    } else if name.contains(char::is_control) {
        Err("it holds a line break or another control character".into())
    } else {
        Ok(())
    }
}

fn check(rule: &Rule) -> Result<(), (&'static str, String)> {
    rule.name.as_deref().map_or(Ok(()), check_name).map_err(|cause| ("name", cause))?;
    for (field, net) in [("source", rule.source), ("destination", rule.destination)] {
        // To guess between the host and its network could drop far more than was meant, or far less.
        if let Some(net) = net.filter(|net| net.addr() != net.network()) {
            let (network, host) = (net.trunc(), net.addr());
            return Err((field, format!("{net} has host bits set: write {network} for the network, or {host} alone")));
        }
    }
    for ((field, greatest), set) in NUMBERS.into_iter().zip(rule.numbers()) {
        let Some(set) = set else { continue };
        let cause = match set.hull() {
            None => "it is empty".into(),
            Some((_, high)) if high > greatest => format!("{high} is above the greatest value, {greatest}"),
            _ if set.bounds().len() > MAX_RANGES_IN_FIELD => {
                format!("it has more numbers and ranges than the limit of {MAX_RANGES_IN_FIELD}")
            }
            _ => continue,
        };
        return Err((field, cause));
    }
    Ok(())
}
