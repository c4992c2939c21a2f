//! From one rule's YAML to a [`Rule`].

use super::{
    Mistake,
    values::{self, is_word, quoted},
    yaml::{Node, Value},
};
use crate::{Action, Rule, Target, TcpFlags, rule::NUMBERS, set::check_name};

const FIELDS: [&str; 13] = [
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
    "action",
];
/// A merged rule may itself merge another, and so on.
const MAX_MERGES: usize = 16;

/// The value of each of `N` known keys, with the key's line.
type Known<'n, 'a, const N: usize> = [Option<(usize, &'n Node<'a>)>; N];

pub(super) struct Fields<'n, 'a> {
    line: usize,
    values: Known<'n, 'a, 13>,
}

/// The name of a rule that has a mistake.
pub(super) fn name(rule: &Node) -> Option<String> {
    let [_, name] = rule.pairs()?.iter().find(|[key, _]| key.text().is_ok_and(|key| is_word(key, "name")))?;
    name.text().ok().filter(|name| check_name(name).is_ok()).map(str::to_owned)
}

impl<'n, 'a> Fields<'n, 'a> {
    pub fn of(rule: &'n Node<'a>) -> Result<Self, Mistake> {
        Ok(Self { line: rule.line, values: known(rule, FIELDS, MAX_MERGES)? })
    }

    pub fn line(&self, field: &str) -> usize {
        self.get(field).map_or(self.line, |(line, _)| line)
    }

    pub fn rule(&self, target: Target) -> Result<Rule, Mistake> {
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
        let missing = || Mistake::new(self.line, "action: it is missing: add `action: pass` or `action: drop`");
        rule.action = self.read("action", |node| action(node, target))?.ok_or_else(missing)?;
        Ok(rule)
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
    fn condition<T>(&self, field: &str, read: impl Fn(&Node) -> Result<T, Mistake>) -> Result<Option<T>, Mistake> {
        match self.get(field).map(|(_, node)| &node.value) {
            Some(Value::Text(text)) if is_word(text, "any") => Ok(None),
            _ => self.read(field, read),
        }
    }
}

fn known<'n, 'a, const N: usize>(
    node: &'n Node<'a>,
    keys: [&str; N],
    merges: usize,
) -> Result<Known<'n, 'a, N>, Mistake> {
    let pairs = node.pairs().ok_or_else(|| {
        let cause = match node.text() {
            Ok(text) if text.contains('\u{a0}') => "there is a no-break space in place of a space".into(),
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
                merged.iter_mut().zip(known(base, keys, merges)?).for_each(|(kept, new)| *kept = kept.or(new));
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

fn one<T>(node: &Node, read: impl Fn(&str) -> Result<T, String>) -> Result<T, Mistake> {
    node.text().and_then(read).map_err(|cause| Mistake::new(node.line, cause))
}

fn prefix(node: &Node) -> Result<ipnet::IpNet, Mistake> {
    match node.entries() {
        [only] => one(only, values::prefix),
        _ => Err(Mistake::new(node.line, "it takes one prefix: write a rule for each")),
    }
}

fn tcp_flags(node: &Node) -> Result<TcpFlags, Mistake> {
    let [set, clear] = known(node, ["set", "clear"], MAX_MERGES)?.map(|it| it.map_or(Ok(0), |it| values::flags(it.1)));
    match (set?, clear?) {
        (0, 0) => Err(Mistake::new(node.line, "it names no flag: write {set: [syn], clear: [ack]}, or leave it out")),
        (set, clear) => Ok(TcpFlags { set, clear }),
    }
}

fn action(node: &Node, target: Target) -> Result<Action, Mistake> {
    let choices = match target {
        Target::Filter => "pass, drop and {drop: SHARE}",
        Target::SplitBox => "pass, drop, {vlan: ID} and {rewrite: {destination: ADDRESS, destination-port: PORT}}",
    };
    let unknown = |word: &str| format!("there is no action {}: the actions are {choices}", quoted(word));
    let number = |text: &str| values::number(text, u16::MAX);
    let action = match node.pairs() {
        None => one(node, |word| match word {
            _ if is_word(word, "pass") => Ok(Action::Pass),
            _ if is_word(word, "drop") => Ok(Action::Drop),
            _ => Err(unknown(word)),
        })?,
        Some([[key, value]]) => match key.text().unwrap_or_default() {
            word if is_word(word, "drop") => Action::DropShare(one(value, values::share)?),
            word if is_word(word, "vlan") => Action::Vlan(one(value, number)?),
            word if is_word(word, "rewrite") => {
                let [address, port] = known(value, ["destination", "destination-port"], MAX_MERGES)?;
                Action::Rewrite {
                    destination: address.map(|(_, node)| one(node, values::address)).transpose()?,
                    destination_port: port.map(|(_, node)| one(node, number)).transpose()?,
                }
            }
            word => return Err(Mistake::new(key.line, unknown(word))),
        },
        Some(_) => {
            return Err(Mistake::new(node.line, format!("a rule takes one of {choices} (a decimal mark is a point)")));
        }
    };
    action.check(target).map_err(|cause| Mistake::new(node.line, cause))?;
    Ok(action)
}
