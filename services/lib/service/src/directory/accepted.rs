//! What a service has accepted, and the copy of it that keeps a restart from going back.

use std::{
    fs::File,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

use anyhow::{Context, Result};
use ixward_directory::{Directory, Error, Operators, SignedDirectory, Verifier};
use tokio::sync::watch;

use crate::{files::folder_of, read_directory, write_directory};

const UNWRITABLE: &str = "cannot keep a copy of the directory (set directory.accepted to a file in a writable folder)";

/// Takes offers from every source of the directory. Its methods do file I/O. Several processes may share the copy.
pub(crate) struct Accepted {
    /// Without one, nothing is kept.
    path: Option<PathBuf>,
    verifier: Mutex<Verifier>,
    /// The newest directory, expired or not.
    pub newest: watch::Sender<Option<Arc<Directory>>>,
}

impl Accepted {
    /// Starts from the copy. One that the configured operators did not sign sets no floor: after they change to
    /// unrelated keys, no version from before can be offered anyway.
    pub fn load(path: PathBuf, operators: &Operators) -> Result<Self> {
        let mut verifier = Verifier::new(operators);
        if path.exists() {
            let damaged = "cannot tell which directory was last accepted (delete the copy to start afresh)";
            match verifier.restore(&read_directory(&path).context(damaged)?) {
                Err(error @ Error::Unsigned { .. }) => {
                    tracing::warn!(copy = %path.display(), %error, "ignoring the accepted directory");
                }
                restored => restored.with_context(|| path.display().to_string()).context(damaged)?,
            }
        }
        tempfile::tempfile_in(folder_of(&path)).context(UNWRITABLE)?;
        Ok(Self { path: Some(path), ..Self::in_memory(verifier) })
    }

    pub fn in_memory(verifier: Verifier) -> Self {
        let newest = watch::Sender::new(verifier.directory().map(Arc::new));
        Self { path: None, verifier: Mutex::new(verifier), newest }
    }

    /// Verifies a directory and its statements, and keeps and passes on whatever is new.
    pub fn offer(&self, file: &SignedDirectory) -> Result<(), Error> {
        let mut verifier = self.verifier();
        let before = verifier.revision();
        let verdict = verifier.offer(file, SystemTime::now());
        if verifier.revision() != before
            && let Some(directory) = verifier.directory()
        {
            // A full disk must not keep a removed key alive, so the news counts even without its copy.
            if let Err(error) = self.keep(verifier.clone()).context(UNWRITABLE) {
                tracing::error!(error = format!("{error:#}"), "a restart could go back to an older directory");
            }
            let (version, members, revoked) =
                (directory.version(), directory.members().len(), directory.revoked().len());
            tracing::info!(version, members, revoked, "accepted a new directory");
            self.newest.send_replace(Some(Arc::new(directory)));
        }
        verdict
    }

    /// The newest directory as it was signed, with every statement.
    pub fn copy(&self) -> Option<SignedDirectory> {
        self.verifier().copy()
    }

    /// The newest directory's version, or 0. This does no I/O.
    pub fn version(&self) -> u64 {
        self.newest.borrow().as_ref().map_or(0, |directory| directory.version())
    }

    fn keep(&self, mut merged: Verifier) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        // The lock is on the folder, because each write replaces the file.
        let folder = folder_of(path);
        let _lock = File::open(folder)
            .and_then(|lock| lock.lock().map(|()| lock))
            .with_context(|| format!("cannot lock {}", folder.display()))?;
        // Another process may have put more there. A copy that is of no use is replaced.
        if let Ok(copy) = read_directory(path) {
            let _ = merged.restore(&copy);
        }
        merged.copy().map_or(Ok(()), |copy| write_directory(path, &copy))
    }

    fn verifier(&self) -> MutexGuard<'_, Verifier> {
        self.verifier.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
