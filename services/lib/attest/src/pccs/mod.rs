//! Collateral from a Provisioning Certificate Caching Service, kept on disk.

mod cache;
mod client;

use std::{fmt, path::PathBuf, time::Duration};

pub use cache::CollateralCache;
use dcap_qvl::intel;
use serde::Deserialize;

use crate::{Refusal, verify::chain::certificates};

/// Where collateral comes from. It has no `Debug`, because the URL may hold a password.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct PccsConfig {
    /// Like `https://pccs.example.net:8081`.
    pub url: String,
    /// The CA certificates that vouch for it, if not the system's.
    pub ca_file: Option<PathBuf>,
    /// For all the requests of one fetch together.
    #[serde(default = "default_timeout", with = "humantime_serde")]
    pub timeout: Duration,
    /// The pause between refreshes.
    #[serde(default = "default_interval", with = "humantime_serde")]
    pub interval: Duration,
}

fn default_timeout() -> Duration {
    Duration::from_secs(20)
}

fn default_interval() -> Duration {
    Duration::from_secs(3600)
}

/// Platforms of one model, under one CA, share their collateral.
struct Model {
    /// Family, model, stepping and platform type, in hexadecimal.
    fmspc: String,
    /// "processor" or "platform".
    ca: &'static str,
}

impl Model {
    fn of(quote: &[u8]) -> Result<Self, Refusal> {
        let chain = certificates(quote)?;
        let platform = chain.first().ok_or(Refusal::NoCertificate)?;
        let malformed = |error| Refusal::malformed("quote", error);
        let fmspc = hex::encode_upper(intel::parse_pck_extension(platform).map_err(malformed)?.fmspc);
        Ok(Self { fmspc, ca: intel::pck_ca(platform).map_err(malformed)?.as_id_str() })
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.fmspc, self.ca)
    }
}
