//! `ixward lab`: a whole exchange on this machine.

mod replay;

/// The lab's commands.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Replay an MRT file through both route servers, and write what each member receives
    ///
    /// Every peer in the file becomes a member with an agent of its own. The exit status is 0 if the whole file was
    /// replayed, 3 if tables were written but part of the file was unreadable, and 1 if the replay failed.
    Replay(replay::Arguments),
}

/// Runs one of the lab's commands.
pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Replay(arguments) => replay::run(arguments).await,
    }
}
