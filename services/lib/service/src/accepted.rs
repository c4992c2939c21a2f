//! The copy of the newest accepted directory, which keeps a restart from going back a version.

use std::{fs::File, path::PathBuf};

use anyhow::{Context, Result};
use ixward_directory::{Directory, Operators, SignedDirectory};

use crate::{files::folder_of, read_directory, write_directory};

/// Where the copy is kept. Several processes may share it.
pub(crate) struct Accepted {
    pub path: PathBuf,
    pub operators: Operators,
}

impl Accepted {
    /// The copy, expired or not. One that the configured operators did not sign sets no floor: after they change
    /// their keys, no version from before can be offered anyway.
    pub fn load(&self) -> Result<Option<Directory>> {
        if !self.path.exists() {
            return Ok(None);
        }
        let signed = read_directory(&self.path)
            .context("cannot tell which directory was last accepted (delete the copy to start afresh)")?;
        let set_aside =
            |error: &_| tracing::warn!(copy = %self.path.display(), %error, "ignoring the accepted directory");
        Ok(signed.authenticate(&self.operators).inspect_err(set_aside).ok())
    }

    /// Stores `signed`, which holds `version`, unless the copy is as new.
    pub fn keep(&self, signed: &SignedDirectory, version: u64) -> Result<()> {
        let keep = || {
            // The lock is on the folder, because each write replaces the file.
            let folder = folder_of(&self.path);
            let _lock = File::open(folder)
                .and_then(|lock| lock.lock().map(|()| lock))
                .with_context(|| format!("cannot lock {}", folder.display()))?;
            let copy = read_directory(&self.path).ok().and_then(|copy| copy.authenticate(&self.operators).ok());
            if copy.is_some_and(|copy| copy.version() >= version) {
                Ok(())
            } else {
                write_directory(&self.path, signed)
            }
        };
        keep().context("cannot keep a copy of the directory (set directory.accepted to a file in a writable folder)")
    }
}
