//! The `directory` section of a service's configuration.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ixward_directory::{Operators, PublicKey};
use ixward_transport::RegistryAddress;
use serde::{Deserialize, Serialize};

/// Where a service gets the directory, and whose signatures it needs. Relative paths start at the configuration.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct DirectoryConfig {
    /// A root key of the exchange: the current one, or any before it.
    pub exchange_key: PublicKey,
    /// A root key of the partner.
    pub partner_key: PublicKey,
    /// The signed directory, for an exchange without registries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    /// The registries to follow. Any one of them is enough.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub registries: Vec<RegistryAddress>,
    /// Where to keep the newest accepted version. By default `directory.accepted`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<PathBuf>,
}

/// Where the directory comes from.
pub enum Source {
    /// A file that somebody replaces.
    File(PathBuf),
    /// At least one registry.
    Registries(Vec<RegistryAddress>),
}

impl DirectoryConfig {
    /// The configured root keys.
    pub fn operators(&self) -> Operators {
        Operators { exchange: self.exchange_key, partner: self.partner_key }
    }

    /// The one source that is set, with paths that start at `base`.
    pub fn source(&self, base: &Path) -> Result<Source> {
        if self.exchange_key == self.partner_key {
            bail!(ixward_directory::Error::OneOperator);
        }
        match (&self.file, self.registries.as_slice()) {
            (Some(file), []) => Ok(Source::File(base.join(file))),
            (Some(_), _) => bail!("directory.file and directory.registries are both set: keep one of them"),
            (None, []) => bail!("the directory has no source: set directory.registries or directory.file"),
            (None, all) => Ok(Source::Registries(all.iter().map(|registry| registry.relative_to(base)).collect())),
        }
    }

    pub(crate) fn accepted(&self, base: &Path) -> PathBuf {
        base.join(self.accepted.as_deref().unwrap_or(Path::new("directory.accepted")))
    }
}
