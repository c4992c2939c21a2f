//! Ed25519 keys, which identify operators, servers and members.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use ed25519_dalek::{
    Signature, Signer, SigningKey, Verifier, VerifyingKey,
    pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use zeroize::Zeroizing;

const PEM_LABEL: &str = "PRIVATE KEY";
const CHANNEL_DOMAIN: &[u8] = b"ixward filter channel 1\0";
const AUDIT_DOMAIN: &[u8] = b"ixward kept audit 1\0";
const ROSTER_DOMAIN: &[u8] = b"ixward roster 1\0";

/// Why a key could not be read. No variant quotes its input, which may be a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    /// The text has no unencrypted PKCS#8 block.
    #[error("not a secret key: expected an unencrypted PEM block labelled {PEM_LABEL}, as `ixward key new` writes")]
    NotPem,
    /// The block holds another kind of key.
    #[error("not an Ed25519 key: make one with `ixward key new`")]
    NotEd25519,
    /// The input is not 32 bytes, or their base64.
    #[error("not a public key: expected the 44 characters that `ixward key show` prints")]
    NotPublic,
}

/// A secret Ed25519 key.
pub struct SecretKey(Box<SigningKey>);

impl SecretKey {
    /// Makes a key from the system's randomness.
    pub fn generate() -> Self {
        let mut seed = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *seed).expect("the system has randomness");
        Self(SigningKey::from_bytes(&seed).into())
    }

    /// Reads PKCS#8 in PEM, as `openssl genpkey -algorithm ed25519` writes it.
    pub fn from_pem(text: &str) -> Result<Self, KeyError> {
        let block = pem::parse(text).ok().filter(|block| block.tag() == PEM_LABEL).ok_or(KeyError::NotPem)?;
        let key = SigningKey::from_pkcs8_der(&Zeroizing::new(block.into_contents()));
        Ok(Self(key.map_err(|_| KeyError::NotEd25519)?.into()))
    }

    /// The key as PKCS#8 in PEM.
    pub fn to_pem(&self) -> Zeroizing<String> {
        let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        Zeroizing::new(pem::encode_config(&pem::Pem::new(PEM_LABEL, self.to_pkcs8().as_slice()), config))
    }

    /// The key as PKCS#8 in DER. It is version 1, since OpenSSL 3.0 cannot read version 2.
    pub fn to_pkcs8(&self) -> Zeroizing<Vec<u8>> {
        let key = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        Zeroizing::new(key.to_pkcs8_der().expect("every key has an encoding").as_bytes().to_vec())
    }

    /// The public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// Shows a registry that this key's holder agrees to take over from `old`.
    pub fn prove_rotation(&self, old: &PublicKey) -> Vec<u8> {
        self.sign(&[b"ixward rotation 1\0".as_slice(), old.as_bytes(), self.public().as_bytes()].concat())
    }

    /// Shows a filter's enclave that this key's holder is at the other end of the channel with this handshake hash.
    pub fn prove_channel(&self, handshake: &[u8]) -> Vec<u8> {
        self.sign(&[CHANNEL_DOMAIN, handshake].concat())
    }

    /// Signs an encoded roster of filter instances.
    pub fn sign_roster(&self, roster: &[u8]) -> Vec<u8> {
        self.sign(&[ROSTER_DOMAIN, roster].concat())
    }

    /// Vouches for a kept report of the member's own audit.
    pub fn sign_audit(&self, report: &[u8]) -> Vec<u8> {
        self.sign(&[AUDIT_DOMAIN, report].concat())
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.0.sign(message).to_bytes().to_vec()
    }
}

/// A public Ed25519 key. Its text form is base64.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    /// The encoding of RFC 8032 5.1.5.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// Checks [`SecretKey::prove_channel`].
    pub fn has_proved_channel(&self, handshake: &[u8], proof: &[u8]) -> bool {
        self.has_signed(&[CHANNEL_DOMAIN, handshake].concat(), proof)
    }

    /// Checks [`SecretKey::sign_roster`].
    pub fn has_signed_roster(&self, roster: &[u8], signature: &[u8]) -> bool {
        self.has_signed(&[ROSTER_DOMAIN, roster].concat(), signature)
    }

    /// Checks [`SecretKey::sign_audit`].
    pub fn has_signed_audit(&self, report: &[u8], signature: &[u8]) -> bool {
        self.has_signed(&[AUDIT_DOMAIN, report].concat(), signature)
    }

    pub(crate) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify(message, &Signature::from_slice(signature)?))
            .is_ok()
    }
}

impl TryFrom<&[u8]> for PublicKey {
    type Error = KeyError;

    fn try_from(bytes: &[u8]) -> Result<Self, KeyError> {
        bytes.try_into().map(Self).map_err(|_| KeyError::NotPublic)
    }
}

impl FromStr for PublicKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        BASE64_STANDARD.decode(text.trim()).map_err(|_| KeyError::NotPublic)?.as_slice().try_into()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&BASE64_STANDARD.encode(self.0))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({self})")
    }
}

impl Serialize for PublicKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for PublicKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
