//! The `filter` section of an agent's configuration.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ixward_attest::Policy;
use serde::Deserialize;

/// How a member uses the filter.
#[derive(Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Config {
    pub(crate) attestation: Policy,
    pub(crate) state: PathBuf,
    pub(crate) on_steering: Option<PathBuf>,
    pub(crate) audit: Option<ixward_auditing::Config>,
}

impl Default for Config {
    fn default() -> Self {
        Self { attestation: Policy::default(), state: "filter".into(), on_steering: None, audit: None }
    }
}

impl Config {
    /// Has relative paths start at `folder`, and refuses what would otherwise fail only once a flood has begun.
    pub fn check(mut self, folder: &Path) -> Result<Self> {
        ensure!(
            !self.attestation.measurements.is_empty(),
            "`filter.attestation.measurements` is empty, so no filter would be trusted"
        );
        self.state = folder.join(self.state);
        if let Some(program) = &mut self.on_steering {
            *program = check_program("filter.on-steering", &folder.join(&program))?;
        }
        if let Some(audit) = &self.audit {
            audit.check()?;
        }
        Ok(self)
    }

    /// Reads what an earlier run has stored, and says in a sentence what the agent would do.
    pub fn describe(&self) -> Result<String> {
        let stored = crate::runtime::load(&self.state)?.contracts.len();
        let kind = if self.attestation.test_root.is_some() { "simulated" } else { "SGX" };
        Ok(format!("It trusts {kind} filters. Contracts stored in {}: {stored}.", self.state.display()))
    }
}

/// The absolute path of the program that `key` names.
pub(crate) fn check_program(key: &str, program: &Path) -> Result<PathBuf> {
    // A bare name would be looked for in PATH.
    let program = path::absolute(program).with_context(|| format!("`{key}` is empty"))?;
    let name = program.display();
    let found = fs::metadata(&program).with_context(|| format!("`{key}`: cannot find {name}"))?;
    ensure!(found.is_file() && found.permissions().mode() & 0o111 != 0, "`{key}`: {name} is not an executable file");
    Ok(program)
}
