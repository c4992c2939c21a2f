//! Finds the other programs of this build, and the data sets kept outside the repository.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

/// The path of another of ixward's programs: beside this executable or, for a test binary, one folder up.
pub fn program(name: &str) -> anyhow::Result<PathBuf> {
    let this = std::env::current_exe().context("cannot find this program's own path")?;
    this.ancestors()
        .skip(1)
        .take(2)
        .map(|folder| folder.join(name))
        .find(|candidate| candidate.is_file())
        .with_context(|| format!("{name} is not beside {}; `make build` builds both", this.display()))
}

/// The path of `relative` in `../shared/data`, beside the repository. Without it, says that the test is skipped.
///
/// # Panics
/// If the data is absent and `IXWARD_REQUIRE_DATA` is set.
pub fn shared_data(relative: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../../shared/data").join(relative);
    if let Ok(found) = path.canonicalize() {
        return Some(found);
    }
    let absent = format!("../shared/data/{relative} is absent");
    assert!(std::env::var_os("IXWARD_REQUIRE_DATA").is_none(), "IXWARD_REQUIRE_DATA is set, but {absent}");
    // The test harness would swallow `eprintln!` from a test that passes.
    let _ = writeln!(std::io::stderr(), "skipped: {absent}");
    None
}
