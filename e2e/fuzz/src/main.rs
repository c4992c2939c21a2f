//! libFuzzer, on the target that `IXWARD_FUZZ_TARGET` names.
//!
//! With `IXWARD_FUZZ_SEEDS` it only writes each target's seeds under that folder, and lists the targets. That is no
//! program of its own, because instrumented libraries link only with libFuzzer.

#![no_main]

use std::{env, fs, io, path::Path, process, sync::LazyLock};

use ixward_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("IXWARD_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        let names: Vec<_> = TARGETS.iter().map(|target| target.name).collect();
        eprintln!("IXWARD_FUZZ_TARGET must be one of {}", names.join(", "));
        process::exit(2)
    })
});

fn write_seeds(corpora: &Path) -> io::Result<()> {
    for target in TARGETS {
        let folder = corpora.join(target.name);
        fs::create_dir_all(&folder)?;
        for (index, seed) in (target.seeds)().iter().enumerate() {
            fs::write(folder.join(format!("seed-{index}")), seed)?;
        }
        println!("{}", target.name);
    }
    Ok(())
}

fn start() {
    if let Some(corpora) = env::var_os("IXWARD_FUZZ_SEEDS") {
        write_seeds(Path::new(&corpora)).expect("the seeds' folder can be written");
        process::exit(0);
    }
    LazyLock::force(&TARGET);
}

libfuzzer_sys::fuzz_target!(init: start(), |data: &[u8]| {
    (TARGET.check)(data);
});
