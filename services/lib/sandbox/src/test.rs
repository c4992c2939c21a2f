//! Namespaces for a test.

use std::io::{Read, Seek};
use std::path::Path;
use std::thread;

use anyhow::{Context, Result, ensure};

use crate::Sandbox;

/// Runs the calling test again in a sandbox, where `test` gets the scratch folder.
pub fn sandboxed(test: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if let Some(folder) = Sandbox::entered() {
        return test(&folder);
    }
    let thread = thread::current();
    let name = thread.name().context("the test harness names each thread after its test")?;
    let (sandbox, mut file, mut printed) = (Sandbox::new()?, tempfile::tempfile()?, String::new());
    let mut command = sandbox.command([name, "--exact", "--nocapture"])?;
    let passed = sandbox.run(command.stdout(file.try_clone()?).stderr(file.try_clone()?))?;
    file.rewind()?;
    file.read_to_string(&mut printed)?;
    ensure!(passed && printed.contains(" 1 passed"), "{}\n{printed}", sandbox.logs());
    print!("{printed}");
    Ok(())
}
