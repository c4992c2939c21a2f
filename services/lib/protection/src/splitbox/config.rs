//! The `splitbox` section of an agent's configuration.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::{Order, STORED};
use crate::config::check_program;
use crate::runtime::store;

/// How an agent steers to SplitBox.
#[derive(Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Config {
    pub(super) state: PathBuf,
    pub(super) on_steering: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self { state: "splitbox".into(), on_steering: None }
    }
}

impl Config {
    /// Has relative paths start at `folder`, and refuses a program that cannot run.
    pub fn check(self, folder: &Path) -> Result<Self> {
        let on_steering = self.on_steering.map(|program| check_program("splitbox.on-steering", &folder.join(program)));
        Ok(Self { state: folder.join(self.state), on_steering: on_steering.transpose()? })
    }

    /// Reads what an earlier run has stored, and says in a sentence what the agent would steer.
    pub fn describe(&self) -> Result<Option<String>> {
        let standing = self.load()?.filter(|order| order.lease.is_none());
        Ok(standing.map(|Order { prefixes, entry, .. }| {
            format!("Prefixes that it steers to the SplitBox entry at {entry}: {}.", prefixes.len())
        }))
    }

    pub(super) fn load(&self) -> Result<Option<Order>> {
        store::read(&self.state, STORED)
    }
}
