//! Runs this program again in network, mount, IPC and PID namespaces of its own.
//!
//! The copy is process 1 in there, so when it ends the kernel ends every daemon and removes every link. It ends by
//! itself once the original is gone, however that died.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::{env, fs, io, thread};

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;

use crate::process::{eventually, output};

const FOLDER_VARIABLE: &str = "IXWARD_SANDBOX";
const NAMESPACES: [&str; 7] = ["--net", "--mount", "--ipc", "--pid", "--fork", "--mount-proc", "--kill-child"];
/// Where Debian keeps routers, outside an ordinary user's `PATH`.
const DAEMON_FOLDERS: &str = "/usr/sbin:/sbin:/usr/lib/frr";
const LOG_TAIL_LINES: usize = 8;
const HINT: &str = "Run it as root, or allow unprivileged user namespaces:
  Debian       sudo sysctl kernel.unprivileged_userns_clone=1 user.max_user_namespaces=15000
  Ubuntu       sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
  a container  start it with --privileged";

/// A scratch folder, and the right to make namespaces.
pub struct Sandbox {
    folder: TempDir,
    privilege: &'static [&'static str],
}

impl Sandbox {
    /// A shell script in the scratch folder, which runs its arguments on the sandbox's network.
    pub const ENTER: &str = "enter";

    /// In the copy, returns the scratch folder and starts to watch the original. In the original, returns `None`.
    pub fn entered() -> Option<PathBuf> {
        let folder = PathBuf::from(env::var_os(FOLDER_VARIABLE).filter(|_| process::id() == 1)?);
        let scratch = folder.clone();
        thread::spawn(move || {
            // Only the original holds the other end of this pipe.
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            let _ = eventually("the scratch folder to go", || Ok(fs::remove_dir_all(&scratch)?));
            process::exit(1);
        });
        Some(folder)
    }

    /// Fails with a hint where namespaces are not allowed.
    pub fn new() -> Result<Self> {
        let attempt = |privilege: &'static [&str]| {
            output(Command::new("unshare").args(privilege).args(NAMESPACES).arg("true")).map(|_| privilege)
        };
        // Root does without a user namespace, in which it could not read other users' files.
        let privilege = attempt(&[]).or_else(|_| attempt(&["--map-root-user"]));
        let privilege =
            privilege.map_err(|cause| anyhow!("the lab cannot make its namespaces:\n  {cause:#}\n{HINT}"))?;
        // Not TMPDIR, which may be too long for a Unix socket's path.
        let folder = TempDir::with_prefix_in("ixward-", "/tmp").context("cannot create a folder in /tmp")?;
        Ok(Self { folder, privilege })
    }

    /// The scratch folder, which the original and the copy share.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The command that runs the copy.
    pub fn command(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Command> {
        let mut path = env::var_os("PATH").unwrap_or_default();
        path.push(format!(":{DAEMON_FOLDERS}"));
        let mut command = Command::new("unshare");
        command.args(self.privilege).args(NAMESPACES).arg(env::current_exe()?).args(arguments);
        // Ctrl-C reaches the original alone, which leaves the copy time to remove the folder.
        command.env(FOLDER_VARIABLE, self.folder.path()).env("PATH", path).process_group(0);
        Ok(command)
    }

    /// Runs a [`Self::command`] to its end, and says whether it succeeded.
    pub fn run(&self, command: &mut Command) -> Result<bool> {
        let mut copy = command.stdin(Stdio::piped()).spawn().context("cannot run unshare")?;
        // `wait` would close the pipe.
        let _lifeline = copy.stdin.take();
        let user = if self.privilege.is_empty() { "" } else { " --user --preserve-credentials" };
        let script = format!("exec nsenter --target {} --net{user} -- \"$@\"\n", copy.id());
        fs::write(self.folder.path().join(Self::ENTER), script).context("cannot write to the scratch folder")?;
        Ok(copy.wait()?.success())
    }

    /// The end of every daemon's log.
    pub fn logs(&self) -> String {
        let mut logs: Vec<_> = entries(self.folder.path()).flat_map(|folder| entries(&folder)).collect();
        logs.retain(|path| path.extension() == Some("log".as_ref()));
        logs.sort();
        let tail = |path: &PathBuf| {
            let text = fs::read_to_string(path).unwrap_or_default();
            let lines: Vec<_> = text.lines().collect();
            format!("── {}\n{}\n", path.display(), lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n"))
        };
        logs.iter().map(tail).collect()
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
