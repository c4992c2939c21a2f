//! A roster as it travels. Each has one encoding, with numbers most significant byte first:
//!
//! ```text
//! format (1)  IP version (1)  prefix length (1)  address (4 or 16)  rules (32)  expires (8)  serial (8)  count (1)
//! count times: next hop (4 or 16)  key (32)  MAC (6)  weight (2)
//! Ed25519 over "ixward roster 1", a zero byte, and all of the above (64)
//! ```

use std::net::IpAddr;

use bytes::Bytes;
use ipnet::IpNet;
use ixward_directory::{PublicKey, SecretKey};

use crate::{Entry, Invalid, Roster, roster::octets};

const FORMAT: u8 = 1;
const SIGNATURE_BYTES: usize = 64;

/// A well-formed roster with a signature, which may be anybody's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedRoster {
    roster: Roster,
    encoded: Bytes,
}

impl Roster {
    /// Signs it with the key of the port that announces its prefix.
    pub fn sign(&self, key: &SecretKey) -> Result<SignedRoster, Invalid> {
        self.validate()?;
        let version = if self.prefix.addr().is_ipv4() { 4 } else { 6 };
        let mut bytes = vec![FORMAT, version, self.prefix.prefix_len()];
        bytes.extend(octets(self.prefix.addr()));
        bytes.extend(self.rules);
        bytes.extend(self.expires.to_be_bytes());
        bytes.extend(self.serial.to_be_bytes());
        bytes.push(self.instances.len() as u8);
        for entry in &self.instances {
            bytes.extend(octets(entry.next_hop));
            bytes.extend(entry.key);
            bytes.extend(entry.mac);
            bytes.extend(entry.weight.to_be_bytes());
        }
        bytes.extend(key.sign_roster(&bytes));
        Ok(SignedRoster { roster: self.clone(), encoded: bytes.into() })
    }
}

impl SignedRoster {
    /// Reads a roster, and leaves its signature to [`Self::is_signed_by`].
    pub fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let mut reader = Reader(bytes);
        let [FORMAT, version @ (4 | 6), length] = reader.take()? else { return Err(Invalid::Format) };
        let prefix = IpNet::new(reader.address(version)?, length).map_err(|_| Invalid::Prefix)?;
        let rules = reader.take()?;
        let expires = u64::from_be_bytes(reader.take()?);
        let serial = u64::from_be_bytes(reader.take()?);
        let [count] = reader.take()?;
        let instances = (0..count).map(|_| reader.entry(version)).collect::<Result<_, _>>()?;
        if reader.0.len() != SIGNATURE_BYTES {
            return Err(Invalid::Length);
        }
        let roster = Roster { prefix, instances, rules, expires, serial };
        roster.validate()?;
        Ok(Self { roster, encoded: Bytes::copy_from_slice(bytes) })
    }

    /// The bytes that travel.
    pub fn encode(&self) -> Bytes {
        self.encoded.clone()
    }

    /// What it says, whoever signed it.
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// Whether the holder of this key signed it.
    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        let (content, signature) = self.encoded.split_at(self.encoded.len() - SIGNATURE_BYTES);
        key.has_signed_roster(content, signature)
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> Result<[u8; N], Invalid> {
        let (taken, rest) = self.0.split_first_chunk().ok_or(Invalid::Length)?;
        self.0 = rest;
        Ok(*taken)
    }

    fn address(&mut self, version: u8) -> Result<IpAddr, Invalid> {
        if version == 4 { self.take::<4>().map(IpAddr::from) } else { self.take::<16>().map(IpAddr::from) }
    }

    fn entry(&mut self, version: u8) -> Result<Entry, Invalid> {
        let (next_hop, key, mac) = (self.address(version)?, self.take()?, self.take()?);
        Ok(Entry { next_hop, key, mac, weight: u16::from_be_bytes(self.take()?) })
    }
}
