//! What SplitBox adds to the rule file.

use std::net::IpAddr;

use ipnet::IpNet;

use super::{
    FileError, Mistake,
    fields::{Fields, NO_BREAK_SPACE, known, one},
    read_file, read_keys, read_rules,
    values::{self, is_word, quoted},
    yaml::{Kind, Node, Stream, Value},
};
use crate::{Chain, Effect, Function, Limit, MAX_FUNCTIONS, MAX_POOL, MAX_RULES, Rule, Step, Unit, set::check_name};

const ACTIONS: &str = "pass, drop, {vlan: ID}, {rewrite: {destination: ADDRESS, destination-port: PORT}} and \
                       {limit: {packets-per-second: RATE}}";
/// A bucket smaller than a packet would never pass it.
const LEAST_BURST_BYTES: u64 = 9216;

impl Chain {
    /// Reads a rule file for SplitBox, and stops at the first mistake.
    pub fn parse(text: &str) -> Result<Self, FileError> {
        let (mut only, mut functions) = (Function::default(), Vec::new());
        let given = read_file(text, ["rules", "default", "chain"], |key, line, stream| match key {
            "chain" => read_chain(stream, line).map(|read| functions = read),
            _ => read_part(&mut only, key, line, stream),
        })?;
        match given {
            [None, None, None] => Err(FileError::Empty),
            [_, _, None] => Ok(Self { functions: vec![only] }),
            [None, None, Some(_)] => Ok(Self { functions }),
            [Some(line), ..] | [_, Some(line), _] => {
                Err(Mistake::new(line, "beside `chain`, `rules` and `default` belong inside each of its functions")
                    .into())
            }
        }
    }
}

fn read_chain(stream: &mut Stream, line: usize) -> Result<Vec<Function>, FileError> {
    let layout = |line, found: Kind| match found {
        Kind::Scalar(Value::Text(text)) if text.contains('\u{a0}') => Mistake::new(line, NO_BREAK_SPACE),
        _ => Mistake::new(line, "`chain` must be a list of functions, each with `rules`"),
    };
    match stream.next()?.map_or(Kind::Scalar(Value::Null), |(_, start)| start.kind) {
        Kind::List => {}
        found => return Err(layout(line, found).into()),
    }
    let (mut functions, mut rules) = (Vec::new(), 0);
    while let Some((line, start)) = stream.next()? {
        match start.kind {
            Kind::Map => {}
            _ if start.is_null() => continue,
            found => return Err(layout(line, found).into()),
        }
        let mut function = Function::default();
        read_keys(stream, ["rules", "default", "name"], "in a function", |key, line, stream| {
            read_part(&mut function, key, line, stream)
        })?;
        rules += function.steps.len();
        functions.push(function);
        if functions.len() > MAX_FUNCTIONS || rules > MAX_RULES {
            let cause = format!("a chain may have {MAX_FUNCTIONS} functions, with {MAX_RULES} rules in all");
            return Err(Mistake::new(line, cause).into());
        }
    }
    Ok(functions)
}

fn read_part(function: &mut Function, key: &str, line: usize, stream: &mut Stream) -> Result<(), FileError> {
    if key == "rules" {
        let steps = &mut function.steps;
        function.conditions = read_rules(stream, |fields| {
            let mut rule = fields.conditions()?;
            steps.push(step(fields, &mut rule)?);
            Ok(rule)
        })?;
        return Ok(());
    }
    let (_, start) = stream.next()?.ok_or_else(|| Mistake::new(line, format!("{key}: it is empty")))?;
    let outcome = stream.node(line, start)?.text().and_then(|text| {
        if key == "name" {
            function.name = Some(text.into());
            return check_name(text);
        }
        function.default_drops = is_word(text, "drop");
        let is_known = function.default_drops || is_word(text, "pass");
        if is_known { Ok(()) } else { Err(format!("{} is neither pass nor drop", quoted(text))) }
    });
    Ok(outcome.map_err(|cause| Mistake::new(line, format!("{key}: {cause}")))?)
}

fn step(fields: &Fields, rule: &mut Rule) -> Result<Step, Mistake> {
    let established = fields.condition("established", |node| one(node, values::truth))?;
    let effect = fields.action(effect)?;
    if let Effect::Rewrite { pool, .. } = &effect
        && let Some(&first) = pool.first()
    {
        let addresses = rule.source.iter().chain(&rule.destination).map(IpNet::addr).chain(pool.iter().copied());
        if let Some(other) = addresses.into_iter().find(|other| other.is_ipv4() != first.is_ipv4()) {
            let cause = format!("action: rewrite cannot change the version of IP, as between {other} and {first}");
            return Err(Mistake::new(fields.line("action"), cause));
        }
        rule.destination.get_or_insert(IpNet::new_assert(first, 0).trunc());
    }
    Ok(Step { established, effect })
}

fn effect(node: &Node) -> Result<Effect, Mistake> {
    let unknown = |word: &str| format!("there is no action {}: the actions are {ACTIONS}", quoted(word));
    match node.pairs() {
        None => one(node, |word| match word {
            _ if is_word(word, "pass") => Ok(Effect::Pass),
            _ if is_word(word, "drop") => Ok(Effect::Drop),
            _ => Err(unknown(word)),
        }),
        Some([[key, value]]) => match key.text().unwrap_or_default() {
            word if is_word(word, "vlan") => one(value, |text| match values::number(text, u16::MAX)? {
                id @ 1..=4094 => Ok(Effect::Vlan(id)),
                id => Err(format!("vlan {id} is not from 1 to 4094")),
            }),
            word if is_word(word, "rewrite") => rewrite(value),
            word if is_word(word, "limit") => limit(value),
            word if is_word(word, "drop") => {
                Err(Mistake::new(key.line, "dropping a share of the flows is for the filter only"))
            }
            word => Err(Mistake::new(key.line, unknown(word))),
        },
        Some(_) => Err(Mistake::new(node.line, "a rule takes one action: for several, use a `chain` of functions")),
    }
}

fn rewrite(node: &Node) -> Result<Effect, Mistake> {
    let [destination, port] = known(node, ["destination", "destination-port"])?;
    let addresses = destination.map_or(&[][..], |(_, node)| node.entries());
    let mut pool: Vec<IpAddr> = addresses.iter().map(|node| one(node, values::address)).collect::<Result<_, _>>()?;
    pool.sort_unstable();
    pool.dedup();
    let port = port.map(|(_, node)| one(node, |text| values::number(text, u16::MAX))).transpose()?;
    let cause = match (pool.len(), port) {
        (0, None) => "rewrite needs a destination or a destination-port".into(),
        (0, _) if destination.is_some() => "the pool is empty: give it an address, or leave `destination` out".into(),
        (size, _) if size > MAX_POOL => format!("the pool has more addresses than the limit of {MAX_POOL}"),
        (_, Some(0)) => "nothing can listen on port 0".into(),
        _ => return Ok(Effect::Rewrite { pool: pool.into(), port }),
    };
    Err(Mistake::new(node.line, cause))
}

fn limit(node: &Node) -> Result<Effect, Mistake> {
    let values = known(node, ["packets-per-second", "megabits-per-second", "burst"])?;
    let [packets, megabits, burst] = values.map(|it| it.map(|(_, node)| one(node, values::amount)).transpose());
    let (unit, rate, least) = match (packets?, megabits?) {
        (Some(packets), None) => (Unit::Packets, packets, 1),
        (None, Some(megabits)) => (Unit::Bytes, megabits * 125_000.0, LEAST_BURST_BYTES),
        _ => return Err(Mistake::new(node.line, "limit takes either packets-per-second or megabits-per-second")),
    };
    let burst = burst?.map_or(least.max((rate / 10.0) as u64), |burst| burst as u64);
    if rate < 1.0 || burst < least {
        let cause = format!("the least limit is 1 packet or byte a second, and the least burst {least}");
        return Err(Mistake::new(node.line, cause));
    }
    Ok(Effect::Limit(Limit { unit, rate: rate.round() as u64, burst }))
}
