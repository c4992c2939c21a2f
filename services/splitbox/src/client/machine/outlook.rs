//! What follows from the machine's state.

use std::time::{Duration, Instant};

use ipnet::IpNet;
use ixward_matching::Epoch;
use ixward_proto::splitbox::State;

use super::{Machine, Mode, Plan, SILENCE};

/// Time to notice a dead party, and to set another up.
const FALLBACK: Duration = Duration::from_secs(3);

/// What the agent should do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wish {
    /// Keep whatever it has, so that a stored steering outlasts an outage.
    Nothing,
    Steer {
        entry: String,
        prefixes: Vec<IpNet>,
    },
    Withdraw,
}

/// What the agent did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Steered {
    /// It is settled once the neighbours have been told.
    Taken {
        is_settled: bool,
        problem: Option<String>,
    },
    Refused(String),
    Unreachable(String),
}

impl<R: Clone> Machine<R> {
    pub fn rules(&self) -> Option<&R> {
        self.rules.as_ref()
    }

    /// The latest epoch that worked.
    pub fn current(&self) -> Option<(Epoch, &Plan)> {
        self.current.as_ref().map(|current| (current.epoch, &current.plan))
    }

    pub(super) fn is_working(&self, now: Instant) -> bool {
        self.current.is_some() && now < self.heard + SILENCE
    }

    pub(super) fn has_fallen_back(&self, now: Instant) -> bool {
        self.falls_back && self.mode == Mode::Running && self.rules.is_some() && self.heard + FALLBACK <= now
    }

    pub(super) fn needs_renewal(&self, now: Instant) -> bool {
        let is_outdated = |plan: &Plan| self.offer.as_ref().is_ok_and(|offer| offer.renew(plan) != *plan);
        !self.is_working(now) || self.current.as_ref().is_some_and(|it| it.renewal <= now || is_outdated(&it.plan))
    }

    pub fn wish(&self, now: Instant) -> Wish {
        match self.current() {
            _ if self.mode == Mode::Stopping || self.has_fallen_back(now) => Wish::Withdraw,
            Some((_, plan)) => Wish::Steer { entry: plan.entry.endpoint.clone(), prefixes: plan.prefixes.clone() },
            None => Wish::Nothing,
        }
    }

    /// What the agent has made of the present wish, if it has answered.
    pub fn steering(&self, now: Instant) -> Option<&Steered> {
        self.steered.as_ref().filter(|(wish, _)| *wish == self.wish(now)).map(|(_, outcome)| outcome)
    }

    /// Whether plain packets are judged in clear. Otherwise they are dropped.
    pub fn admits_direct(&self) -> bool {
        self.falls_back || self.mode != Mode::Running || self.returning.is_some()
    }

    pub fn state(&self, now: Instant) -> State {
        match self.steering(now) {
            _ if self.rules.is_none() => State::Idle,
            _ if self.mode != Mode::Running => State::Stopped,
            _ if self.has_fallen_back(now) => State::Direct,
            _ if !self.is_working(now) => State::Down,
            Some(Steered::Taken { .. }) => State::Serving,
            _ => State::Unsteered,
        }
    }

    /// The gravest thing that is wrong.
    pub fn problem(&self, now: Instant) -> Option<String> {
        let is_wanted = self.rules.is_some() && self.mode == Mode::Running;
        let failure = self.failure.as_deref().filter(|_| is_wanted && self.needs_renewal(now));
        let silence = (is_wanted && !self.is_working(now)).then_some("no probe has come for a second");
        let steering = self.steering(now).and_then(|outcome| match outcome {
            Steered::Taken { is_settled: false, problem: None } => Some("the neighbours have yet to be told"),
            Steered::Taken { problem, .. } => problem.as_deref(),
            Steered::Refused(reason) | Steered::Unreachable(reason) => Some(reason.as_str()),
        });
        let (fault, shortfall) = match &self.offer {
            Ok(offer) => (None, offer.shortfall.as_deref()),
            Err(reason) => (Some(reason.as_str()), None),
        };
        fault.or(failure).or(silence).or(shortfall).or(steering).map(Into::into)
    }
}
