//! A change of rules, which takes effect wholly or not at all.

use std::time::{Duration, Instant};

use super::{Action, Failure, Machine, Mode, Offer, Plan};

/// How long an update goes on trying other parties.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Update<R> {
    rules: R,
    deadline: Instant,
    /// Parties with a higher mark have failed it.
    blame: u64,
}

impl<R: Clone> Machine<R> {
    pub fn apply(&mut self, rules: R, now: Instant) {
        self.update = Some(Update { rules, deadline: now + PATIENCE, blame: self.blame.latest() });
    }

    pub(super) fn try_update(&mut self, now: Instant) {
        let Some(rules) = self.update.as_ref().map(|update| update.rules.clone()) else { return };
        let plan = match (&self.offer, &self.current) {
            (Ok(Offer { shortfall: Some(reason), .. }), _) => Err(reason.clone()),
            // Two entries would judge by two sets of rules, so an update does not move a service that works.
            (Ok(offer), Some(current)) if self.is_working(now) => Ok(offer.renew(&current.plan)),
            _ => self.choose(),
        };
        match plan {
            Ok(plan) if self.leaving.iter().any(|it| it.entry != plan.entry && it.end.is_some()) => {}
            Ok(plan) => self.attempt(rules, plan, true, now),
            Err(reason) => self.answer_update(Err(reason)),
        }
    }

    pub(super) fn fail_update(&mut self, plan: &Plan, failure: Failure, now: Instant) {
        if !self.is_working(now) {
            self.offer.iter().for_each(|offer| self.blame.share(plan, &failure.culprits, offer));
            let Update { deadline, blame, .. } = self.update.as_ref().expect("it was attempted");
            let is_untried = |next: Plan| next != *plan && next.parties().all(|it| self.blame.of(it) <= *blame);
            if now < *deadline && self.choose().is_ok_and(is_untried) {
                return;
            }
        }
        if failure.is_refusal || !self.has_fallen_back(now) {
            return self.answer_update(Err(failure.reason));
        }
        // On the direct path the client needs nobody to put rules in force. An old epoch must not come back to life.
        self.end_leaving(|_| true);
        self.actions.extend(self.current.take().map(|old| Action::End(old.epoch)));
        self.answer_update(Ok(()));
    }

    pub(super) fn answer_update(&mut self, outcome: Result<(), String>) {
        let update = self.update.take().expect("there is an update");
        if outcome.is_ok() {
            self.rules = Some(update.rules);
            if std::mem::replace(&mut self.mode, Mode::Running) == Mode::Stopped {
                self.returning = Some(None);
            }
        }
        self.actions.push(Action::Answer(outcome));
    }
}
