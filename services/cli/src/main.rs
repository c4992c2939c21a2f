//! The ixward command line.

mod agent;
mod audit;
mod check;
mod contract;
mod directory;
mod enrol;
mod filter;
mod fleet;
mod hosts;
mod key;
mod lab;
mod load;
mod login;
mod member;
mod output;
mod policy;
mod quota;
mod registry;
mod rule_file;
mod server;
mod socket;
mod splitbox;
mod surelink;
mod trial;
mod user;
mod values;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

/// Use an Internet exchange's services without having to trust it
#[derive(Parser)]
#[command(name = "ixward", version)]
enum Command {
    /// Search the routes that an agent holds or announces, and see why each was chosen or refused
    Routes(agent::routes::Arguments),
    /// Show whether an agent's routes flow
    Status(agent::Agent),
    /// Print a link that signs a browser in to an agent's console
    Console(agent::console::Arguments),
    /// Show or end an agent's steering to SplitBox
    Steering(agent::steering::Arguments),
    /// Compare the table of an agent in shadow mode with the classic route server's
    Shadow(agent::shadow::Arguments),
    /// Check a member's import policy
    #[command(subcommand)]
    Policy(policy::Command),
    /// Have the exchange drop a flood before it reaches a port, and audit that
    #[command(subcommand)]
    Filter(filter::Command),
    /// Run a firewall on machines that do not learn its rules
    #[command(subcommand)]
    Splitbox(splitbox::Command),
    /// Carry traffic to another member over several encrypted paths, and leave the bad ones
    #[command(subcommand)]
    Surelink(surelink::Command),
    /// Enrol a port's key with both operators, or replace it
    Enrol(enrol::Arguments),
    /// Diagnose an installation, with a hint for each failure
    Check(check::Arguments),
    /// Sign in with an OIDC provider, and print the ID token for a registry
    Login(login::Arguments),
    /// Manage members, ports and their keys at a registry
    Member(member::Arguments),
    /// Manage who may use a registry
    User(user::Arguments),
    /// List members' filter contracts at the exchange's registry, or stop one
    Contract(contract::Arguments),
    /// Manage how much of the filter fleet members may use
    Quota(quota::Arguments),
    /// List the filter fleet in the directory
    Fleet(fleet::Arguments),
    /// Show who changed what at a registry, newest first
    Audit(audit::Arguments),
    /// Show what a route server knows, or list it in the directory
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
    /// Print a script that completes these commands in a shell
    Completion {
        /// The shell that will read the script
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Routes(arguments) => agent::routes::run(arguments).await,
        Command::Status(arguments) => agent::status::run(arguments).await,
        Command::Console(arguments) => agent::console::run(arguments).await,
        Command::Steering(arguments) => agent::steering::run(arguments).await,
        Command::Shadow(arguments) => agent::shadow::run(arguments).await,
        Command::Policy(command) => policy::run(command),
        Command::Filter(command) => filter::run(command).await,
        Command::Splitbox(command) => splitbox::run(command).await,
        Command::Surelink(command) => surelink::run(command).await,
        Command::Enrol(arguments) => enrol::run(arguments).await,
        Command::Check(arguments) => check::run(arguments).await,
        Command::Login(arguments) => login::run(arguments),
        Command::Member(arguments) => member::run(arguments).await,
        Command::User(arguments) => user::run(arguments).await,
        Command::Contract(arguments) => contract::run(arguments).await,
        Command::Quota(arguments) => quota::run(arguments).await,
        Command::Fleet(arguments) => fleet::run(arguments).await,
        Command::Audit(arguments) => audit::run(arguments).await,
        Command::Server(command) => server::run(command).await,
        Command::Key(command) => key::run(command),
        Command::Directory(command) => directory::run(command),
        Command::Lab(command) => lab::run(command).await,
        Command::Completion { shell } => completion(shell),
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

fn completion(shell: Shell) -> anyhow::Result<()> {
    // The generator panics on a closed pipe, so it does not get standard output.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "ixward", &mut script);
    Ok(std::io::stdout().write_all(&script).map_err(output::Unwritable::from)?)
}
