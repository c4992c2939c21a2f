//! From one rule's YAML to a [`Rule`].

use super::{
    Mistake,
    values::{self, is_word, quoted},
    yaml::{Node, Value},
};
use crate::{Action, Rule, TcpFlags, rule::NUMBERS, set::check_name};

const FIELDS: [&str; 14] = [
    "name",
    "source",
    "destination",
    "protocol",
    "source-port",
    "destination-port",
    "fragment",
    "tcp-flags",
    "length",
    "icmp-type",
    "icmp-code",
    "dscp",
    "established",
    "action",
];
/// A merged rule may itself merge another, and so on.
const MAX_MERGES: usize = 16;
pub(super) const NO_BREAK_SPACE: &str = "there is a no-break space in place of a space";

/// The value of each of `N` known keys, with the key's line.
type Known<'n, 'a, const N: usize> = [Option<(usize, &'n Node<'a>)>; N];

pub(super) struct Fields<'n, 'a> {
    line: usize,
    values: Known<'n, 'a, 14>,
}

/// The name of a rule that has a mistake.
pub(super) fn name(rule: &Node) -> Option<String> {
    let [_, name] = rule.pairs()?.iter().find(|[key, _]| key.text().is_ok_and(|key| is_word(key, "name")))?;
    name.text().ok().filter(|name| check_name(name).is_ok()).map(str::to_owned)
}

impl<'n, 'a> Fields<'n, 'a> {
    pub fn of(rule: &'n Node<'a>) -> Result<Self, Mistake> {
        Ok(Self { line: rule.line, values: known(rule, FIELDS)? })
    }

    pub fn line(&self, field: &str) -> usize {
        self.get(field).map_or(self.line, |(line, _)| line)
    }

    /// As a rule of the filter.
    pub fn rule(&self) -> Result<Rule, Mistake> {
        if let Some((line, _)) = self.get("established") {
            return Err(Mistake::new(line, "established: it is for SplitBox only: the filter keeps no state"));
        }
        let conditions = self.conditions()?;
        Ok(Rule { action: self.action(action)?, ..conditions })
    }

    /// The name, and the conditions that both services have.
    pub fn conditions(&self) -> Result<Rule, Mistake> {
        let mut rule = Rule {
            name: match self.get("name") {
                Some((_, Node { value: Value::Null, .. })) => None,
                Some((_, Node { value: Value::Text(text), .. })) if text.trim().is_empty() => None,
                _ => self.read("name", |node| one(node, |text| Ok(text.to_owned())))?,
            },
            source: self.condition("source", prefix)?,
            destination: self.condition("destination", prefix)?,
            fragment: self.read("fragment", values::fragments)?,
            tcp_flags: self.condition("tcp-flags", tcp_flags)?,
            ..Rule::default()
        };
        for ((field, greatest), set) in NUMBERS.into_iter().zip(rule.numbers_mut()) {
            *set = self.condition(field, |node| values::ranges(node, field, greatest))?;
        }
        Ok(rule)
    }

    pub fn action<T>(&self, read: impl Fn(&Node) -> Result<T, Mistake>) -> Result<T, Mistake> {
        let missing = || Mistake::new(self.line, "action: it is missing: add `action: pass` or `action: drop`");
        self.read("action", read)?.ok_or_else(missing)
    }

    fn get(&self, field: &str) -> Option<(usize, &'n Node<'a>)> {
        self.values[FIELDS.iter().position(|&name| name == field)?]
    }

    fn read<T>(&self, field: &str, read: impl Fn(&Node) -> Result<T, Mistake>) -> Result<Option<T>, Mistake> {
        let Some((line, node)) = self.get(field) else { return Ok(None) };
        // A value that is absent has the position of whatever follows it.
        let line = |own| if matches!(node.value, Value::Null) { line } else { own };
        read(node).map(Some).map_err(|it| Mistake::new(line(it.line), format!("{field}: {}", it.cause)))
    }

    /// A field in which `any` is the same as leaving it out.
    pub fn condition<T>(&self, field: &str, read: impl Fn(&Node) -> Result<T, Mistake>) -> Result<Option<T>, Mistake> {
        match self.get(field).map(|(_, node)| &node.value) {
            Some(Value::Text(text)) if is_word(text, "any") => Ok(None),
            _ => self.read(field, read),
        }
    }
}

pub(super) fn known<'n, 'a, const N: usize>(node: &'n Node<'a>, keys: [&str; N]) -> Result<Known<'n, 'a, N>, Mistake> {
    with_merges(node, keys, MAX_MERGES)
}

fn with_merges<'n, 'a, const N: usize>(
    node: &'n Node<'a>,
    keys: [&str; N],
    merges: usize,
) -> Result<Known<'n, 'a, N>, Mistake> {
    let pairs = node.pairs().ok_or_else(|| {
        let cause = match node.text() {
            Ok(text) if text.contains('\u{a0}') => NO_BREAK_SPACE.into(),
            Ok(text) => format!("{} is not `field: value`: the fields are {}", quoted(text), keys.join(", ")),
            Err(_) => format!("expected `field: value`: the fields are {}", keys.join(", ")),
        };
        Mistake::new(node.line, cause)
    })?;
    let (mut own, mut merged): (Known<N>, Known<N>) = ([None; N], [None; N]);
    for [key, value] in pairs {
        let mistake = |cause: String| Mistake::new(key.line, cause);
        let name = key.text().map_err(|_| mistake("a field has no name".into()))?;
        if name == "<<" {
            let merges = merges.checked_sub(1).ok_or_else(|| mistake(format!("more than {MAX_MERGES} nested `<<`")))?;
            for base in value.entries() {
                merged.iter_mut().zip(with_merges(base, keys, merges)?).for_each(|(kept, new)| *kept = kept.or(new));
            }
            continue;
        }
        let unknown = || mistake(format!("there is no field {}: the fields are {}", quoted(name), keys.join(", ")));
        let index = keys.iter().position(|key| is_word(name, key)).ok_or_else(unknown)?;
        if own[index].replace((key.line, value)).is_some() {
            return Err(mistake(format!("{}: it is given twice", keys[index])));
        }
    }
    Ok(std::array::from_fn(|index| own[index].or(merged[index])))
}

pub(super) fn one<T>(node: &Node, read: impl Fn(&str) -> Result<T, String>) -> Result<T, Mistake> {
    node.text().and_then(read).map_err(|cause| Mistake::new(node.line, cause))
}

fn prefix(node: &Node) -> Result<ipnet::IpNet, Mistake> {
    match node.entries() {
        [only] => one(only, values::prefix),
        _ => Err(Mistake::new(node.line, "it takes one prefix: write a rule for each")),
    }
}

fn tcp_flags(node: &Node) -> Result<TcpFlags, Mistake> {
    let [set, clear] = known(node, ["set", "clear"])?.map(|it| it.map_or(Ok(0), |it| values::flags(it.1)));
    match (set?, clear?) {
        (0, 0) => Err(Mistake::new(node.line, "it names no flag: write {set: [syn], clear: [ack]}, or leave it out")),
        (set, clear) => Ok(TcpFlags { set, clear }),
    }
}

fn action(node: &Node) -> Result<Action, Mistake> {
    const CHOICES: &str = "pass, drop and {drop: SHARE}";
    let unknown = |word: &str| match ["vlan", "rewrite", "limit"].into_iter().find(|other| is_word(word, other)) {
        Some(other) => format!("{other} is for SplitBox only: the filter passes or drops"),
        None => format!("there is no action {}: the actions are {CHOICES}", quoted(word)),
    };
    match node.pairs() {
        None => one(node, |word| match word {
            _ if is_word(word, "pass") => Ok(Action::Pass),
            _ if is_word(word, "drop") => Ok(Action::Drop),
            _ => Err(unknown(word)),
        }),
        Some([[key, value]]) => match key.text().unwrap_or_default() {
            word if is_word(word, "drop") => one(value, values::share).map(Action::DropShare),
            word => Err(Mistake::new(key.line, unknown(word))),
        },
        Some(_) => Err(Mistake::new(node.line, format!("a rule takes one of {CHOICES} (a decimal mark is a point)"))),
    }
}
