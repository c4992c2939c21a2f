//! The ixward command line.

mod agent;
mod directory;
mod key;
mod lab;
mod output;
mod server;
mod socket;

use std::process::ExitCode;

use clap::Parser;

/// Use an Internet exchange's services without having to trust it
#[derive(Parser)]
#[command(name = "ixward", version)]
enum Command {
    /// Show the routes that an agent holds or announces
    Routes(agent::RoutesArguments),
    /// Show whether an agent's routes flow
    Status(agent::StatusArguments),
    /// Show what a route server knows
    #[command(subcommand)]
    Server(server::Command),
    /// Make a key, or show its public half
    #[command(subcommand)]
    Key(key::Command),
    /// Build, sign and check the list of members and servers
    #[command(subcommand)]
    Directory(directory::Command),
    /// Run a whole exchange on this machine
    #[command(subcommand)]
    Lab(lab::Command),
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Routes(arguments) => agent::routes(arguments).await,
        Command::Status(arguments) => agent::status(arguments).await,
        Command::Server(command) => server::run(command).await,
        Command::Key(command) => key::run(command),
        Command::Directory(command) => directory::run(command),
        Command::Lab(command) => lab::run(command).await,
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has all that it wants.
        Err(error) if error.downcast_ref().is_some_and(output::Unwritable::is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(&format!("ixward: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
