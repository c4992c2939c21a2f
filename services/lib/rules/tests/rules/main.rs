//! The rule language.

#![cfg(test)]

mod chain;
mod file;
mod meaning;
mod random;
mod unreachable;
mod wire;

use ixward_rules::RuleSet;

/// Rules from the insides of their braces. Each drops, and rule N is on line N + 1.
#[track_caller]
fn dropping(conditions: &[&str]) -> RuleSet {
    let rules: String = conditions.iter().map(|fields| format!("- {{action: drop, {fields}}}\n")).collect();
    RuleSet::parse(&format!("rules:\n{rules}")).unwrap()
}
