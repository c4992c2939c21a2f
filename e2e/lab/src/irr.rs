//! IRR data, in the files that bgpq4 would write.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ixward_directory::Authorisation;

/// Writes `NAME.ipv4`, `NAME.ipv6` and `NAME.origins` in a folder, and returns their paths.
pub(crate) fn write(folder: &Path, name: &str, authorisation: &Authorisation) -> Result<Vec<PathBuf>> {
    let save = |(suffix, answer)| {
        let path = folder.join(format!("{name}.{suffix}"));
        fs::write(&path, answer)?;
        Ok(path)
    };
    ixward_lab::irr_answers(authorisation).into_iter().map(save).collect()
}
