//! Keys a tunnel's paths with strongSwan's IKEv2.
//!
//! [`Keying`] runs a private charon, tells it over vici whom to accept on each path, and moves IKE's datagrams and the
//! resulting SAs between its plugin (services/surelink/plugin) and the [`Plane`](ixward_tunnel::Plane).

mod charon;
mod connection;
mod engine;
mod inbox;
mod keying;
mod path;
mod session;
mod settings;
mod status;
mod stranger;
mod supervisor;
mod vici;
mod wire;

use std::io;
use std::path::PathBuf;

pub use connection::Peer;
pub use inbox::{Inbox, channel};
pub use keying::Keying;
pub use settings::{Settings, Timers};
pub use status::{Daemon, State, Status};

/// Why keying cannot start, or charon had to be replaced.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting is out of range.
    #[error("{0}")]
    Setting(String),
    /// charon's program is missing or not executable.
    #[error("cannot run {}: {cause}. `make build` puts ixward-charon beside the other programs", program.display())]
    Program {
        /// Where it was looked for.
        program: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// charon's folder cannot be made.
    #[error("cannot write in {}: {cause}", folder.display())]
    Scratch {
        /// The folder that it was to be made in.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// charon ended, with the end of its log.
    #[error("ixward-charon ended: {0}")]
    Ended(String),
    /// charon was built for something else.
    #[error("ixward-charon was built for {built} and not {found}: build it again")]
    Version {
        /// What it was built for.
        built: String,
        /// What it runs with.
        found: String,
    },
    /// charon rejected a command.
    #[error("charon refused {command}: {reason}")]
    Refused {
        /// vici's name for the command.
        command: &'static str,
        /// charon's words.
        reason: String,
    },
    /// charon did not answer in time, or made no sense.
    #[error("cannot talk to charon: {0}")]
    Io(#[from] io::Error),
}
