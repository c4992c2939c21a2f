//! From evidence to a verdict.

use std::collections::BTreeMap;

use crate::compare::{Change, compare};
use crate::evidence::Round;
use crate::{Cause, Evidence, Instance, Mac, Outcome, Report, Snapshot, Terms, Totals, Traffic, Verdict};

/// The packets in doubt may come at so many times the rate between the brackets, and be so many more.
const DOUBT_RATE: f64 = 4.0;
const DOUBT_PACKETS: u64 = 2000;

impl Evidence {
    /// Checks every signature and compares the counters. The result depends on nothing else.
    pub fn judge(&self) -> Verdict {
        let mut start = self.previous.as_ref();
        let mut outcome = self.since(start);
        // Packets that cross the port during a bracket are in doubt for the windows on both sides of it, and the
        // operator knows when a bracket is open. A comparison over both windows leaves it nowhere to hide them.
        if let (Outcome::Verified(_), Some(earlier)) = (&outcome, &self.earlier)
            && let wider @ (Outcome::Violated(_) | Outcome::Unverified(_)) = self.since(Some(earlier))
        {
            (start, outcome) = (Some(earlier), wider);
        }
        // Only the two outermost brackets are in doubt, however long the span, so loss that hides in each window adds up.
        if let Some(origin) = self.origin.as_ref().filter(|_| outcome.extends_span())
            && let longest @ (Outcome::Violated(_) | Outcome::Unverified(Cause::PortFull | Cause::UnlikelyLoss(_))) =
                self.since(Some(origin))
        {
            (start, outcome) = (Some(origin), longest);
        }
        let (first, last) = (start.map_or(&self.current.before, |round| &round.after), &self.current.after);
        Verdict { window: first.taken.start..last.taken.start, outcome, bypass: bypass(first, last) }
    }

    /// The sum over a victim's last reports, if those are in order.
    pub fn totals(&self) -> Option<Totals> {
        let add = |sum: Totals, report: &Report| {
            let Totals { misrouted, malformed } = report.totals?;
            Some(Totals {
                misrouted: sum.misrouted.saturating_add(misrouted),
                malformed: sum.malformed.saturating_add(malformed),
            })
        };
        self.current.reports(&self.terms).ok()?.iter().try_fold(Totals::default(), add)
    }

    fn since(&self, start: Option<&Round>) -> Outcome {
        outcome(&self.terms, start, &self.current).unwrap_or_else(Outcome::Unverified)
    }
}

impl Outcome {
    /// Whether a later comparison can reach back over this window. Missed frames are counted, so it can allow for them.
    pub(crate) fn extends_span(&self) -> bool {
        matches!(self, Self::Verified(_) | Self::Unverified(Cause::TapMissed(_)))
    }
}

impl Round {
    /// The agreed versions of the rules that a report shows.
    fn versions(&self, report: &Report) -> impl Iterator<Item = u64> {
        self.rules.iter().filter(|agreed| agreed.hash == report.rules).map(|agreed| agreed.version)
    }

    /// One report from each instance, in the roster's order.
    pub(crate) fn reports(&self, terms: &Terms) -> Result<Vec<Report>, Cause> {
        let asked = terms.ask_at(&self.before);
        let mut reports = vec![None; terms.roster.len()];
        for (at, signed) in &self.answers {
            let report = signed.open()?;
            let place = terms.roster.iter().position(|instance| instance.key == report.instance.key);
            let Some(place) = place else {
                let mac = report.instance.mac;
                let listed = terms.roster.iter().any(|instance| instance.mac == mac);
                return Err(if listed { Cause::RestartedOrCloned(mac) } else { Cause::OutsideRoster(mac) });
            };
            let mac = terms.roster[place].mac;
            let keys = report.counters.iter().map(|counters| &counters.key);
            if report.nonce != self.nonce || report.scope != terms.scope || !keys.eq(&self.keys) {
                return Err(Cause::Replayed(mac));
            } else if *at > asked.saturating_add(terms.deadline) {
                return Err(Cause::Late(mac));
            } else if self.versions(&report).next().is_none() {
                return Err(Cause::WrongRules(mac));
            } else if *at < asked || self.after.taken.start < terms.close_at(*at) {
                return Err(Cause::NarrowBracket);
            }
            reports[place] = Some(report);
        }
        let present = |(report, instance): (Option<_>, &Instance)| report.ok_or(Cause::Missing(instance.mac));
        reports.into_iter().zip(&terms.roster).map(present).collect()
    }
}

fn outcome(terms: &Terms, start: Option<&Round>, end: &Round) -> Result<Outcome, Cause> {
    let last = end.reports(terms)?;
    let start = start.ok_or(Cause::FirstReport)?;
    let first = start.reports(terms)?;
    let key = *end.keys.iter().find(|key| start.keys.contains(key)).ok_or(Cause::CountersReset)?;
    let role = terms.scope.role();

    let mut filtered = Change::none(role);
    for ((first, last), instance) in first.iter().zip(&last).zip(&terms.roster) {
        filtered = filtered.plus(key, &first.counters, &last.counters)?;
        let versions = start.versions(first).min().zip(end.versions(last).max());
        let agreed_changes = versions.and_then(|(first, last)| last.checked_sub(first));
        if agreed_changes.is_none_or(|agreed| last.rule_changes.wrapping_sub(first.rule_changes) > agreed) {
            return Err(Cause::WrongRules(instance.mac));
        }
    }
    let inner = Change::none(role).plus(key, &start.after.counters, &end.before.counters)?;
    let outer = Change::none(role).plus(key, &start.before.counters, &end.after.counters)?;
    let mut findings = compare(role, &filtered, &inner, &outer, terms.loss_budget);

    let faults = end.after.faults.since(&start.before.faults);
    if faults.offloaded > 0 {
        return Err(Cause::Offloaded(faults.offloaded));
    }
    faults.discount_misses(role, &mut findings);
    let window = end.after.taken.end.saturating_sub(start.before.taken.start);
    let too_much_loss = findings.lost > findings.tolerated;
    let excuse = faults.excuse_loss(terms, &findings, window).filter(|_| too_much_loss);

    let between = end.before.taken.start.saturating_sub(start.after.taken.end);
    let doubt = findings.in_doubt.saturating_sub(DOUBT_PACKETS) as f64 * between.as_secs_f64();
    let explained = DOUBT_RATE * inner.packets as f64 * window.saturating_sub(between).as_secs_f64();

    if findings.injected > 0 || (too_much_loss && excuse.is_none()) {
        if end.after.inexact {
            Err(Cause::InexactTap)
        } else if end.after.port_packets.is_some() && end.after.port_packets == start.after.port_packets {
            Err(Cause::BlindTap)
        } else {
            Ok(Outcome::Violated(findings))
        }
    } else if faults.interruptions > 0 {
        Err(Cause::TapInterrupted)
    } else if let Some(excuse) = excuse {
        Err(excuse)
    } else if doubt > explained {
        Err(Cause::Doubt(findings.in_doubt))
    } else if faults.missed > 0 {
        Err(Cause::TapMissed(faults.missed))
    } else {
        Ok(Outcome::Verified(findings))
    }
}

fn bypass(first: &Snapshot, last: &Snapshot) -> BTreeMap<Mac, Traffic> {
    let growth = |(mac, now): (&Mac, &Traffic)| {
        let then = first.bypass.get(mac).copied().unwrap_or_default();
        let (packets, bytes) = (now.packets.saturating_sub(then.packets), now.bytes.saturating_sub(then.bytes));
        (packets > 0).then_some((*mac, Traffic { packets, bytes }))
    };
    last.bypass.iter().filter_map(growth).collect()
}
