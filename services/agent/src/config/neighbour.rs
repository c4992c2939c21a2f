//! One neighbour in the configuration: as it is written, and once it has been checked.

use std::net::{IpAddr, Ipv4Addr};
use std::num::{NonZeroU8, NonZeroU16};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::bail;
use ixward_bgp::{Families, Family};
use ixward_directory::Asn;
use serde::Deserialize;

use super::{Password, present};
use crate::duty::Duty;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Entry {
    pub address: IpAddr,
    #[serde(default, deserialize_with = "present")]
    password: Option<String>,
    password_file: Option<PathBuf>,
    families: Option<Vec<FamilyName>>,
    #[serde(default)]
    pub flowspec: bool,
    pub asn: Option<Asn>,
    pub ibgp: Option<bool>,
    pub dial: Option<bool>,
    pub port: Option<NonZeroU16>,
    pub source: Option<IpAddr>,
    pub graceful_restart: Option<bool>,
    pub role: Option<RoleUse>,
    pub gtsm: Option<bool>,
    pub hops: Option<NonZeroU8>,
}

impl Entry {
    pub fn families(&self) -> Option<Families> {
        self.families.as_ref().map(|names| names.iter().map(|name| name.0).collect())
    }

    pub fn is_detector(&self) -> bool {
        self.families() == Some(Families::NONE)
    }

    pub fn password(&self, folder: &Path) -> anyhow::Result<Option<Password>> {
        match (&self.password, &self.password_file) {
            (Some(_), Some(_)) => bail!("set `password` or `password-file`, not both"),
            (Some(text), None) => Password::new(text).map(Some),
            (None, Some(file)) => Password::read(&folder.join(file)).map(Some),
            (None, None) => Ok(None),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct FamilyName(Family);

impl TryFrom<String> for FamilyName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let family = Families::BOTH.iter().find(|family| family.to_string().eq_ignore_ascii_case(&text));
        family.map(Self).ok_or_else(|| format!("the family {text:?} is neither ipv4 nor ipv6"))
    }
}

/// How far RFC 9234 is applied.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum RoleUse {
    /// The agent states its role, and the neighbour may state the counterpart.
    #[default]
    Optional,
    /// The neighbour must.
    Strict,
    /// No role is stated, and no route is marked.
    None,
}

impl TryFrom<String> for RoleUse {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "optional" => Ok(Self::Optional),
            "strict" => Ok(Self::Strict),
            "none" => Ok(Self::None),
            _ => {
                Err(format!("`role` is optional, strict or none, not {text:?}: the agent knows which role is its own"))
            }
        }
    }
}

/// How a neighbour's flows are taken.
#[derive(Clone, Copy)]
pub struct Flowspec {
    /// How long they outlast their session.
    pub stale_time: Duration,
    /// Whether the agent speaks as the detector's AS, and not as the route server's.
    pub is_internal: bool,
}

/// All that is configured about the session with one neighbour.
pub struct NeighbourConfig {
    pub duty: Duty,
    pub address: IpAddr,
    pub password: Option<Password>,
    pub families: Families,
    pub flowspec: Option<Flowspec>,
    /// A detector's AS, if it is not the member's.
    pub asn: Option<u32>,
    pub router_id: Ipv4Addr,
    pub hold_time: u16,
    /// The port to dial, if the agent does not only listen.
    pub dial: Option<u16>,
    /// The address to dial from, which is the one that the neighbour expects.
    pub source: Option<IpAddr>,
    pub graceful_restart: bool,
    pub restart_time: Duration,
    pub role: RoleUse,
    /// The least TTL that its packets may arrive with, which is 0 without GTSM.
    pub least_ttl: u8,
}
