//! From rules back to a file.

use std::fmt;

use super::values::{FLAGS, PROTOCOLS};
use crate::{Action, Fragments, Ranges, Rule, RuleSet, TcpFlags, rule::NUMBERS};

/// A rule file that [`RuleSet::parse`] reads as the same rules.
impl fmt::Display for RuleSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "rules:{}", if self.rules().is_empty() { " []" } else { "" })?;
        self.rules().iter().try_for_each(|rule| writeln!(f, "  - {}", fields(rule).join("\n    ")))
    }
}

fn fields(rule: &Rule) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = |name: &str, value: Option<String>| fields.extend(value.map(|value| format!("{name}: {value}")));
    field("name", rule.name.as_ref().map(|name| format!("'{}'", name.replace('\'', "''"))));
    field("source", rule.source.map(|prefix| prefix.to_string()));
    field("destination", rule.destination.map(|prefix| prefix.to_string()));
    for ((name, _), set) in NUMBERS.into_iter().zip(rule.numbers()) {
        field(name, set.as_ref().map(|set| ranges(name, set)));
    }
    field("fragment", rule.fragment.map(fragments));
    field("tcp-flags", rule.tcp_flags.map(tcp_flags));
    let action = match rule.action {
        Action::DropShare(share) => format!("{{drop: {}}}", share.fraction()),
        whole => whole.to_string(),
    };
    field("action", Some(action));
    fields
}

fn ranges(field: &str, set: &Ranges) -> String {
    let word = |&(low, high): &(u16, u16)| match PROTOCOLS.iter().find(|(_, number)| *number == low) {
        _ if low < high => format!("{low}-{high}"),
        Some((name, _)) if field == "protocol" => (*name).into(),
        _ => low.to_string(),
    };
    list(set.bounds().iter().map(word).collect())
}

fn fragments(Fragments { none, first, later }: Fragments) -> String {
    let places = [(none, "none"), (first, "first"), (later, "later")];
    list(places.into_iter().filter(|(is_in, _)| *is_in).map(|(_, place)| place.into()).collect())
}

fn tcp_flags(TcpFlags { set, clear }: TcpFlags) -> String {
    let names = |bits: u8| (0..8).filter(|bit| bits >> bit & 1 == 1).map(|bit| FLAGS[bit]).collect::<Vec<_>>();
    let halves = [("set", set), ("clear", clear)].into_iter().filter(|(_, bits)| *bits != 0);
    let halves: Vec<_> = halves.map(|(half, bits)| format!("{half}: [{}]", names(bits).join(", "))).collect();
    if halves.is_empty() { "any".into() } else { format!("{{{}}}", halves.join(", ")) }
}

fn list(words: Vec<String>) -> String {
    if let [only] = &words[..] { only.clone() } else { format!("[{}]", words.join(", ")) }
}
