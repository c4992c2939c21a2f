//! A verifier's state from round to round.

use std::time::Duration;

use rand_core::CryptoRng;

use crate::evidence::Round;
use crate::{Agreed, AuditKey, Evidence, InvalidTerms, Outcome, Request, SignedReport, Snapshot, Terms, Verdict};

/// The answered rounds after which a key gets a successor.
const KEY_ROUNDS: u32 = 60;
/// A verdict looks two reports back, so both keys are needed for two.
const OVERLAP_ROUNDS: u32 = 2;

/// Audits one scope against one roster. A round goes:
///
/// 1. Make a [`Self::request`], give its keys to the tap, and [`Self::open`] with a snapshot.
/// 2. At [`OpenRound::ask_at`] send the request to every instance, and pass on each [`OpenRound::answer`].
/// 3. At [`OpenRound::close_at`] take another snapshot, and [`Self::close`].
pub struct Auditor {
    terms: Terms,
    keys: Vec<AuditKey>,
    /// Answered rounds since `keys` changed.
    key_age: u32,
    rules: Vec<Agreed>,
    origin: Option<Round>,
    earlier: Option<Round>,
    previous: Option<Round>,
}

/// A round that waits for its reports.
pub struct OpenRound {
    terms: Terms,
    round: Round,
}

impl Auditor {
    /// `rules` is the [`commitment`](crate::commitment) to the rules that the instances should have.
    pub fn new(terms: Terms, rules: [u8; 32]) -> Result<Self, InvalidTerms> {
        terms.check()?;
        let (keys, rules) = (Vec::new(), vec![Agreed { version: 0, hash: rules }]);
        Ok(Self { terms, keys, key_age: 0, rules, origin: None, earlier: None, previous: None })
    }

    /// Sets the rule sets that rounds accept when they close: during a change, both the old and the new.
    pub fn accept_rules(&mut self, rules: Vec<Agreed>) {
        self.rules = rules;
    }

    /// The next request, with a fresh nonce and the keys that are due.
    pub fn request(&mut self, rng: &mut impl CryptoRng) -> Request {
        match (self.keys.len(), self.key_age) {
            (0, _) | (1, KEY_ROUNDS..) => {
                self.keys.push(AuditKey::random(rng));
                self.key_age = 0;
            }
            (2, OVERLAP_ROUNDS..) => {
                self.keys.remove(0);
                self.key_age = 0;
            }
            _ => {}
        }
        let mut nonce = [0; 32];
        rng.fill_bytes(&mut nonce);
        Request { nonce, scope: self.terms.scope, keys: self.keys.clone() }
    }

    /// Starts a round. The tap has the request's keys, and the request has not been sent.
    pub fn open(&self, request: &Request, before: Snapshot) -> OpenRound {
        let round = Round {
            nonce: request.nonce,
            keys: request.keys.iter().map(AuditKey::id).collect(),
            rules: Vec::new(),
            before,
            answers: Vec::new(),
            after: Snapshot::default(),
        };
        OpenRound { terms: self.terms.clone(), round }
    }

    /// Ends a round, with its verdict and what is needed to reach that verdict again.
    pub fn close(&mut self, open: OpenRound, after: Snapshot) -> (Verdict, Evidence) {
        let current = Round { rules: self.rules.clone(), after, ..open.round };
        let (earlier, previous) = (self.earlier.clone(), self.previous.clone());
        let is_apart = |origin: &&Round| earlier.iter().chain(&previous).all(|round| round.nonce != origin.nonce);
        let origin = self.origin.as_ref().filter(is_apart).cloned();
        let evidence = Evidence { terms: open.terms, origin, earlier, previous, current };
        let verdict = evidence.judge();
        // A failed round is passed over, so withholding a report only puts off the comparison.
        if evidence.current.reports(&self.terms).is_ok() {
            // A span ends at the first round with a new key, and the next begins there.
            let has_every_key = |origin: &Round| evidence.current.keys.iter().all(|key| origin.keys.contains(key));
            if !(verdict.outcome.extends_span() && self.origin.as_ref().is_some_and(has_every_key)) {
                self.origin = Some(evidence.current.clone());
            }
            let start = self.previous.replace(evidence.current.clone());
            self.earlier = start.filter(|_| matches!(verdict.outcome, Outcome::Verified(_)));
            self.key_age += 1;
        }
        (verdict, evidence)
    }
}

impl OpenRound {
    /// The earliest time to send the request.
    pub fn ask_at(&self) -> Duration {
        self.terms.ask_at(&self.round.before)
    }

    /// The time to stop waiting for answers.
    pub fn deadline(&self) -> Duration {
        self.ask_at() + self.terms.deadline
    }

    /// Takes an instance's answer. Of more answers than instances, one is kept to show that.
    pub fn answer(&mut self, report: SignedReport, now: Duration) {
        if self.round.answers.len() <= self.terms.roster.len() {
            self.round.answers.push((now, report));
        }
    }

    /// The earliest time for the second snapshot, given the answers so far.
    pub fn close_at(&self) -> Duration {
        self.terms.close_at(self.round.answers.iter().map(|(at, _)| *at).fold(self.ask_at(), Duration::max))
    }
}
