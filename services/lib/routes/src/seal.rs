//! Sealing a route under a key of its own, and the hashes that name it and tie it to what the servers saw.

use aes_gcm::{AeadInOut, Aes128Gcm, KeyInit};
use bytes::Bytes;
use ipnet::IpNet;
use ixward_bgp::{Attributes, Family, Nlri};
use ixward_directory::Position;
use ixward_mpc::Block;
use ixward_proto::routes::SealedRoute;
use ixward_vetting::RouteKind;
use prost::Message;
use rand::{CryptoRng, RngExt};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::prefix;

const TAG_BYTES: usize = 16;
const SMALLEST_CLASS: usize = 128;
const LARGEST_CLASS: usize = 8192;

/// Whether a sealed route may have this length. Lengths are powers of two, so that they say little about the route.
pub fn is_size_class(length: usize) -> bool {
    length.is_power_of_two() && (SMALLEST_CLASS..=LARGEST_CLASS).contains(&length)
}

pub(crate) fn short_hash(hash: Sha256) -> Block {
    let digest = hash.finalize();
    std::array::from_fn(|index| digest[index])
}

/// A hash of a route's key. It keeps a member that cannot open the route from testing guesses against the binding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Salt(pub Block);

/// The name by which a route is withdrawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Handle(pub Block);

impl Salt {
    /// A server fills in the member that it has authenticated, so nobody can withdraw another's route, and a
    /// server that has lost its table can still withdraw one.
    pub fn handle(&self, announcer: Position) -> Handle {
        let hash = Sha256::new_with_prefix(b"ixward handle\0").chain_update(self.0);
        Handle(short_hash(hash.chain_update(announcer.to_be_bytes())))
    }
}

impl Handle {
    /// The handles in a message, in which they stand end to end.
    pub(crate) fn split(bytes: &[u8]) -> impl Iterator<Item = Self> {
        bytes.as_chunks().0.iter().copied().map(Self)
    }

    pub(crate) fn join(handles: &[Self]) -> Bytes {
        handles.iter().flat_map(|handle| handle.0).collect()
    }
}

/// The hash by which a receiver knows that the route it opens is the one that the servers saw declared.
pub type Binding = [u8; 32];

/// What an announcer tells the servers about a route in clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declaration {
    /// The member that announces it.
    pub announcer: Position,
    /// Its destination.
    pub prefix: IpNet,
    /// The last AS of its path, or 0 where RFC 6811 says that there is none.
    pub origin_asn: u32,
    /// What the route is for.
    pub kind: RouteKind,
    /// The classic AS whose route a gateway relays, or 0.
    pub relayed_asn: u32,
}

impl Declaration {
    /// Binds this declaration to a sealed route.
    pub fn bind(&self, salt: &Salt, sealed: &[u8]) -> Binding {
        let prefix = prefix::encode(&self.prefix);
        Sha256::new_with_prefix(b"ixward binding\0")
            .chain_update(salt.0)
            .chain_update(self.announcer.to_be_bytes())
            .chain_update(self.origin_asn.to_be_bytes())
            .chain_update(self.relayed_asn.to_be_bytes())
            .chain_update([self.kind as u8, prefix.len() as u8])
            .chain_update(prefix)
            .chain_update(sealed)
            .finalize()
            .into()
    }
}

/// A route in clear.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlainRoute {
    /// The member that announces it.
    pub announcer: Position,
    /// Its destination, and which of the announcer's paths it is.
    pub nlri: Nlri,
    /// Its attributes, without control communities.
    pub attributes: Attributes,
    /// Whether the announcer is a gateway, and relays it for the first AS of its path.
    pub relayed: bool,
    /// The announcer's signed roster, unchecked. Empty unless the route is steered.
    pub roster: Bytes,
}

impl PlainRoute {
    /// The part that the servers see.
    pub fn declaration(&self) -> Declaration {
        let path = self.attributes.as_path();
        Declaration {
            announcer: self.announcer,
            prefix: self.nlri.prefix,
            origin_asn: path.origin().unwrap_or(0),
            kind: ixward_vetting::kind_of(&self.attributes),
            relayed_asn: self.relayed.then(|| path.first()).flatten().unwrap_or(0),
        }
    }

    fn to_wire(&self) -> SealedRoute {
        SealedRoute {
            announcer: self.announcer,
            prefix: Bytes::copy_from_slice(&prefix::encode(&self.nlri.prefix)),
            path_id: self.nlri.path_id,
            attributes: Bytes::copy_from_slice(self.attributes.as_bytes()),
            relayed: self.relayed,
            roster: self.roster.clone(),
        }
    }
}

/// An IPv4 prefix may have an IPv6 next hop (RFC 8950), but no router takes the reverse.
pub(crate) fn has_usable_next_hop(prefix: &IpNet, attributes: &Attributes) -> bool {
    Family::of(prefix) == Family::Ipv4 || attributes.next_hop().is_ipv6()
}

/// Why a route that opened is thrown away. Only a faulty or dishonest announcer causes these.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Forgery {
    /// The plaintext is not a route.
    #[error("the sealed route is malformed: {0}")]
    Malformed(String),
    /// The plaintext is not the declared route.
    #[error("the sealed route for {0} is not the one that was declared to the servers")]
    NotAsDeclared(IpNet),
}

/// The key of one version of one route.
pub struct RouteKey(Zeroizing<Block>);

impl RouteKey {
    /// Joins the two servers' outputs. The result is random where the route is not for this member.
    pub fn from_shares(a: &Block, b: &Block) -> Self {
        Self(Zeroizing::new(std::array::from_fn(|index| a[index] ^ b[index])))
    }

    /// Seals a route. Each key is made here and seals once, which is why the nonce can be constant.
    pub fn seal(route: &PlainRoute, rng: &mut impl CryptoRng) -> (Self, Bytes) {
        Self::seal_bytes(route.to_wire().encode_length_delimited_to_vec(), rng)
    }

    fn seal_bytes(mut buffer: Vec<u8>, rng: &mut impl CryptoRng) -> (Self, Bytes) {
        let key = Self(Zeroizing::new(rng.random()));
        let class = (buffer.len() + TAG_BYTES).next_power_of_two().max(SMALLEST_CLASS);
        buffer.reserve_exact(class - buffer.len());
        buffer.resize(class - TAG_BYTES, 0);
        let tag = key.cipher().encrypt_inout_detached(&Default::default(), &[], buffer.as_mut_slice().into());
        buffer.extend(tag.expect("AES-GCM takes far longer messages than a route"));
        (key, buffer.into())
    }

    /// Opens a route and checks its binding. `None` means that the route is not for this member.
    pub fn open(&self, binding: &Binding, sealed: &[u8]) -> Option<Result<(Handle, PlainRoute), Forgery>> {
        let (ciphertext, tag) = sealed.split_last_chunk::<TAG_BYTES>()?;
        let mut buffer = ciphertext.to_vec();
        self.cipher()
            .decrypt_inout_detached(&Default::default(), &[], buffer.as_mut_slice().into(), tag.into())
            .ok()?;
        Some(parse(buffer.into()).and_then(|route| {
            let salt = self.salt();
            if route.declaration().bind(&salt, sealed) != *binding {
                return Err(Forgery::NotAsDeclared(route.nlri.prefix));
            }
            Ok((salt.handle(route.announcer), route))
        }))
    }

    /// What the announcer gives the servers in place of the key.
    pub fn salt(&self) -> Salt {
        Salt(short_hash(Sha256::new_with_prefix(b"ixward salt\0").chain_update(self.expose())))
    }

    pub(crate) fn expose(&self) -> &Block {
        &self.0
    }

    fn cipher(&self) -> Aes128Gcm {
        Aes128Gcm::new(self.expose().into())
    }
}

fn parse(plaintext: Bytes) -> Result<PlainRoute, Forgery> {
    let malformed = |cause: &dyn std::fmt::Display| Forgery::Malformed(cause.to_string());
    let content = SealedRoute::decode_length_delimited(plaintext).map_err(|error| malformed(&error))?;
    let prefix = prefix::decode(&content.prefix).ok_or_else(|| malformed(&"it has no valid prefix"))?;
    let attributes = Attributes::from_bytes(&content.attributes).map_err(|error| malformed(&error))?;
    if !has_usable_next_hop(&prefix, &attributes) {
        return Err(malformed(&"its prefix is IPv6 and its next hop is IPv4"));
    }
    let nlri = Nlri { prefix, path_id: content.path_id };
    Ok(PlainRoute { announcer: content.announcer, nlri, attributes, relayed: content.relayed, roster: content.roster })
}

#[cfg(test)]
mod tests;
