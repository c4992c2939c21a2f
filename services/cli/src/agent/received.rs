//! A received route, as a row and in full.

use ixward_proto::agent as proto;
use serde::Serialize;

use super::{Attributes, Cause, Member, detail, number, path_suffix};
use crate::output::{Report, Row, joined, or_dash};
use crate::values::{present, time_in};

#[derive(Serialize)]
pub struct Route {
    prefix: String,
    neighbour: Member,
    announcer: Member,
    path_id: u32,
    best: bool,
    filtered: bool,
    stale: bool,
    relayed: bool,
    why: Cause,
    local_preference: Option<u32>,
    rule: Option<String>,
    steered: Option<Steered>,
    roster_ignored: Option<Cause>,
    #[serde(flatten)]
    attributes: Attributes,
}

#[derive(Serialize)]
struct Steered {
    next_hop: String,
    prefix: String,
    instances: u32,
    expires: String,
    splitbox: bool,
}

impl From<proto::RouteSteering> for Steered {
    fn from(steering: proto::RouteSteering) -> Self {
        let proto::RouteSteering { next_hop, prefix, instances, expires, splitbox, .. } = steering;
        let expires = time_in(expires);
        Self { next_hop, prefix, instances, expires, splitbox }
    }
}

impl From<proto::Route> for Route {
    fn from(route: proto::Route) -> Self {
        let ignored = route.steering.as_ref().and_then(|steering| steering.ignored.clone());
        Self {
            steered: route.steering.filter(|_| ignored.is_none()).map(Steered::from),
            roster_ignored: ignored.map(|cause| Some(cause).into()),
            prefix: route.prefix,
            neighbour: route.neighbour.into(),
            announcer: route.announcer.into(),
            path_id: route.path_id,
            best: route.best,
            filtered: route.filtered,
            stale: route.stale,
            relayed: route.relayed,
            why: route.cause.into(),
            local_preference: route.local_preference,
            rule: present(route.rule),
            attributes: route.attributes.into(),
        }
    }
}

impl Row for Route {
    const HEADINGS: &[&str] =
        &["PREFIX", "STATE", "WHY", "FROM", "PREF", "NEXT HOP", "MED", "ORIGIN", "AS PATH", "COMMUNITIES"];

    fn cells(&self) -> Vec<String> {
        let marks = [
            (self.best, "best"),
            (self.filtered, "filtered"),
            (self.stale, "stale"),
            (self.relayed, "relayed"),
            (self.steered.is_some(), "steered"),
            (self.roster_ignored.is_some(), "roster-ignored"),
        ];
        let state = joined(&marks.into_iter().filter_map(|(set, mark)| set.then_some(mark)).collect::<Vec<_>>());
        let from = format!("AS{}", self.neighbour.asn);
        let route = [self.prefix.clone(), state, self.why.name.clone(), from, number(self.local_preference)];
        route.into_iter().chain(self.attributes.cells()).collect()
    }
}

impl Report for Route {
    fn lines(&self) -> Vec<String> {
        let verdict = match (self.best, self.filtered) {
            (true, _) => "Best",
            (false, true) => "Filtered",
            (false, false) => "Not best",
        };
        let mut lines = vec![
            format!("{} from {}{}", self.prefix, self.neighbour, path_suffix(self.path_id)),
            detail(verdict, &self.why),
        ];
        lines.extend(self.local_preference.map(|preference| detail("Preference", preference)));
        lines.extend(self.rule.as_ref().filter(|_| !self.filtered).map(|rule| detail("Matches", rule)));
        lines.extend(self.stale.then(|| detail("Stale", "not confirmed since a session with the servers was lost")));
        lines.extend(self.relayed.then(|| detail("Relayed by", &self.announcer)));
        lines.extend(self.steered.iter().map(|Steered { next_hop, prefix, instances, expires, splitbox }| {
            let service = if *splitbox { "the SplitBox entry" } else { "the filter" };
            detail("Steered", format!("to {service} at {next_hop} (1 of {instances} for {prefix}) until {expires}"))
        }));
        lines.extend(self.roster_ignored.iter().map(|cause| detail("Not steered", cause)));
        lines.extend(self.attributes.details());
        lines
    }
}

/// A row that has room for the whole reason.
#[derive(Serialize)]
pub struct Filtered(Route);

impl From<proto::Route> for Filtered {
    fn from(route: proto::Route) -> Self {
        Self(route.into())
    }
}

impl Row for Filtered {
    const HEADINGS: &[&str] = &["PREFIX", "FROM", "NEXT HOP", "AS PATH", "WHY"];

    fn cells(&self) -> Vec<String> {
        let Route { prefix, neighbour, attributes, why, .. } = &self.0;
        let from = format!("AS{}", neighbour.asn);
        vec![prefix.clone(), from, attributes.next_hop.clone(), or_dash(&attributes.as_path), why.to_string()]
    }
}
