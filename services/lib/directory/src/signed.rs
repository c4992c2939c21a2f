//! The directory file: an encoded directory and its signatures.

use std::time::SystemTime;

use ixward_proto::directory as proto;
use prost::{Message, bytes::Bytes};

use crate::{
    Directory, Error, MAX_FILE_BYTES, PublicKey, SecretKey, Verifier,
    wire::{self, malformed},
};

const FORMAT: u32 = 1;
/// Bounds the work of verifying, and leaves room to sign with old and new keys while operators change theirs.
const MAX_SIGNATURES: usize = 16;
/// More than a [`Verifier`] ever keeps.
const MAX_STATEMENTS: usize = 32_768;
/// Precedes the signed bytes, so that a signature made for another purpose or format cannot count.
const DOMAIN: &[u8] = b"ixward directory 1\0";

/// The two keys whose signatures make a directory count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operators {
    /// The key of the exchange, which runs server A.
    pub exchange: PublicKey,
    /// The key of the partner, which runs server B.
    pub partner: PublicKey,
}

/// The root keys that each operator has had, from the configured one to its current successor.
#[derive(Clone, Debug, Default)]
pub struct RootKeys {
    /// The exchange's, oldest first.
    pub exchange: Vec<PublicKey>,
    /// The partner's, oldest first.
    pub partner: Vec<PublicKey>,
}

/// A directory with the signatures that it has gathered so far, and what each operator says alone.
#[derive(Clone, Debug)]
pub struct SignedDirectory {
    pub(crate) content: Bytes,
    pub(crate) signatures: Vec<(PublicKey, Bytes)>,
    pub(crate) statements: Vec<proto::SignedStatement>,
}

impl SignedDirectory {
    /// Starts with no signature.
    pub fn new(directory: &Directory) -> Self {
        Self { content: wire::encode(directory), signatures: Vec::new(), statements: Vec::new() }
    }

    /// Adds a signature, in place of any earlier one by the same key.
    pub fn sign(&mut self, key: &SecretKey) {
        let public = key.public();
        self.signatures.retain(|(signer, _)| *signer != public);
        self.signatures.push((public, key.sign(&self.message()).into()));
    }

    /// The bytes of the file.
    pub fn encode(&self) -> Vec<u8> {
        proto::SignedDirectory::from(self.clone()).encode_to_vec()
    }

    /// Reads a file's envelope. The directory inside is not yet looked at.
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_FILE_BYTES {
            return Err(Error::TooLarge);
        }
        let outline = Outline::decode(bytes).map_err(malformed)?;
        match outline.format {
            FORMAT => {}
            0 => return Err(malformed("it states no format")),
            other => return Err(Error::Format(other)),
        }
        if outline.signatures.len() > MAX_SIGNATURES || outline.statements.len() > MAX_STATEMENTS {
            return Err(malformed(format!(
                "it has more than {MAX_SIGNATURES} signatures or {MAX_STATEMENTS} statements"
            )));
        }
        let file = proto::SignedDirectory::decode(bytes).map_err(malformed)?;
        let signatures = file.signatures.into_iter().map(|entry| Ok((wire::decode_key(&entry.key)?, entry.signature)));
        let signatures = signatures.collect::<Result<_, Error>>()?;
        Ok(Self { content: file.directory, signatures, statements: file.statements })
    }

    /// The directory, if a [`Verifier`] that knows nothing else accepts it.
    pub fn verify(&self, operators: &Operators, now: SystemTime) -> Result<Directory, Error> {
        let mut verifier = Verifier::new(operators);
        verifier.offer(self, now)?;
        Ok(verifier.directory().expect("it has just accepted one"))
    }

    /// The keys that have signed, if all their signatures hold.
    pub fn signers(&self) -> Result<Vec<PublicKey>, Error> {
        let message = self.message();
        self.signatures
            .iter()
            .map(|(key, signature)| key.has_signed(&message, signature).then_some(*key).ok_or(Error::Tampered(*key)))
            .collect()
    }

    /// The directory, whoever signed it, for an operator to review. It is all that a signature would cover: content
    /// that decoding would skip is an error.
    pub fn unverified(&self) -> Result<Directory, Error> {
        let directory = self.content()?;
        if wire::encode(&directory) == self.content { Ok(directory) } else { Err(Error::UnknownFields) }
    }

    pub(crate) fn content(&self) -> Result<Directory, Error> {
        wire::decode(self.content.clone())
    }

    fn message(&self) -> Vec<u8> {
        [DOMAIN, &self.content].concat()
    }
}

impl From<SignedDirectory> for proto::SignedDirectory {
    fn from(SignedDirectory { content, signatures, statements }: SignedDirectory) -> Self {
        let signatures =
            signatures.into_iter().map(|(key, signature)| proto::Signature { key: wire::encode_key(&key), signature });
        Self { format: FORMAT, directory: content, signatures: signatures.collect(), statements }
    }
}

/// Counts the entries of a file without keeping them. Decoded, an empty one would take fifty times its two bytes.
#[derive(Message)]
struct Outline {
    #[prost(uint32, tag = "1")]
    format: u32,
    #[prost(message, repeated, tag = "3")]
    signatures: Vec<()>,
    #[prost(message, repeated, tag = "4")]
    statements: Vec<()>,
}
