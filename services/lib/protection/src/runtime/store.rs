//! The files of the state folder. Each is replaced whole, and only the agent's user can read it.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};

use crate::machine::{Book, Machine, Stored};

/// Starts each file. The encoding names no fields, so any change to what is stored needs another version.
const HEADER: &[u8] = b"ixward protection 1\n";
const BOOK: &str = "applied";
const FLOWS: &str = "flowspec";
const CONTRACTS: &str = "contracts";

pub fn load(folder: &Path) -> Result<Stored> {
    Ok(Stored { book: read(folder, BOOK)?, flows: read(folder, FLOWS)?, contracts: read(folder, CONTRACTS)? })
}

pub fn read<T: DeserializeOwned + Default>(folder: &Path, name: &str) -> Result<T> {
    let path = folder.join(name);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
        outcome => outcome.with_context(|| format!("cannot read {}", path.display()))?,
    };
    bytes.strip_prefix(HEADER).and_then(|body| postcard::from_bytes(body).ok()).with_context(|| {
        format!("{} is damaged, or from another release: remove it to start without what it holds", path.display())
    })
}

pub fn write(folder: &Path, name: &str, value: &impl Serialize) -> Result<()> {
    ixward_service::write_private(&folder.join(name), &encode(value)?)
}

pub fn make_folder(folder: &Path, key: &str) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.with_context(|| format!("cannot make {}, which `{key}` names", folder.display()))
}

pub struct Store {
    folder: PathBuf,
    /// As last written, since they change far less often than they are offered.
    contracts: Vec<u8>,
    pub book_is_due: bool,
    pub flows_are_due: bool,
}

impl Store {
    pub fn open(folder: PathBuf) -> Result<Self> {
        make_folder(&folder, "filter.state")?;
        Ok(Self { folder, contracts: Vec::new(), book_is_due: false, flows_are_due: false })
    }

    pub fn save_book(&self, book: &Book) -> Result<()> {
        write(&self.folder, BOOK, book)
    }

    /// Writes what has changed. What fails stays due.
    pub fn save(&mut self, machine: &Machine) -> Result<()> {
        if self.book_is_due {
            self.save_book(machine.book())?;
            self.book_is_due = false;
        }
        if self.flows_are_due {
            write(&self.folder, FLOWS, machine.flows())?;
            self.flows_are_due = false;
        }
        let contracts = encode(machine.contracts())?;
        if contracts != self.contracts {
            ixward_service::write_private(&self.folder.join(CONTRACTS), &contracts)?;
            self.contracts = contracts;
        }
        Ok(())
    }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(postcard::to_extend(value, HEADER.to_vec())?)
}
