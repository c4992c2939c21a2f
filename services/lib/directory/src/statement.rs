//! What an operator says alone: that a member key is revoked, or that its root key has a successor.

use std::collections::{HashMap, HashSet};

use ixward_proto::directory::{self as proto, statement::Kind};
use prost::{Message, bytes::Bytes};

use crate::{Operators, PublicKey};

const DOMAIN: &[u8] = b"ixward statement 1\0";
/// The most root keys that one operator can go through, counted from the configured one.
const MAX_ROOT_KEYS: usize = 256;
/// Room for 60,000 keys in one statement. Each operator has its own, so that neither can crowd out the other.
const MAX_REVOCATION_BYTES: usize = 2 << 20;
/// A succession takes 36. Padding must not make the accepted copy too large to read.
const MAX_SUCCESSION_BYTES: usize = 256;

/// Which of an operator's root keys count.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Signers {
    /// Only the last, for what comes from outside.
    Current,
    /// Earlier ones too, for what was accepted in their time.
    Ever,
}

/// The statements of both operators that have been believed. None is ever unsaid.
#[derive(Clone)]
pub(crate) struct Statements(pub [Record; 2]);

/// What one operator has said.
#[derive(Clone)]
pub(crate) struct Record {
    /// From the configured key to the current one.
    keys: Vec<PublicKey>,
    successions: Vec<proto::SignedStatement>,
    revocations: Vec<Claim<Vec<PublicKey>>>,
}

/// A statement that has been read, but whose signature may not have been checked.
#[derive(Clone)]
struct Claim<T> {
    signer: PublicKey,
    says: T,
    signed: proto::SignedStatement,
}

impl<T> Claim<T> {
    fn is_genuine(&self) -> bool {
        let message = [DOMAIN, &self.signed.statement].concat();
        self.signed.signature.iter().any(|entry| self.signer.has_signed(&message, &entry.signature))
    }
}

impl Statements {
    pub fn new(operators: &Operators) -> Self {
        let record = |key| Record { keys: vec![key], successions: Vec::new(), revocations: Vec::new() };
        Self([operators.exchange, operators.partner].map(record))
    }

    /// Believes the statements that count, and tells whether any was new. The rest are skipped without complaint,
    /// because anyone who relays a directory can add to them.
    pub fn absorb(&mut self, statements: &[proto::SignedStatement], signers: Signers) -> bool {
        let (mut successions, mut revocations) = (Vec::new(), Vec::new());
        let key = |bytes: &[u8]| PublicKey::try_from(bytes).ok();
        for signed in statements.iter().filter(|signed| signed.encoded_len() <= MAX_REVOCATION_BYTES).map(detached) {
            let Some(signer) = signed.signature.as_ref().and_then(|signature| key(&signature.key)) else { continue };
            match proto::Statement::decode(signed.statement.clone()).ok().and_then(|statement| statement.kind) {
                Some(Kind::Succession(next)) if signed.statement.len() <= MAX_SUCCESSION_BYTES => {
                    successions.extend(key(&next.next_key).map(|says| Claim { signer, says, signed }));
                }
                Some(Kind::Revocation(ended)) => {
                    let says = ended.keys.iter().filter_map(|bytes| key(bytes)).collect();
                    revocations.push(Claim { signer, says, signed });
                }
                _ => {}
            }
        }
        // Successions come first, so that a retired key revokes nothing.
        let rotated = [0, 1].map(|operator| self.follow(operator, &successions));
        let revoked = self.0.each_mut().map(|record| record.revoke(&revocations, signers));
        rotated.contains(&true) || revoked.contains(&true)
    }

    fn follow(&mut self, operator: usize, successions: &[Claim<PublicKey>]) -> bool {
        let before = self.0[operator].keys.len();
        while self.0[operator].keys.len() < MAX_ROOT_KEYS {
            let is_unused = |key| self.0.iter().all(|record| !record.keys.contains(key));
            let current = self.0[operator].current();
            let mut by_current = successions.iter().filter(|claim| claim.signer == current);
            let Some(next) = by_current.find(|claim| is_unused(&claim.says) && claim.is_genuine()) else { break };
            self.0[operator].keys.push(next.says);
            self.0[operator].successions.push(next.signed.clone());
        }
        self.0[operator].keys.len() > before
    }

    pub fn revoked(&self) -> impl Iterator<Item = PublicKey> {
        self.0.iter().flat_map(|record| &record.revocations).flat_map(|claim| claim.says.iter().copied())
    }

    pub fn encode(&self) -> Vec<proto::SignedStatement> {
        let revocations = self.0.iter().flat_map(|record| &record.revocations).map(|claim| &claim.signed);
        self.0.iter().flat_map(|record| &record.successions).chain(revocations).cloned().collect()
    }
}

/// A copy that does not keep the whole file in memory.
fn detached(signed: &proto::SignedStatement) -> proto::SignedStatement {
    let signature = signed.signature.as_ref().map(|entry| proto::Signature {
        key: Bytes::copy_from_slice(&entry.key),
        signature: Bytes::copy_from_slice(&entry.signature),
    });
    proto::SignedStatement { statement: Bytes::copy_from_slice(&signed.statement), signature }
}

impl Record {
    pub fn current(&self) -> PublicKey {
        self.keys[self.keys.len() - 1]
    }

    pub fn keys(&self, signers: Signers) -> &[PublicKey] {
        &self.keys[if signers == Signers::Current { self.keys.len() - 1 } else { 0 }..]
    }

    /// A revocation is new if it names a key for the first time, or under a later root key. The second keeps it good
    /// for a configuration that moves on to that root key.
    fn revoke(&mut self, revocations: &[Claim<Vec<PublicKey>>], signers: Signers) -> bool {
        let generation = |claim: &Claim<_>| self.keys.iter().position(|key| *key == claim.signer);
        let mut all = self.revocations.clone();
        // For each key, the generation of its latest revocation, and where that is in `all`.
        let mut latest = HashMap::new();
        for (index, claim) in all.iter().enumerate() {
            latest.extend(claim.says.iter().map(|&key| (key, (generation(claim), index))));
        }
        for claim in revocations.iter().filter(|claim| self.keys(signers).contains(&claim.signer)) {
            let own = generation(claim);
            if claim.says.iter().any(|key| latest.get(key).is_none_or(|&(known, _)| known < own)) && claim.is_genuine()
            {
                latest.extend(claim.says.iter().map(|&key| (key, (own, all.len()))));
                all.push(claim.clone());
            }
        }
        let grew = all.len() > self.revocations.len();
        let needed: HashSet<_> = latest.into_values().map(|(_, index)| index).collect();
        let kept: Vec<_> =
            (0..).zip(all).filter_map(|(index, claim)| needed.contains(&index).then_some(claim)).collect();
        let fits = kept.iter().map(|claim| claim.signed.encoded_len()).sum::<usize>() <= MAX_REVOCATION_BYTES;
        if grew && fits {
            self.revocations = kept;
        }
        grew && fits
    }
}
