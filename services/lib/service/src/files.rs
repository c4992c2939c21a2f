//! Configuration, key and directory files.

use std::{
    fs::{self, File, Permissions},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use ixward_directory::{MAX_FILE_BYTES, SecretKey, SignedDirectory};
use serde::de::DeserializeOwned;
use serde_saphyr::{UserMessageFormatter, granit_parser::Parser};
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

const MAX_CONFIG_BYTES: usize = 16 << 20;
const MAX_KEY_BYTES: usize = 64 << 10;

/// Reads a YAML file. `T` should have `#[serde(rename_all = "kebab-case", deny_unknown_fields)]`.
pub fn load_config<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let (bytes, name) = (read_bounded(path, MAX_CONFIG_BYTES)?, path.display());
    ensure!(!bytes.trim_ascii().is_empty(), "{name} is empty");
    parse_config(&bytes).map_err(|mistake| anyhow!("{name}: {}", mistake.reason))
}

/// Why YAML is refused.
#[derive(Clone, Debug)]
pub struct ConfigMistake {
    /// From 1.
    pub line: Option<usize>,
    /// It names the line too.
    pub reason: String,
}

/// Reads what [`load_config`] would find in a file.
pub fn parse_config<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ConfigMistake> {
    if bytes.trim_ascii().is_empty() {
        return Err(ConfigMistake { line: None, reason: "it is empty".into() });
    }
    let refusal =
        |line: usize, cause: &str| ConfigMistake { line: Some(line), reason: format!("line {line}: {cause}") };
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    if damaged {
        let line = text.lines().take_while(|line| !line.contains('\u{fffd}')).count() + 1;
        return Err(refusal(line, "it is not UTF-8: save the file as UTF-8"));
    }
    // Many rules may share one list. What aliases expand to has a limit of its own.
    let options = serde_saphyr::options! { budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false } };
    let config: T = serde_saphyr::from_reader_with_options(bytes, options).map_err(|error| {
        // The surrounding lines are not shown, because they may hold passwords.
        let mut reason = error.without_snippet().render_with_formatter(&UserMessageFormatter);
        // Text copied from a web page has these, and they look like the spaces that YAML needs.
        if let Some(index) = text.lines().position(|line| line.contains('\u{a0}')) {
            reason = format!("{reason} (line {} has a no-break space in place of a space)", index + 1);
        }
        ConfigMistake { line: error.location().map(|location| location.line() as usize), reason }
    })?;
    match line_of_tag(&text) {
        Some(line) => {
            Err(refusal(line, "`!` starts a YAML tag and does not mean \"not\": remove it, or quote the text"))
        }
        None => Ok(config),
    }
}

/// `! AS64500` is a tag and a value. To ignore the tag would invert what was meant.
fn line_of_tag(text: &str) -> Option<usize> {
    if !text.contains('!') {
        return None;
    }
    let mut parser = Parser::new_from_str(text);
    while let Some(Ok((event, span))) = parser.next_event() {
        if event.tag().is_some_and(|tag| !tag.is_yaml_core_schema()) {
            return Some(span.start.line());
        }
    }
    None
}

/// Reads a secret key, unless every user of the machine has access to it. The file's group may, which is how
/// Kubernetes mounts a secret for a pod that is not root.
pub fn read_key(path: &Path) -> Result<SecretKey> {
    let bytes = Zeroizing::new(read_bounded(path, MAX_KEY_BYTES)?);
    let name = path.display();
    let key = SecretKey::from_pem(&String::from_utf8_lossy(&bytes)).with_context(|| name.to_string())?;
    let mode = fs::metadata(path).with_context(|| name.to_string())?.permissions().mode() & 0o777;
    ensure!(mode & 0o006 == 0, "{name} is a secret key that is open to every user (mode {mode:o}): chmod it to 600");
    Ok(key)
}

/// Writes a secret key with mode 0600. It never replaces a file.
pub fn write_key(path: &Path, key: &SecretKey) -> Result<()> {
    let written = stage(path, key.to_pem().as_bytes(), 0o600).and_then(|file| Ok(file.persist_noclobber(path)?));
    written.and_then(|_| sync_folder(path)).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => anyhow!("{} already exists, and a key is never overwritten", path.display()),
        _ => cannot_write(path, &error),
    })
}

/// Reads a directory file, without verifying it.
pub fn read_directory(path: &Path) -> Result<SignedDirectory> {
    SignedDirectory::decode(&read_bounded(path, MAX_FILE_BYTES)?).with_context(|| path.display().to_string())
}

/// Writes a directory file in one step, so that neither a reader nor a crash finds half of it.
pub fn write_directory(path: &Path, directory: &SignedDirectory) -> Result<()> {
    replace(path, &directory.encode(), 0o644)
}

/// Writes a file in the same way, with mode 0600.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes, 0o600)
}

/// Writes a file that exists in the same way, and keeps its mode and owner.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let (target, staged) = stage_beside(path, bytes)?;
        staged.persist(&target)?;
        sync_folder(&target)
    };
    write().map_err(|error| cannot_write(path, &error))
}

/// Fails where [`rewrite`] would, and changes nothing.
pub fn check_rewritable(path: &Path) -> Result<()> {
    stage_beside(path, &[]).map(drop).map_err(|error| cannot_write(path, &error))
}

fn stage_beside(path: &Path, bytes: &[u8]) -> io::Result<(PathBuf, NamedTempFile)> {
    let target = fs::canonicalize(path)?;
    // A rename asks only the folder, and root is refused nothing.
    let old = File::options().write(true).open(&target)?.metadata()?;
    if old.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let staged = stage(&target, bytes, old.mode() & 0o777)?;
    fchown(staged.as_file(), Some(old.uid()), Some(old.gid()))?;
    Ok((target, staged))
}

fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    // Renaming onto a symbolic link would replace the link, and leave the file that it names as it was.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let written = stage(&target, bytes, mode).and_then(|file| Ok(file.persist(&target)?));
    written.and_then(|_| sync_folder(&target)).map_err(|error| cannot_write(path, &error))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Reads a file of at most `limit` bytes.
pub fn read_bounded(path: &Path, limit: usize) -> Result<Vec<u8>> {
    // A key fits the first allocation, so that growing leaves no copy of it behind.
    let mut bytes = Vec::with_capacity(4096);
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() <= limit, "{} is larger than the limit of {} KiB for such a file", path.display(), limit >> 10);
    Ok(bytes)
}

/// A finished file beside `path`, ready to be renamed to it.
fn stage(path: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder_of(path)).map_err(|error| error.kind())?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(folder_of(path))?.sync_all()
}

fn cannot_write(path: &Path, error: &io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::NotFound => anyhow!("cannot write {}: its folder does not exist", path.display()),
        _ => anyhow!("cannot write {}: {error}", path.display()),
    }
}
