//! A path's peer, and the strongSwan connection that accepts it and nobody else.

use std::net::Ipv6Addr;

use ipnet::IpNet;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::path::Role;
use crate::wire::Serial;
use crate::{Error, Timers};

const IKE_PROPOSAL: &str = "aes256gcm16-aes128gcm16-prfsha256-prfsha384-prfsha512-x25519-ecp256-ecp384";
/// Naming a group makes every rekey do a new key exchange.
const ESP_PROPOSAL: &str = "aes128gcm16-aes256gcm16-x25519-ecp256-ecp384-esn-noesn";
/// The DER of an Ed25519 SubjectPublicKeyInfo, up to the key (RFC 8410 4).
const PUBLIC_KEY_PREFIX: [u8; 12] = [0x30, 0x2a, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x03, 0x21, 0x00];
/// So many on each side fit in the 10,000 bytes that strongSwan allows an IKE message.
const MAX_SELECTORS: usize = 100;
/// As in the plugin's channel.h.
const PATH_PORT: u16 = 4500;

/// Who is at the other end of a path. Keys are Ed25519, in the encoding of RFC 8032 5.1.5.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Peer {
    /// Another tunnel. The SAs cover all addresses, and the plane checks the prefixes.
    Member {
        /// Its port's key.
        key: [u8; 32],
        /// The same at both ends. It is authenticated, so a network cannot pass one path off as another.
        path_name: String,
    },
    /// A plain IKEv2 gateway.
    Stock {
        /// Its raw public key.
        key: [u8; 32],
        /// The traffic selectors of this end.
        own: Vec<IpNet>,
        /// The traffic selectors of that end.
        peer: Vec<IpNet>,
    },
}

impl Peer {
    /// Refuses traffic selectors that IKE cannot carry. A path with those would stay in [`crate::State::Mismatch`].
    pub fn check(&self) -> Result<(), Error> {
        match self {
            Self::Stock { own, peer, .. } if ![own, peer].iter().all(|p| (1..=MAX_SELECTORS).contains(&p.len())) => {
                Err(Error::Setting(format!("a link to a stock peer needs 1 to {MAX_SELECTORS} prefixes at each end")))
            }
            _ => Ok(()),
        }
    }

    /// This end's, towards this peer.
    pub(crate) fn role(&self, own_key: &[u8; 32]) -> Role {
        match self {
            Self::Member { key, .. } => Role { leads: own_key < key, waits: true },
            Self::Stock { .. } => Role { leads: true, waits: false },
        }
    }

    /// The arguments of vici's `load-conn`. The connection and its child are named by the serial.
    pub(crate) fn connection(&self, serial: Serial, own_key: &[u8; 32], timers: &Timers) -> Value {
        let everything = || ["0.0.0.0/0", "::/0"].map(String::from).to_vec();
        let texts = |prefixes: &[IpNet]| prefixes.iter().map(|prefix| prefix.trunc().to_string()).collect();
        let (key, path_name, local_ts, remote_ts) = match self {
            Self::Member { key, path_name } => (key, Some(path_name.as_str()), everything(), everything()),
            Self::Stock { key, own, peer } => (key, None, texts(own), texts(peer)),
        };
        let (name, ike_rekey) = (serial.to_string(), timers.ike_rekey_after.as_secs());
        json!({ &name: {
            "version": 2,
            "local_addrs": [address(0)],
            "remote_addrs": [address(serial)],
            "local_port": PATH_PORT,
            "remote_port": PATH_PORT,
            "proposals": [IKE_PROPOSAL],
            "encap": true,
            "mobike": false,
            "send_certreq": false,
            "send_cert": "never",
            // strongSwan's own policies miss two ends that connect at once, and would close a stock peer's other paths.
            "unique": "never",
            "dpd_delay": 1,
            "rekey_time": ike_rekey,
            "rand_time": ike_rekey / 10,
            "over_time": timers.grace(timers.ike_rekey_after).as_secs(),
            "local": authentication(own_key, path_name),
            "remote": authentication(key, path_name),
            "children": { &name: {
                "local_ts": local_ts,
                "remote_ts": remote_ts,
                "esp_proposals": [ESP_PROPOSAL],
                // The lifetimes are kept outside charon, so that they hold when it dies.
                "rekey_time": 0,
            }},
        }})
    }
}

/// The made-up address by which charon knows a path, as in the plugin's channel.h.
fn address(serial: Serial) -> Ipv6Addr {
    Ipv6Addr::from_bits(1 << 120 | u128::from(serial))
}

/// Without an id, strongSwan names a raw key by its hash, at a stock peer too.
fn authentication(key: &[u8; 32], path_name: Option<&str>) -> Value {
    let public = pem::encode(&pem::Pem::new("PUBLIC KEY", [PUBLIC_KEY_PREFIX.as_slice(), key].concat()));
    let mut section = json!({ "auth": "pubkey", "pubkeys": [public] });
    if let Some(name) = path_name {
        let id = Sha256::new().chain_update(b"ixward surelink 1\0").chain_update(key).chain_update(name).finalize();
        section["id"] = format!("@#{}", hex::encode(id)).into();
    }
    section
}
