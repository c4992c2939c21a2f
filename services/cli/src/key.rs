//! `ixward key`.

use std::path::PathBuf;

use anyhow::Result;
use ixward_directory::{PublicKey, SecretKey};
use ixward_service::{read_key, write_key};
use serde::Serialize;

use crate::output::{Output, Report};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a new secret key, and print its public half
    New(Arguments),
    /// Print the public half of a secret key
    Show(Arguments),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The secret key: Ed25519, as PKCS#8 in PEM
    file: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(command: Command) -> Result<()> {
    let (key, output) = match command {
        Command::New(Arguments { file, output }) => {
            let key = SecretKey::generate();
            write_key(&file, &key)?;
            (key, output)
        }
        Command::Show(Arguments { file, output }) => (read_key(&file)?, output),
    };
    Ok(output.print(&Shown { public_key: key.public() })?)
}

#[derive(Serialize)]
struct Shown {
    public_key: PublicKey,
}

impl Report for Shown {
    fn lines(&self) -> Vec<String> {
        vec![self.public_key.to_string()]
    }
}
