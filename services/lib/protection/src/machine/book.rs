//! What the member has asked for by command.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;
use ipnet::IpNet;
use ixward_rules::{Invalid, Label, Rule, RuleSet};
use serde::{Deserialize, Serialize};

use super::port::overlap;
use super::rules::{Part, Source, encoded, join};
use super::{MAX_CONTRACTS, Port, Time};

const DEFAULT_LIFETIME: Duration = Duration::from_hours(1);
const MAX_LIFETIME: Duration = Duration::from_hours(7 * 24);
/// Both the default and the limit.
const STANDBY_LIFETIME: Duration = Duration::from_hours(30 * 24);
/// A standby has room for at least so many rules, since FlowSpec may bring them while placement is down.
const LEAST_ROOM: usize = 100;
/// Over all prefixes. A rule with no destination counts for each.
const MAX_APPLIED_RULES: usize = 1_000_000;

/// One `ixward filter apply`.
#[derive(Default)]
pub struct Application {
    /// The whole file.
    pub rules: RuleSet,
    /// Absent for the default.
    pub lifetime: Option<Duration>,
    /// With none, they follow from the rules.
    pub prefixes: Vec<IpNet>,
    /// Whether only to keep room for such rules.
    pub standby: bool,
    /// The bytes a second to keep free for each prefix.
    pub reserve: f64,
}

/// The applied rules for a prefix's addresses, whether they were applied to it, to a part of it or to a wider one.
pub struct InForce {
    /// In the order in which they are tried.
    pub rules: RuleSet,
    /// The largest, in bytes a second.
    pub reserve: f64,
    /// The latest.
    pub expires: Time,
}

/// Why a command changed nothing.
#[derive(Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Refused {
    #[error("{0} is for {1}, which is outside the prefixes that the directory authorises for this member")]
    ForeignRule(Label, IpNet),
    #[error("{0} is outside the prefixes that the directory authorises for this member")]
    ForeignPrefix(IpNet),
    #[error("{0} has host bits set: write {network}", network = .0.trunc())]
    HostBits(IpNet),
    #[error(
        "{0} is for addresses that this member does not announce through the agent, so nothing would be steered: \
         announce them, or name the prefix with --prefix and set the next hop yourself"
    )]
    NotAnnounced(Label),
    #[error("there is no rule to take a prefix from: name one with --prefix")]
    NoPrefix,
    #[error("it would last longer than the limit of {}: apply it again to renew it", format_duration(*.0))]
    TooLong(Duration),
    #[error("the reserve must be a rate of zero or more")]
    Reserve,
    #[error("there would be more than {MAX_CONTRACTS} protected prefixes: name fewer with --prefix")]
    TooManyPrefixes,
    #[error("the protected prefixes would have more than {MAX_APPLIED_RULES} rules together")]
    TooManyRules,
    #[error("{0} is protected as part of {1}: stop that, or apply other rules")]
    Inside(IpNet, IpNet),
    #[error("{0} has no applied rules: those from FlowSpec end with their routes, and a standby with --standby")]
    NotApplied(IpNet),
    #[error("{0} has no standby")]
    NoStandby(IpNet),
    #[error(
        "the contract for {0} would overlap {1}, which is steered to SplitBox and cannot be under both: run `ixward \
         splitbox stop` first, after which the client applies its rules itself"
    )]
    SplitBox(IpNet, IpNet),
}

/// The applied rules and the standbys, by prefix. A clone is cheap, so a change can be stored before it counts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Book {
    applied: BTreeMap<IpNet, Order<Applied>>,
    /// Each with the number of rules to keep room for.
    standby: BTreeMap<IpNet, Order<usize>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Order<T> {
    pub what: T,
    pub reserve: f64,
    pub expires: Time,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Applied(#[serde(with = "encoded")] pub Arc<RuleSet>);

impl Book {
    /// The book after an application, and the prefixes that it is for.
    pub fn with(&self, application: Application, port: Port, now: Time) -> Result<(Self, Vec<IpNet>), Refused> {
        let Application { rules, lifetime, prefixes, standby, reserve } = application;
        let (default, limit) =
            if standby { (STANDBY_LIFETIME, STANDBY_LIFETIME) } else { (DEFAULT_LIFETIME, MAX_LIFETIME) };
        let lifetime = Some(lifetime.unwrap_or(default)).filter(|it| *it <= limit).ok_or(Refused::TooLong(limit))?;
        if !(0.0..f64::INFINITY).contains(&reserve) {
            return Err(Refused::Reserve);
        }
        let mut held = self.prefixes();
        let prefixes = port.choose(&rules, &prefixes, &held)?;
        held.extend(&prefixes);
        if held.len() > MAX_CONTRACTS {
            return Err(Refused::TooManyPrefixes);
        }
        // A roster's expiry is in whole seconds.
        let (mut book, expires) = (self.clone(), Time::from_secs((now + lifetime).as_secs() + 1));
        for &prefix in &prefixes {
            let rules = rules.touching(&prefix);
            if standby {
                book.standby.retain(|inner, _| !prefix.contains(inner));
                book.standby.insert(prefix, Order { what: rules.rules().len().max(LEAST_ROOM), reserve, expires });
            } else {
                book.clear(prefix);
                book.applied.insert(prefix, Order { what: Applied(rules.into()), reserve, expires });
            }
            if book.applied.values().map(|order| order.what.0.rules().len()).sum::<usize>() > MAX_APPLIED_RULES {
                return Err(Refused::TooManyRules);
            }
        }
        Ok((book, prefixes))
    }

    /// The book without what lies in `prefixes`, or with none, without anything of that kind. Also gives what went.
    pub fn without(&self, prefixes: &[IpNet], standby: bool) -> Result<(Self, Vec<IpNet>), Refused> {
        let mut book = self.clone();
        let removed = if standby {
            remove(&mut book.standby, prefixes, Refused::NoStandby)?
        } else {
            remove(&mut book.applied, prefixes, Refused::NotApplied)?
        };
        Ok((book, removed))
    }

    /// What has to be applied to `prefix` for nothing to change there, if it has any applied rules.
    pub fn in_force(&self, prefix: IpNet) -> Result<Option<InForce>, Invalid> {
        let orders = || self.applied_to(prefix).map(|(_, order)| order);
        let Some(expires) = orders().map(|order| order.expires).max() else { return Ok(None) };
        let reserve = orders().map(|order| order.reserve).fold(0.0, f64::max);
        let parts = self.applied_to(prefix);
        let parts = parts.map(|(&scope, order)| Part { source: Source::Applied(scope), rules: order.what.0.clone() });
        Ok(Some(InForce { rules: join(prefix, parts.collect())?.0, reserve, expires }))
    }

    /// Takes out every rule that is only for addresses in `prefix`, so that a new file replaces them.
    fn clear(&mut self, prefix: IpNet) {
        self.applied.retain(|inner, _| !prefix.contains(inner));
        let stays = |rule: &&Rule| rule.destination.is_none_or(|destination| !prefix.contains(&destination));
        for (_, Order { what: Applied(rules), .. }) in self.applied.iter_mut().filter(|(it, _)| it.contains(&prefix)) {
            let kept = RuleSet::new(rules.rules().iter().filter(stays).cloned().collect());
            *rules = kept.expect("part of a valid set is valid").into();
        }
    }

    /// Whether anything has expired.
    pub(super) fn expire(&mut self, now: Time) -> bool {
        let before = self.applied.len() + self.standby.len();
        self.applied.retain(|_, order| order.expires > now);
        self.standby.retain(|_, order| order.expires > now);
        self.applied.len() + self.standby.len() < before
    }

    pub(super) fn prefixes(&self) -> BTreeSet<IpNet> {
        self.applied.keys().chain(self.standby.keys()).copied().collect()
    }

    /// Each before any that contains it.
    pub(super) fn applied_to(&self, prefix: IpNet) -> impl Iterator<Item = (&IpNet, &Order<Applied>)> {
        self.applied.iter().rev().filter(move |(scope, _)| overlap(scope, &prefix))
    }

    pub(super) fn standing_by_in(&self, prefix: IpNet) -> impl Iterator<Item = &Order<usize>> {
        self.standby.iter().filter(move |(scope, _)| prefix.contains(*scope)).map(|(_, order)| order)
    }
}

fn remove<T>(
    orders: &mut BTreeMap<IpNet, T>,
    prefixes: &[IpNet],
    absent: fn(IpNet) -> Refused,
) -> Result<Vec<IpNet>, Refused> {
    for &prefix in prefixes {
        if prefix != prefix.trunc() {
            return Err(Refused::HostBits(prefix));
        }
        if !orders.keys().any(|scope| prefix.contains(scope)) {
            let around = orders.keys().find(|scope| scope.contains(&prefix));
            return Err(around.map_or(absent(prefix), |&scope| Refused::Inside(prefix, scope)));
        }
    }
    let is_named = |scope: &IpNet| prefixes.is_empty() || prefixes.iter().any(|prefix| prefix.contains(scope));
    Ok(orders.extract_if(.., |scope, _| is_named(scope)).map(|(scope, _)| scope).collect())
}
