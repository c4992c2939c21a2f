//! The directory file: an encoded directory and its signatures.

use std::time::SystemTime;

use ixward_proto::directory as proto;
use prost::{Message, bytes::Bytes};

use crate::{
    Directory, Error, MAX_FILE_BYTES, PublicKey, SecretKey,
    wire::{self, malformed},
};

const FORMAT: u32 = 1;
/// Bounds the work of verifying, and leaves room to sign with old and new keys while operators change theirs.
const MAX_SIGNATURES: usize = 16;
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

/// A directory with the signatures that it has gathered so far.
#[derive(Clone, Debug)]
pub struct SignedDirectory {
    content: Bytes,
    signatures: Vec<(PublicKey, Bytes)>,
}

impl SignedDirectory {
    /// Starts with no signature.
    pub fn new(directory: &Directory) -> Self {
        Self { content: wire::encode(directory), signatures: Vec::new() }
    }

    /// Adds a signature, in place of any earlier one by the same key.
    pub fn sign(&mut self, key: &SecretKey) {
        let public = key.public();
        self.signatures.retain(|(signer, _)| *signer != public);
        self.signatures.push((public, key.sign(&self.message()).into()));
    }

    /// The bytes of the file.
    pub fn encode(&self) -> Vec<u8> {
        let signatures = self
            .signatures
            .iter()
            .map(|(key, signature)| proto::Signature { key: wire::encode_key(key), signature: signature.clone() });
        proto::SignedDirectory { format: FORMAT, directory: self.content.clone(), signatures: signatures.collect() }
            .encode_to_vec()
    }

    /// Reads a file's envelope. The directory inside is not yet looked at.
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_FILE_BYTES {
            return Err(Error::TooLarge);
        }
        let file = proto::SignedDirectory::decode(bytes).map_err(malformed)?;
        match file.format {
            FORMAT => {}
            0 => return Err(malformed("it states no format")),
            other => return Err(Error::Format(other)),
        }
        if file.signatures.len() > MAX_SIGNATURES {
            return Err(malformed(format!("it has more than {MAX_SIGNATURES} signatures")));
        }
        let signatures = file.signatures.into_iter().map(|entry| Ok((wire::decode_key(&entry.key)?, entry.signature)));
        Ok(Self { content: file.directory, signatures: signatures.collect::<Result<_, Error>>()? })
    }

    /// The directory, if both operators signed it and it has not expired.
    pub fn verify(&self, operators: &Operators, now: SystemTime) -> Result<Directory, Error> {
        let directory = self.authenticate(operators)?;
        directory.check_expiry(now)?;
        Ok(directory)
    }

    /// The directory, if both operators signed it. Even an expired one shows which versions are in the past.
    pub fn authenticate(&self, operators: &Operators) -> Result<Directory, Error> {
        if operators.exchange == operators.partner {
            return Err(Error::OneOperator);
        }
        let signers = self.signers()?;
        let operators = [("exchange", operators.exchange), ("partner", operators.partner)];
        if let Some(&(operator, key)) = operators.iter().find(|(_, key)| !signers.contains(key)) {
            return Err(Error::Unsigned { operator, key });
        }
        let directory = wire::decode(self.content.clone())?;
        match operators.iter().find(|(_, key)| directory.lists(key)) {
            Some((operator, _)) => Err(Error::OperatorKeyReused(operator)),
            None => Ok(directory),
        }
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
        let directory = wire::decode(self.content.clone())?;
        if wire::encode(&directory) == self.content { Ok(directory) } else { Err(Error::UnknownFields) }
    }

    fn message(&self) -> Vec<u8> {
        [DOMAIN, &self.content].concat()
    }
}
