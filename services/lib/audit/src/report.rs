//! What a verifier asks an enclave, and what the enclave signs in answer.

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::encoding::Format;
use crate::{AuditKey, Counters, Malformed};

const REQUEST: Format = Format { name: "ixward audit request 1", max_bytes: 256 };
/// Holds a victim's counters under two keys.
const REPORT: Format = Format { name: "ixward audit report 1", max_bytes: 256 << 10 };
/// The key in use and, during a rotation, the next.
const MAX_KEYS: usize = 2;

/// An Ethernet address on the peering LAN.
pub type Mac = [u8; 6];

/// What reports and rosters call a slice's encoded rules, together with all else that decides a packet's fate.
///
/// Every member can get it, and the secret key keeps them from trying guesses at the rules.
pub fn commitment(sampling_key: [u8; 16], deliver_to: Mac, rules: &[u8]) -> [u8; 32] {
    let terms = Sha256::new_with_prefix("ixward slice 1\n").chain_update(sampling_key).chain_update(deliver_to);
    terms.chain_update(rules).finalize().into()
}

/// The side of the filter that a verifier's port is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Receives what the filter passes.
    Victim,
    /// Sends to the filter.
    Neighbour,
}

/// The packets that an audit is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scope {
    /// They are addressed into this prefix.
    pub prefix: IpNet,
    /// They came from this neighbour, whether they passed or not. Without one, they are all that passed.
    pub neighbour: Option<Mac>,
}

impl Scope {
    /// Who audits this scope.
    pub fn role(&self) -> Role {
        if self.neighbour.is_some() { Role::Neighbour } else { Role::Victim }
    }
}

/// One boot of an enclave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instance {
    /// The Ed25519 key of this boot, which attestation binds.
    pub key: [u8; 32],
    /// Where it receives and sends.
    pub mac: Mac,
}

/// Asks for a report. It holds secrets, so it travels only on a channel that ends in an attested enclave.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// Fresh for each round.
    pub nonce: [u8; 32],
    /// The enclave must check that it belongs to whoever asks.
    pub scope: Scope,
    /// The keys to report on, and to count under from now on.
    pub keys: Vec<AuditKey>,
}

impl Request {
    /// The bytes to send.
    pub fn encode(&self) -> Vec<u8> {
        REQUEST.encode(self)
    }

    /// Accepts one key, or two that differ.
    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let request: Self = REQUEST.decode(bytes)?;
        match request.keys.as_slice() {
            [_] => Ok(request),
            [old, new] if old.id() != new.id() => Ok(request),
            _ => Err(REQUEST.refuse(format!("it must have 1 to {MAX_KEYS} different keys"))),
        }
    }
}

/// An enclave's answer to a [`Request`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// Who signs.
    pub instance: Instance,
    /// The request's.
    pub nonce: [u8; 32],
    /// The request's.
    pub scope: Scope,
    /// The [`commitment`] to the rules in force for the prefix.
    pub rules: [u8; 32],
    /// How often that has changed, which shows other rules that were in force between two reports.
    pub rule_changes: u64,
    /// [`Tally::snapshot`](crate::Tally::snapshot), taken after the request arrived.
    pub counters: Vec<Counters>,
    /// For the victim alone.
    pub totals: Option<Totals>,
}

/// What an instance has dropped outside any slice. The width is fixed, so that a report's length tells nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    /// Packets for a prefix that the instance does not hold.
    #[serde(with = "postcard::fixint::le")]
    pub misrouted: u64,
    /// Packets that could not be parsed.
    #[serde(with = "postcard::fixint::le")]
    pub malformed: u64,
}

/// An encoded [`Report`], then its 64-byte signature. It must be kept from the operator while its keys are in use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignedReport(pub Vec<u8>);

impl Report {
    /// Signs with the key that [`Self::instance`] names. The format's name is signed too, and separates domains.
    pub fn sign(&self, key: &SigningKey) -> SignedReport {
        let mut bytes = REPORT.encode(self);
        bytes.extend(key.sign(&bytes).to_bytes());
        SignedReport(bytes)
    }
}

impl SignedReport {
    /// The report, if the instance that it names has signed it. Whether to trust that instance is the caller's matter.
    pub fn open(&self) -> Result<Report, Malformed> {
        let (body, signature) = self.0.split_last_chunk().ok_or_else(|| REPORT.refuse("it has no signature"))?;
        let report: Report = REPORT.decode(body)?;
        VerifyingKey::from_bytes(&report.instance.key)
            .and_then(|key| key.verify_strict(body, &Signature::from_bytes(signature)))
            .map_err(|_| REPORT.refuse("its signature is wrong"))?;
        if report.counters.iter().any(|counters| counters.cells.len() != report.scope.role().cells()) {
            return Err(REPORT.refuse("it has the wrong number of counters"));
        }
        Ok(report)
    }
}
