//! The links that the member has consented to, on disk.

use std::fs::DirBuilder;
use std::net::IpAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::layout::Space;
use crate::spec::Spec;

/// What `down` calls [`Stored::unclaimed`].
pub const UNCLAIMED: &str = "unclaimed";

const FILE: &str = "links.json";
const FORMAT: u32 = 1;
const MAX_BYTES: usize = 256 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    /// The oldest first.
    pub links: Vec<StoredLink>,
    /// What the kernel was protecting when the tunnel started with no record of why.
    pub unclaimed: Space,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredLink {
    pub spec: Spec,
    /// The addresses that must not be reached in clear. They are kept here so that a start needs no directory.
    pub protected: Space,
    /// The ports of the peer and the relays that are in use. The link stays with them if their AS gains another.
    pub ports: Vec<IpAddr>,
}

#[derive(Serialize, Deserialize)]
struct File<T> {
    format: u32,
    #[serde(flatten)]
    stored: T,
}

impl Stored {
    /// `None` if nothing was ever stored in this folder.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE);
        if !path.try_exists().with_context(|| format!("cannot read {}", path.display()))? {
            return Ok(None);
        }
        let bytes = ixward_service::read_bounded(&path, MAX_BYTES)?;
        let damaged = || format!("{} is damaged (restore it, or delete it and set the links up again)", path.display());
        let File { format, stored: () } = serde_json::from_slice(&bytes).with_context(damaged)?;
        ensure!(format == FORMAT, "{} has format {format}, and this version reads {FORMAT}", path.display());
        Ok(Some(serde_json::from_slice::<File<Self>>(&bytes).with_context(damaged)?.stored))
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        make_folder(folder)?;
        let bytes = serde_json::to_vec_pretty(&File { format: FORMAT, stored: self })?;
        ixward_service::write_private(&folder.join(FILE), &bytes)
    }
}

fn make_folder(folder: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.with_context(|| format!("cannot make {} (`state` names the folder)", folder.display()))
}
