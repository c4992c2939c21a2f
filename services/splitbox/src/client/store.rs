//! What outlives the client, in a folder that only its user can read.

use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ixward_directory::SecretKey;
use ixward_rules::MAX_FILE_BYTES;
use ixward_service::{read_bounded, write_private};
use sha2::{Digest, Sha256};

const SEED: &str = "seed";
const RULES: &str = "applied.yaml";
const NEXT_RULES: &str = "applied.next";
const PARTIES: &str = "parties";
const STOPPED: &str = "stopped";

pub struct Store(PathBuf);

/// As the command line reads a rule file, in UTF-8 or, with a byte-order mark, UTF-16.
pub fn read_rules(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_bounded(path, MAX_FILE_BYTES)?).0.into_owned())
}

impl Store {
    pub fn open(folder: PathBuf) -> Result<Self> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        made.with_context(|| format!("cannot make the folder {}", folder.display()))?;
        let store = Self(folder);
        store.remove(NEXT_RULES).map(|()| store)
    }

    fn has(&self, name: &str) -> Result<bool> {
        self.0.join(name).try_exists().with_context(|| format!("cannot read {}", self.0.display()))
    }

    /// The secret behind decoys and pools. New decoys would show the entry which masks are real, so it is made from the
    /// key in case the folder is lost, and stored in case the key changes.
    pub fn seed(&self, key: &SecretKey) -> Result<[u8; 32]> {
        let path = self.0.join(SEED);
        if !self.has(SEED)? {
            let seed = Sha256::new_with_prefix("ixward splitbox seed").chain_update(key.to_pkcs8()).finalize();
            write_private(&path, &seed)?;
        }
        read_bounded(&path, 1024)?.try_into().ok().with_context(|| format!("{} is damaged: remove it", path.display()))
    }

    pub fn rules_path(&self) -> PathBuf {
        self.0.join(RULES)
    }

    pub fn rules(&self) -> Result<Option<String>> {
        self.has(RULES)?.then(|| read_rules(&self.rules_path())).transpose()
    }

    pub fn is_stopped(&self) -> Result<bool> {
        self.has(STOPPED)
    }

    /// Comes before the set-up, so that a full disk refuses rules instead of forgetting them.
    pub fn stage(&self, text: &str) -> Result<()> {
        write_private(&self.0.join(NEXT_RULES), text.as_bytes())
    }

    pub fn commit(&self) -> Result<()> {
        let unwritable = || format!("cannot write {}", self.rules_path().display());
        fs::rename(self.0.join(NEXT_RULES), self.rules_path()).with_context(unwritable)?;
        self.remove(STOPPED)?;
        File::open(&self.0).and_then(|folder| folder.sync_all()).with_context(unwritable)
    }

    pub fn discard(&self) -> Result<()> {
        self.remove(NEXT_RULES)
    }

    pub fn mark_stopped(&self) -> Result<()> {
        write_private(&self.0.join(STOPPED), b"")
    }

    /// The endpoints of the last epoch. To start with them spares the neighbours a move.
    pub fn parties(&self) -> Vec<String> {
        fs::read_to_string(self.0.join(PARTIES)).unwrap_or_default().lines().map(Into::into).collect()
    }

    pub fn note_parties(&self, endpoints: &[&str]) -> Result<()> {
        if self.parties() == endpoints {
            return Ok(());
        }
        write_private(&self.0.join(PARTIES), endpoints.join("\n").as_bytes())
    }

    fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.0.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome.with_context(|| format!("cannot remove {}", self.0.join(name).display())),
        }
    }
}
