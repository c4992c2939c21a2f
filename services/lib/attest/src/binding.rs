//! What an enclave puts in the 64 bytes of its quote that are its own.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha512};

const LABEL: &[u8] = b"ixward enclave binding 1";

/// The Ed25519 keys whose signatures an enclave requires on a directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperatorKeys {
    /// The exchange's root key.
    #[serde(with = "hex")]
    pub exchange: [u8; 32],
    /// The partner's root key.
    #[serde(with = "hex")]
    pub partner: [u8; 32],
}

/// The public keys that a quote vouches for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Binding {
    /// The enclave's end of every channel to it.
    #[serde(with = "hex")]
    pub channel_key: [u8; 32],
    /// Signs its audit reports.
    #[serde(with = "hex")]
    pub report_key: [u8; 32],
    /// The host chooses these, so a verifier has to compare them with its own.
    pub operators: OperatorKeys,
}

impl Binding {
    /// The REPORTDATA to ask the processor for.
    pub fn report_data(&self) -> [u8; 64] {
        let keys = [self.channel_key, self.report_key, self.operators.exchange, self.operators.partner];
        Sha512::new().chain_update(LABEL).chain_update(keys.as_flattened()).finalize().into()
    }
}
