//! A PostgreSQL of the lab's own, on a Unix socket in a folder that only its user can enter.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use rustix::process::{Signal, geteuid};

use crate::daemon::{Daemon, POLL_INTERVAL};

/// Debian keeps each version's programs under this folder, outside `PATH`.
const VERSIONS: &str = "/usr/lib/postgresql";
const NOBODY: u32 = 65534;
const ROLE: &str = "ixward";
const STOP_POLLS: usize = 250;

/// Who runs PostgreSQL, which refuses to run as root.
#[derive(Clone, Copy)]
enum Owner {
    /// An ordinary user.
    Caller,
    /// For root.
    Nobody,
    /// For the root of a user namespace that has no other user. A further namespace gives it an ordinary number again.
    Renumbered,
}

pub(crate) struct Postgres {
    daemon: Daemon,
    folder: PathBuf,
    /// Empty if the programs are on `PATH`.
    programs: PathBuf,
    owner: Owner,
}

impl Postgres {
    /// Makes a cluster in `lab`, and starts it.
    pub(crate) async fn create(lab: &Path) -> Result<Self> {
        let folder = lab.join("postgresql");
        DirBuilder::new().mode(0o700).create(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let owner = if !geteuid().is_root() {
            Owner::Caller
        } else if chown(&folder, Some(NOBODY), Some(NOBODY)).is_ok() {
            fs::set_permissions(lab, Permissions::from_mode(fs::metadata(lab)?.permissions().mode() | 0o001))?;
            Owner::Nobody
        } else {
            Owner::Renumbered
        };
        let daemon = Daemon::new("PostgreSQL".into(), folder.join("postgresql.log"));
        let mut postgres = Self { daemon, folder, programs: newest_programs().unwrap_or_default(), owner };
        let options = ["--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", "--username", ROLE, "data"];
        postgres.run("initdb", &options).await.context("the lab needs PostgreSQL, which Debian has as `postgresql`")?;
        postgres.start().await?;
        Ok(postgres)
    }

    pub(crate) async fn start(&mut self) -> Result<()> {
        let mut command = self.command("postgres");
        // With mmap, a server that is killed leaves nothing in /dev/shm.
        command.args(["-D", "data", "-h", "", "-c", "dynamic_shared_memory_type=mmap", "-k"]).arg(&self.folder);
        self.daemon.spawn(command)?;
        self.daemon
            .until("did not become ready", || async { self.run("pg_isready", &["-d", "postgres"]).await.is_ok() })
            .await
    }

    /// A fast shutdown, which ends every connection.
    pub(crate) async fn stop(&mut self) -> Result<()> {
        self.daemon.stop(Signal::INT).await
    }

    /// Makes an empty database, and gives its URL.
    pub(crate) async fn create_database(&self, name: &str) -> Result<String> {
        self.run("createdb", &[name]).await?;
        Ok(format!("postgres://{ROLE}@/{name}?host={}", self.folder.display()))
    }

    async fn run(&self, program: &str, arguments: &[&str]) -> Result<()> {
        let output = tokio::process::Command::from(self.command(program)).args(arguments).output().await;
        let output = output.with_context(|| format!("cannot run {program}"))?;
        ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim_end());
        Ok(())
    }

    fn command(&self, program: &str) -> Command {
        let program = self.programs.join(program);
        let mut command = Command::new(&program);
        match self.owner {
            Owner::Caller => {}
            Owner::Nobody => _ = command.uid(NOBODY).gid(NOBODY),
            Owner::Renumbered => {
                command = Command::new("unshare");
                command.args([format!("--map-user={NOBODY}"), format!("--map-group={NOBODY}")]).arg(program);
            }
        }
        without_postgres_variables(&mut command)
            .current_dir(&self.folder)
            .env("PGHOST", &self.folder)
            .env("PGUSER", ROLE);
        command
    }
}

impl Drop for Postgres {
    /// An immediate shutdown. Unlike SIGKILL, it ends the server's children and frees its shared memory.
    fn drop(&mut self) {
        if self.daemon.process.as_ref().is_some_and(|process| process.signal(Signal::QUIT).is_ok()) {
            (0..STOP_POLLS).take_while(|_| self.daemon.pid().is_some()).for_each(|_| thread::sleep(POLL_INTERVAL));
        }
    }
}

/// Keeps the user's settings for some other PostgreSQL away from the lab's.
pub(crate) fn without_postgres_variables(command: &mut Command) -> &mut Command {
    let names = std::env::vars_os().map(|(name, _)| name).filter(|name| name.as_encoded_bytes().starts_with(b"PG"));
    names.fold(command, Command::env_remove).env_remove("IXWARD_DATABASE_URL")
}

fn newest_programs() -> Option<PathBuf> {
    let versions =
        fs::read_dir(VERSIONS).ok()?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse::<u32>().ok());
    let folders = versions.map(|version| (version, PathBuf::from(format!("{VERSIONS}/{version}/bin"))));
    folders.filter(|(_, folder)| folder.join("initdb").exists()).max().map(|(_, folder)| folder)
}
