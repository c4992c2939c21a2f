//! Writes what each member holds, as `<member address>.txt` with lines of `prefix|announcer address|AS path`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use ipnet::IpNet;
use ixward_member::Member;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use super::{Progress, Replay};

const PAGE_PREFIXES: usize = 4096;
/// Each table is sorted in memory, so only a few are written at a time.
const PARALLEL_TABLES: usize = 4;

impl Replay {
    /// Writes every member's table into `folder` in place of an earlier replay's, and returns the number of lines.
    /// Any other file stays as it is.
    pub async fn write_tables(&self, folder: &Path, progress: &watch::Sender<Progress>) -> anyhow::Result<usize> {
        let stage = "writing tables";
        progress.send_replace(Progress { stage, fraction: None });
        let addresses: Arc<[String]> =
            self.members.iter().map(|member| member.record().address().to_string()).collect();
        let paths: Vec<_> = addresses.iter().map(|address| folder.join(format!("{address}.txt"))).collect();
        remove_earlier_tables(folder, &paths)?;

        let writers = self.members.iter().cloned().zip(paths).map(|(member, path)| {
            let addresses = addresses.clone();
            spawn_blocking(move || {
                write_table(&member, &addresses, &path).with_context(|| format!("cannot write {}", path.display()))
            })
        });
        let mut written = stream::iter(writers).buffer_unordered(PARALLEL_TABLES);
        let (mut tables, mut lines) = (0, 0);
        while let Some(outcome) = written.try_next().await? {
            lines += outcome?;
            tables += 1;
            progress.send_replace(Progress { stage, fraction: Some(f64::from(tables) / addresses.len() as f64) });
        }
        Ok(lines)
    }
}

fn write_table(member: &Member, addresses: &[String], path: &Path) -> io::Result<usize> {
    let mut lines = Vec::new();
    let mut page = member.page(None, PAGE_PREFIXES);
    while let Some(&(last, _)) = page.last() {
        for (prefix, routes) in page {
            lines.extend(routes.iter().map(|route| {
                format!("{prefix}|{}|{}\n", addresses[route.announcer as usize], route.attributes.as_path())
            }));
        }
        page = member.page(Some(last), PAGE_PREFIXES);
    }
    lines.sort_unstable();
    let mut file = BufWriter::new(File::create_new(path)?);
    lines.iter().try_for_each(|line| file.write_all(line.as_bytes()))?;
    file.flush()?;
    Ok(lines.len())
}

/// Removes nothing if one of the `wanted` paths is taken by a file that no replay wrote.
fn remove_earlier_tables(folder: &Path, wanted: &[PathBuf]) -> anyhow::Result<()> {
    let mut earlier = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
        let path = entry?.path();
        if is_table(&path) {
            earlier.push(path);
        } else {
            let taken = wanted.contains(&path);
            ensure!(!taken, "{} is not a replay's table, so it is not overwritten; move it away", path.display());
        }
    }
    earlier
        .iter()
        .try_for_each(|path| fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display())))
}

/// Whether both the name and every line are a table's.
fn is_table(path: &Path) -> bool {
    let is_address = |text: &str| text.parse::<IpAddr>().is_ok();
    let is_route = |line: String| {
        matches!(line.split('|').collect::<Vec<_>>()[..],
            [prefix, announcer, _] if prefix.parse::<IpNet>().is_ok() && is_address(announcer))
    };
    path.file_name().and_then(|name| name.to_str()?.strip_suffix(".txt")).is_some_and(is_address)
        && path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
        && File::open(path).is_ok_and(|file| BufReader::new(file).lines().all(|line| line.is_ok_and(is_route)))
}
