//! All that it takes to trust an enclave's keys, now or later.

use std::time::SystemTime;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Attested, Collateral, Policy, Refusal, collateral::MAX_COLLATERAL_BYTES, verify};
use crate::{Binding, OperatorKeys};

/// Hexadecimal doubles the collateral, and the quote comes on top.
pub(crate) const MAX_ENCODED_BYTES: usize = 3 * MAX_COLLATERAL_BYTES;

/// What an instance shows to a verifier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// The keys that the enclave claims.
    pub binding: Binding,
    /// A quote over [`Binding::report_data`].
    #[serde(with = "hex")]
    pub quote: Vec<u8>,
    /// For the quote's platform.
    pub collateral: Collateral,
}

impl Evidence {
    /// Succeeds if the keys belong to an enclave that the policy accepts, and that trusts the verifier's operators.
    pub fn verify(&self, policy: &Policy, operators: &OperatorKeys, now: SystemTime) -> Result<Attested, Refusal> {
        let attested = verify(&self.quote, &self.collateral, policy, now)?;
        if attested.report_data != self.binding.report_data() {
            return Err(Refusal::OtherKeys);
        }
        if self.binding.operators != *operators {
            return Err(Refusal::OtherOperators);
        }
        Ok(attested)
    }

    /// JSON.
    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads what [`Self::encode`] wrote, without verifying it.
    pub fn decode(bytes: &[u8]) -> Result<Self, Refusal> {
        decode("evidence", bytes)
    }
}

/// Evidence as a verifier keeps it, which can be checked after its collateral has expired.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// When the verifier accepted it, by its own clock. Never take this from an instance, which could then pass off
    /// collateral from before its platform was revoked.
    #[serde(with = "humantime_serde")]
    pub time: SystemTime,
    /// What it accepted.
    pub evidence: Evidence,
}

impl Record {
    /// Verifies the evidence as of the record's time.
    pub fn verify(&self, policy: &Policy, operators: &OperatorKeys) -> Result<Attested, Refusal> {
        self.evidence.verify(policy, operators, self.time)
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("every key is a string")
}

pub(crate) fn decode<T: DeserializeOwned>(what: &'static str, bytes: &[u8]) -> Result<T, Refusal> {
    Refusal::check_size(what, bytes.len(), MAX_ENCODED_BYTES)?;
    serde_json::from_slice(bytes).map_err(|error| Refusal::malformed(what, error))
}
