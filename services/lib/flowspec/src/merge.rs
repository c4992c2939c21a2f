//! From every neighbour's flows to one ordered set of rules.

use std::collections::HashMap;

use ipnet::IpNet;
use ixward_rules::{Action, MAX_NAME_BYTES, Ranges, Rule};

use crate::table::Route;
use crate::text::shortened;
use crate::translate::numbers;
use crate::treatment::Treatment;
use crate::{Refused, Table, Wanted};

/// The most rules that all flows together become. With the next limit, it leaves room in a set for a file's rules.
pub const MAX_FLOW_RULES: usize = 50_000;
/// The most numbers and ranges in them.
const MAX_FLOW_RANGES: usize = 500_000;

/// The flows to carry out, in the order of RFC 8955 5.1, and the others.
///
/// A destination must be authorised, which stands in for the validation of RFC 8955 6. Where neighbours announce the
/// same flow, a live session goes before a lost one, and then the earlier table before the later.
pub fn merge(tables: &[Table], is_authorised: impl Fn(&IpNet) -> bool) -> (Vec<Wanted>, Vec<Refused>) {
    let entries = tables.iter().flat_map(|table| table.entries.values().map(move |entry| (entry, table)));
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(|(entry, _)| (entry.route.flow.as_ref().ok(), &entry.route.name, entry.stale_until.is_some()));

    let (mut wanted, mut refused) = (Vec::new(), tables.iter().flat_map(Table::losses).collect::<Vec<_>>());
    let (mut chosen, mut budget) = (HashMap::new(), Budget::default());
    for (entry, table) in entries {
        let route = &*entry.route;
        let outcome = match (chosen.get(&route.name), want(route, &is_authorised)) {
            (_, Ok(None)) => continue,
            (_, Err(reason)) => Err(reason),
            (Some(&(treatment, _)), _) if treatment == &route.treatment => continue,
            (Some((_, neighbour)), _) => {
                Err(format!("the same flow from {neighbour} has precedence, with another action"))
            }
            (None, Ok(Some(flow))) => budget.spend(&flow.rules).map(|()| flow),
        };
        match outcome {
            Ok(flow) => {
                chosen.insert(&route.name, (&route.treatment, &table.neighbour));
                wanted.push(flow);
            }
            Err(reason) => refused.push(Refused { name: route.name.clone(), reason }),
        }
    }
    refused.dedup();
    (wanted, refused)
}

/// Nothing, for a flow that asks for nothing.
fn want(route: &Route, is_authorised: impl Fn(&IpNet) -> bool) -> Result<Option<Wanted>, String> {
    let flow = route.flow.as_ref().map_err(|malformed| format!("it is malformed: {malformed}"))?;
    let (action, limit) = match route.treatment.clone()? {
        Treatment::Accept => (Action::Pass, None),
        Treatment::Discard => (Action::Drop, None),
        Treatment::Limit(rate) => (Action::Pass, Some(rate)),
        Treatment::Continue => return Ok(None),
    };
    let (destination, rules) = flow.translate()?;
    if !is_authorised(&destination) {
        return Err(format!("{destination} is not within a prefix that the directory authorises for this member"));
    }
    let name = Some(shortened(route.name.clone(), MAX_NAME_BYTES));
    let rules = rules.into_iter().map(|rule| Rule { name: name.clone(), action, ..rule }).collect();
    Ok(Some(Wanted { name: route.name.clone(), destination, rules, limit }))
}

#[derive(Default)]
struct Budget {
    rules: usize,
    ranges: usize,
}

impl Budget {
    /// After one flow does not fit, no later one does, or a discard could outlive the accept that shields from it.
    fn spend(&mut self, rules: &[Rule]) -> Result<(), String> {
        let ranges: usize = rules.iter().flat_map(numbers).map(Ranges::bounds).map(<[_]>::len).sum();
        (self.rules, self.ranges) = (self.rules + rules.len(), self.ranges + ranges);
        if self.rules > MAX_FLOW_RULES || self.ranges > MAX_FLOW_RANGES {
            return Err(format!("all flows together may need {MAX_FLOW_RULES} rules, with {MAX_FLOW_RANGES} ranges"));
        }
        Ok(())
    }
}
