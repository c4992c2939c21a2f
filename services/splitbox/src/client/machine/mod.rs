//! The client's decisions: when to set an epoch up and with whom, when to end one, and what to steer. It does no I/O
//! and reads no clock.
//!
//! An epoch is ended only once its successor's probe has come. An entry changes over before that, though, so links that
//! are new to an entry in use are first rehearsed, in an epoch that carries only probes.

mod choice;
mod outlook;
#[cfg(test)]
mod tests;
mod update;

use std::time::{Duration, Instant};

use ixward_directory::Server;
use ixward_matching::Epoch;

use self::choice::Blame;
pub use self::choice::{Offer, Plan};
pub use self::outlook::{Steered, Wish};
use self::update::Update;

/// Ten probes.
const SILENCE: Duration = Duration::from_secs(1);
/// How long routers get to follow a change of steering.
const HANDOVER: Duration = Duration::from_secs(10);
const KEY_LIFETIME: Duration = Duration::from_secs(3600);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// `R` stands for a set of rules.
#[derive(Debug, PartialEq, Eq)]
pub enum Action<R> {
    /// To be answered by [`Machine::set_up`], once a probe has come or the attempt has been undone.
    SetUp {
        rules: R,
        plan: Plan,
        keep: Vec<Epoch>,
        rehearses: bool,
    },
    End(Epoch),
    /// The answer to [`Machine::apply`] or [`Machine::stop`].
    Answer(Result<(), String>),
}

/// Why a set-up came to nothing.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Empty if they are not known.
    pub culprits: Vec<Server>,
    /// A party answered, and said no.
    pub is_refusal: bool,
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Running,
    /// The steering has yet to be withdrawn.
    Stopping,
    Stopped,
}

pub struct Machine<R> {
    processors: usize,
    falls_back: bool,
    offer: Result<Offer, String>,
    rules: Option<R>,
    mode: Mode,
    update: Option<Update<R>>,
    /// The plan that is being set up, and whether for the update.
    attempt: Option<(Plan, bool)>,
    current: Option<Service>,
    /// Epochs at entries to which traffic may still come.
    leaving: Vec<Leaving>,
    /// The last probe, or else the start.
    heard: Instant,
    blame: Blame,
    failure: Option<String>,
    next_attempt: Instant,
    pause: Duration,
    steered: Option<(Wish, Steered)>,
    /// While traffic may still come by the direct path: until when, once that is known.
    returning: Option<Option<Instant>>,
    actions: Vec<Action<R>>,
}

struct Service {
    epoch: Epoch,
    plan: Plan,
    renewal: Instant,
}

struct Leaving {
    epoch: Epoch,
    entry: Server,
    /// Unknown until the steering has moved.
    end: Option<Instant>,
}

impl<R: Clone> Machine<R> {
    pub fn new(processors: usize, falls_back: bool, rules: Option<R>, mode: Mode, now: Instant) -> Self {
        Self {
            processors,
            falls_back,
            offer: Err("there is no directory yet".into()),
            rules,
            mode,
            update: None,
            attempt: None,
            current: None,
            leaving: Vec::new(),
            heard: now,
            blame: Blame::default(),
            failure: None,
            next_attempt: now,
            pause: FIRST_PAUSE,
            steered: None,
            returning: None,
            actions: Vec::new(),
        }
    }

    /// Whether [`Self::apply`] or [`Self::stop`] has yet to be answered. Neither may be called then.
    pub fn is_busy(&self) -> bool {
        self.update.is_some() || self.mode == Mode::Stopping
    }

    pub fn stop(&mut self) {
        match self.mode {
            Mode::Stopped => self.actions.push(Action::Answer(Ok(()))),
            _ => self.mode = Mode::Stopping,
        }
    }

    pub fn offer(&mut self, offer: Result<Offer, String>) {
        self.offer = offer;
    }

    pub fn probe(&mut self, at: Instant) {
        self.heard = self.heard.max(at);
    }

    /// A party of `epoch` is about to stop.
    pub fn draining(&mut self, epoch: Epoch, party: &Server, now: Instant) {
        if let Some(current) = self.current.as_mut().filter(|current| current.epoch == epoch) {
            current.renewal = now;
            self.blame.add(party);
        }
    }

    /// What the agent made of a wish.
    pub fn steered(&mut self, wish: Wish, outcome: Steered, now: Instant) {
        if wish != self.wish(now) {
            return;
        }
        match (&wish, &outcome) {
            (Wish::Withdraw, Steered::Taken { .. }) if self.mode == Mode::Stopping => {
                self.mode = Mode::Stopped;
                self.current.take().into_iter().for_each(|service| self.leave(service));
                self.begin_handover(now);
                self.actions.push(Action::Answer(Ok(())));
            }
            (Wish::Withdraw, Steered::Refused(reason) | Steered::Unreachable(reason))
                if self.mode == Mode::Stopping =>
            {
                self.mode = Mode::Running;
                self.actions.push(Action::Answer(Err(reason.clone())));
            }
            (Wish::Steer { .. }, Steered::Taken { is_settled: true, .. }) => {
                self.begin_handover(now);
                self.returning.iter_mut().for_each(|end| _ = end.get_or_insert(now + HANDOVER));
            }
            // As for a prefix that the filter has. Its packets come plain, and must still meet the rules.
            (Wish::Steer { .. }, Steered::Refused(_)) => self.returning = Some(None),
            _ => {}
        }
        self.steered = Some((wish, outcome));
    }

    /// The outcome of [`Action::SetUp`].
    pub fn set_up(&mut self, outcome: Result<Epoch, Failure>, now: Instant) {
        let (plan, is_update) = self.attempt.take().expect("a set-up was asked for");
        match outcome {
            Ok(epoch) => self.begin(Service { epoch, plan, renewal: now + KEY_LIFETIME }, is_update, now),
            Err(failure) if is_update => self.fail_update(&plan, failure, now),
            Err(failure) => {
                self.offer.iter().for_each(|offer| self.blame.share(&plan, &failure.culprits, offer));
                self.failure = Some(failure.reason);
                (self.next_attempt, self.pause) = (now + self.pause, LONGEST_PAUSE.min(2 * self.pause));
            }
        }
    }

    /// Gives what is to be done now. Call it after every event, and several times a second.
    pub fn advance(&mut self, now: Instant) -> Vec<Action<R>> {
        let is_unlisted = |it: &mut Service| self.offer.as_ref().is_ok_and(|offer| !offer.lists(&it.plan));
        self.actions.extend(self.current.take_if(is_unlisted).map(|service| Action::End(service.epoch)));
        self.end_leaving(|leaving| leaving.end.is_some_and(|end| end <= now));
        self.returning.take_if(|end| end.is_some_and(|end| end <= now));
        match (&self.attempt, &self.update) {
            (None, Some(_)) => self.try_update(now),
            (None, None) => self.try_renewal(now),
            (Some(_), _) => {}
        }
        std::mem::take(&mut self.actions)
    }

    fn choose(&self) -> Result<Plan, String> {
        self.offer.as_ref()?.choose(self.processors, &self.blame, self.current.as_ref().map(|current| &current.plan))
    }

    fn try_renewal(&mut self, now: Instant) {
        let is_due = self.mode == Mode::Running && self.needs_renewal(now) && self.next_attempt <= now;
        let Some(rules) = self.rules.clone().filter(|_| is_due) else { return };
        match self.choose() {
            Ok(plan) => self.attempt(rules, plan, false, now),
            Err(reason) => self.failure = Some(reason),
        }
    }

    fn attempt(&mut self, rules: R, plan: Plan, is_update: bool, now: Instant) {
        let keep = self.current.iter().map(|it| it.epoch).chain(self.leaving.iter().map(|it| it.epoch)).collect();
        let is_at_stake = |old: &Plan| old.entry == plan.entry && !old.has_links_of(&plan);
        let rehearses = self.is_working(now) && self.current.as_ref().is_some_and(|it| is_at_stake(&it.plan))
            || self.leaving.iter().any(|it| it.entry == plan.entry);
        self.attempt = Some((plan.clone(), is_update));
        self.actions.push(Action::SetUp { rules, plan, keep, rehearses });
    }

    fn begin(&mut self, service: Service, is_update: bool, now: Instant) {
        let (entry, was_working) = (service.plan.entry.clone(), self.is_working(now));
        self.blame.clear(&service.plan);
        self.end_leaving(|leaving| is_update || leaving.entry == entry);
        match self.current.replace(service) {
            Some(old) if was_working && !is_update && old.plan.entry != entry => self.leave(old),
            old => self.actions.extend(old.map(|old| Action::End(old.epoch))),
        }
        (self.heard, self.failure, self.pause) = (now, None, FIRST_PAUSE);
        if is_update {
            self.answer_update(Ok(()));
        } else if self.mode == Mode::Stopped {
            self.current.take().into_iter().for_each(|service| self.leave(service));
            self.begin_handover(now);
        }
    }

    fn leave(&mut self, Service { epoch, plan, .. }: Service) {
        // One at a time, so that the member stays within the least quota of epochs.
        self.end_leaving(|_| true);
        self.leaving.push(Leaving { epoch, entry: plan.entry, end: None });
    }

    fn begin_handover(&mut self, now: Instant) {
        self.leaving.iter_mut().for_each(|leaving| _ = leaving.end.get_or_insert(now + HANDOVER));
    }

    fn end_leaving(&mut self, is_over: impl Fn(&Leaving) -> bool) {
        self.actions.extend(self.leaving.extract_if(.., |it| is_over(it)).map(|leaving| Action::End(leaving.epoch)));
    }
}
