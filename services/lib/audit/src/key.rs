//! A verifier's secret.

use rand_core::CryptoRng;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Decides which counter a packet falls into. Whoever learns it can swap packets unseen.
#[derive(Clone, Serialize, Deserialize)]
pub struct AuditKey(pub(crate) [u8; 16]);

/// Names a key without revealing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyId([u8; 32]);

impl AuditKey {
    /// A fresh key.
    pub fn random(rng: &mut impl CryptoRng) -> Self {
        let mut key = Self([0; 16]);
        rng.fill_bytes(&mut key.0);
        key
    }

    /// The name that counters under this key carry.
    pub fn id(&self) -> KeyId {
        KeyId(Sha256::new_with_prefix("ixward audit key").chain_update(self.0).finalize().into())
    }
}
