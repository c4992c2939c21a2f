//! A file of collateral for each model of platform, refreshed long before it expires.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tracing::warn;

use super::{Model, PccsConfig, client::Client};
use crate::{
    Collateral, Refusal, TestRoot,
    verify::{
        chain::authenticate,
        date,
        evidence::{MAX_ENCODED_BYTES, decode, encode},
    },
};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// Leaves many tries within the 30 days that Intel's collateral lasts.
const LONGEST_INTERVAL: Duration = Duration::from_secs(86_400);
const EXTENSION: &str = "collateral";

/// Gives collateral without waiting for the PCCS, for every model of platform that it has seen.
pub struct CollateralCache {
    store: Arc<Store>,
    /// Dropping it ends the refreshing thread.
    _running: mpsc::Sender<()>,
}

struct Store {
    client: Client,
    folder: PathBuf,
    test_root: Option<TestRoot>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// Collateral can be verified only together with a quote.
    #[serde(with = "hex")]
    quote: Vec<u8>,
    collateral: Collateral,
}

impl CollateralCache {
    /// Keeps collateral in `folder`, and refreshes it on a thread of its own. It succeeds while the PCCS is down.
    /// The configuration's paths are relative to `base`.
    pub fn open(
        config: &PccsConfig,
        base: &Path,
        folder: impl Into<PathBuf>,
        test_root: Option<TestRoot>,
    ) -> Result<Arc<Self>> {
        let (folder, interval) = (folder.into(), config.interval);
        ensure!((SHORTEST_INTERVAL..=LONGEST_INTERVAL).contains(&interval), "the PCCS's interval must be 100ms to 24h");
        let client = Client::new(config, base)?;
        let writable = fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder));
        writable.with_context(|| format!("cannot keep collateral in {}", folder.display()))?;

        let store = Arc::new(Store { client, folder, test_root });
        let (running, stopped) = mpsc::channel();
        let refreshed = store.clone();
        thread::Builder::new().name("collateral".into()).spawn(move || {
            loop {
                refreshed.refresh_all();
                if stopped.recv_timeout(interval) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
            }
        })?;
        Ok(Arc::new(Self { store, _running: running }))
    }

    /// Collateral under which the quote is authentic at the time `now`, or which says that its platform is revoked.
    /// It blocks on the PCCS only if there is none such on disk.
    pub fn get(&self, quote: &[u8], now: SystemTime) -> Result<Collateral> {
        let store = &self.store;
        let model = Model::of(quote)?;
        let path = store.folder.join(format!("{model}.{EXTENSION}"));
        let kept = read(&path).ok().map(|entry| entry.collateral);
        if let Some(kept) = kept.as_ref().filter(|kept| store.check(quote, kept, now).is_ok()) {
            return Ok(kept.clone());
        }
        let fetched = store.fetch(quote, kept.as_ref(), now);
        let collateral = fetched.with_context(|| format!("{} has no collateral for this quote", path.display()))?;
        let entry = Entry { quote: quote.to_vec(), collateral };
        if let Err(error) = store.write(&path, &entry) {
            warn!(%error, file = %path.display(), "cannot keep collateral, so attestation depends on the PCCS");
        }
        Ok(entry.collateral)
    }
}

impl Store {
    fn refresh_all(&self) {
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION)) {
            if let Err(error) = self.refresh(&path) {
                let (reason, file) = (format!("{error:#}"), path.display());
                warn!(reason, %file, "cannot refresh collateral, and attestation fails once it has expired");
            }
        }
    }

    fn refresh(&self, path: &Path) -> Result<()> {
        let Entry { quote, collateral: kept } = read(path)?;
        let expires = date(kept.validity()?.end);
        let fetched = self.fetch(&quote, Some(&kept), SystemTime::now());
        let collateral = fetched.with_context(|| format!("it lasts until {expires}"))?;
        if collateral != kept {
            self.write(path, &Entry { quote, collateral })?;
        }
        Ok(())
    }

    /// Refuses what is forged, and what is older than the collateral in hand and so could hide a revocation.
    fn fetch(&self, quote: &[u8], kept: Option<&Collateral>, now: SystemTime) -> Result<Collateral> {
        let fetched = self.client.fetch(&Model::of(quote)?)?;
        self.check(quote, &fetched, now).context("what the PCCS gave is of no use")?;
        if let Some(kept) = kept.filter(|kept| self.check(quote, kept, now).is_ok()) {
            let is_current = fetched.validity()?.start >= kept.validity()?.start;
            ensure!(is_current, "the PCCS gave older collateral than it did before");
        }
        Ok(fetched)
    }

    /// A revocation is found only once the signatures over it are verified, and is news that must be kept.
    fn check(&self, quote: &[u8], collateral: &Collateral, now: SystemTime) -> Result<(), Refusal> {
        match authenticate(quote, collateral, self.test_root.as_ref(), now) {
            Ok(_) | Err(Refusal::Revoked) => Ok(()),
            Err(refusal) => Err(refusal),
        }
    }

    /// In one step, so that neither a reader nor a crash finds half a file.
    fn write(&self, path: &Path, entry: &Entry) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(&encode(entry))?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }
}

fn read(path: &Path) -> Result<Entry> {
    Ok(decode("kept collateral", &ixward_service::read_bounded(path, MAX_ENCODED_BYTES)?)?)
}
