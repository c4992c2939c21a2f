//! `ixward lab replay`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Context;
use ixward_directory::{Asn, Side};
use ixward_lab::{Findings, Replay, Summary, show_progress};
use ixward_vetting::{explain, name};
use tempfile::TempDir;

use crate::output::note;

/// The exit status when tables were written from a file that was only partly readable.
const INCOMPLETE: i32 = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// A RIB dump or a file of updates: plain, gzip or bzip2
    file: PathBuf,
    /// The route server's AS number, which export communities refer to
    #[arg(long, value_name = "N")]
    rs_asn: Asn,
    /// Apply no import filters, as a collector's full tables need; export communities always apply
    #[arg(long)]
    no_filters: bool,
    /// Where to write ADDRESS.txt for each member, with lines of prefix|announcer address|AS path
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Leave the exchange running to explore, until Ctrl-C
    #[arg(long)]
    keep: bool,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    match replay(&arguments).await {
        Ok(true) => Ok(()),
        Ok(false) => std::process::exit(INCOMPLETE),
        Err(error) => {
            // Unlike other commands' errors, this one may have several lines: the end of a server's log.
            format!("ixward: {error:#}").lines().for_each(note);
            std::process::exit(1)
        }
    }
}

/// Says whether the whole file was readable. The servers and their folder are gone when it returns.
async fn replay(Arguments { file, rs_asn, no_filters, out, keep }: &Arguments) -> anyhow::Result<bool> {
    let mut stop = std::pin::pin!(ixward_service::stop_signal()?);
    let started = Instant::now();
    fs::create_dir_all(out)
        .and_then(|()| tempfile::tempfile_in(out))
        .with_context(|| format!("cannot write to the folder {}", out.display()))?;
    let folder = TempDir::with_prefix("ixward-lab-").context("cannot create a temporary folder")?;
    if !no_filters {
        note("note: an MRT file has no IRR or RPKI data and names no peering LAN, so those filters do not apply");
    }

    let work = show_progress(async |progress| {
        let replay = Replay::run(file, rs_asn.0, !no_filters, folder.path(), progress).await?;
        let lines = replay.write_tables(out, progress).await?;
        Ok((replay, lines))
    });
    let (replay, lines) = tokio::select! {
        outcome = work => outcome?,
        () = &mut stop => anyhow::bail!("interrupted; the tables in {} are not this replay's full result", out.display()),
    };

    let Summary { announcements, withdrawals, session_losses, unrelated_records, faults, filtered, unreadable } =
        &replay.summary;
    warn("warning", faults);
    warn("error", unreadable);
    say(&format!(
        "Replayed {} in {:.1} s, with both route servers on this machine.",
        file.display(),
        started.elapsed().as_secs_f64()
    ));
    for (label, count) in [
        ("members", replay.members.len() as u64),
        ("announcements", *announcements),
        ("withdrawals", *withdrawals),
        ("lost sessions", *session_losses),
        ("faulty or refused", faults.count),
        ("not IPv4 or IPv6 unicast", *unrelated_records),
        ("unreadable", unreadable.count),
    ] {
        say(&format!("  {label:<24} {count:>9}"));
    }
    if !no_filters {
        say(&format!("  {:<24} {:>9}", "filtered at the end", filtered.values().sum::<u64>()));
        for (&reason, count) in filtered {
            say(&format!("    {:<22} {count:>9}  {}", name(reason), explain(reason)));
        }
    }
    say(&format!("  {:<24} {lines:>9}  in {}", "routes held by members", out.join("ADDRESS.txt").display()));
    if unreadable.count > 0 {
        note(&format!("error: part of {} is unreadable, so the tables show only the rest of it", file.display()));
    }

    if *keep {
        open_for_exploring(&replay, folder.path())?;
        replay.exchange.supervise(stop).await?;
    }
    Ok(unreadable.count == 0)
}

/// The result is in the tables and the exit status, so a closed standard output changes neither.
fn say(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}

fn warn(level: &str, Findings { count, examples }: &Findings) {
    for example in examples {
        note(&format!("{level}: {example}"));
    }
    if let more @ 1.. = count - examples.len() as u64 {
        note(&format!("{level}: and {more} more"));
    }
}

/// Serves each member's API, and prints how to use them.
fn open_for_exploring(replay: &Replay, folder: &Path) -> anyhow::Result<()> {
    let quoted = |path: PathBuf| shlex::try_quote(&path.to_string_lossy()).map(String::from);
    let example = replay.serve_members()?;
    say("");
    say("What a member received (each member has a socket, named by its address):");
    say(&format!("  ixward routes --socket {}", quoted(example)?));
    say("What each server saw:");
    for side in Side::BOTH {
        say(&format!("  ixward server routes --socket {}", quoted(replay.exchange.server_socket(side))?));
    }
    say(&format!(
        "Keys, configurations and logs are in {}. Ctrl-C stops the exchange and removes them.",
        folder.display()
    ));
    Ok(())
}
