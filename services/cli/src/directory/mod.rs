//! `ixward directory`.

mod difference;
mod listing;
mod roster;
mod summary;

use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use ixward_directory::{Directory, Error, Operators, PublicKey, SignedDirectory};
use ixward_service::{read_directory, read_key, write_directory};

pub use self::roster::{read_fleet, read_splitbox_hosts};
use self::{
    difference::{Difference, differences},
    listing::Listing,
    roster::read_roster,
    summary::Summary,
};
use crate::output::{Output, note};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make the next version of the directory from a roster, unsigned
    Build(Build),
    /// Add an operator's signature, if the directory lists exactly what is in that operator's own roster
    Sign(Sign),
    /// Print a directory and the keys that signed it
    Show(Show),
    /// Check that both operators signed a directory, and that it has not expired
    Verify(Verify),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Build(build) => build.run(),
        Command::Sign(sign) => sign.run(),
        Command::Show(show) => show.run(),
        Command::Verify(verify) => verify.run(),
    }
}

#[derive(clap::Args)]
pub struct Build {
    /// The servers, ports and authorisations, in YAML
    roster: PathBuf,
    /// The directory file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The last version, whose members keep their positions [default: the --out file, if it exists]
    #[arg(long, value_name = "FILE")]
    previous: Option<PathBuf>,
    /// How long the directory counts
    #[arg(long, value_name = "DURATION", default_value = "90d", value_parser = humantime::parse_duration)]
    valid_for: Duration,
    #[command(flatten)]
    output: Output,
}

impl Build {
    fn run(self) -> Result<()> {
        ensure!(self.valid_for >= Duration::from_secs(60), "--valid-for is under a minute: too short to sign in");
        let expires = SystemTime::now().checked_add(self.valid_for).ok_or(Error::Expiry)?;
        let roster = read_roster(&self.roster)?;
        let replaced = self.out.exists().then(|| review(&self.out)).transpose().context("--out is left as it is")?;
        let given = self.previous.as_deref().map(review).transpose()?;
        let previous = given.as_ref().or(replaced.as_ref()).map(|(_, directory)| directory);

        let changes = previous.iter().flat_map(|previous| differences(previous, &roster));
        let changes = changes.map(|difference| difference.as_change()).collect();
        let directory = Directory::draft(roster, previous, expires)?;
        // A draft can be built again, but a version that both operators signed may be in use.
        if let Some((signed, replaced)) = &replaced
            && signed.signers().is_ok_and(|signers| signers.len() > 1)
            && directory.follows(replaced).is_err()
        {
            let (out, version) = (self.out.display(), replaced.version());
            bail!("{out} holds the signed version {version}, which --previous would undo: leave out --previous");
        }
        write_directory(&self.out, &SignedDirectory::new(&directory))?;
        if previous.is_none() {
            note("This is a first version. For an exchange that already has a directory, build with --previous.");
        }
        Ok(self.output.print(&Summary { changes, ..Summary::new(&directory, Vec::new()) })?)
    }
}

#[derive(clap::Args)]
pub struct Sign {
    /// The directory file, which gains the signature
    file: PathBuf,
    /// This operator's secret signing key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// This operator's own record of who enrolled
    #[arg(long, value_name = "FILE")]
    roster: PathBuf,
    /// The last version that this operator signed, which the directory must follow
    #[arg(long, value_name = "FILE")]
    previous: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Sign {
    fn run(self) -> Result<()> {
        let (key, roster) = (read_key(&self.key)?, read_roster(&self.roster)?);
        let (mut signed, directory) = review(&self.file)?;
        let refusal = || format!("{} was not signed", self.file.display());
        ensure!(
            !directory.lists(&key.public()),
            "{}: {} is the key of a member or a server, and an operator signs with a key of its own",
            refusal(),
            self.key.display()
        );
        signed.signers().with_context(refusal)?;
        directory.check_expiry(SystemTime::now()).with_context(refusal)?;
        if let Some(previous) = &self.previous {
            directory.follows(&review(previous)?.1).with_context(refusal)?;
        }
        let differences = differences(&directory, &roster);
        if !differences.is_empty() {
            differences.iter().map(Difference::as_objection).for_each(|objection| note(&objection));
            bail!("{}: it differs from {}", refusal(), self.roster.display());
        }

        signed.sign(&key);
        write_directory(&self.file, &signed)?;
        if self.previous.is_none() && directory.version() > 1 {
            note("Positions were not compared with the last version. To have them checked, sign with --previous.");
        }
        Ok(self.output.print(&Summary::new(&directory, signed.signers()?))?)
    }
}

#[derive(clap::Args)]
pub struct Show {
    /// The directory file
    file: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl Show {
    fn run(self) -> Result<()> {
        let (signed, directory) = review(&self.file)?;
        let signers = signed.signers().with_context(|| self.file.display().to_string())?;
        Ok(self.output.print(&Listing::new(&directory, signers))?)
    }
}

#[derive(clap::Args)]
pub struct Verify {
    /// The directory file
    file: PathBuf,
    /// The exchange's public signing key
    #[arg(long, value_name = "KEY")]
    exchange_key: PublicKey,
    /// The partner's public signing key
    #[arg(long, value_name = "KEY")]
    partner_key: PublicKey,
    #[command(flatten)]
    output: Output,
}

impl Verify {
    fn run(self) -> Result<()> {
        let operators = Operators { exchange: self.exchange_key, partner: self.partner_key };
        let signed = read_directory(&self.file)?;
        let verified = signed.verify(&operators, SystemTime::now());
        let directory = verified.with_context(|| self.file.display().to_string())?;
        Ok(self.output.print(&Summary::new(&directory, signed.signers()?))?)
    }
}

/// A directory file and what it lists, whoever signed it.
fn review(path: &Path) -> Result<(SignedDirectory, Directory)> {
    let signed = read_directory(path)?;
    let directory = signed.unverified().with_context(|| path.display().to_string())?;
    Ok((signed, directory))
}
