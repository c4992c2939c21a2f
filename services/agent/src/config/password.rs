//! The key of TCP MD5 (RFC 2385).

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, ensure};

/// Far more than a password, and still a bound if the path names something endless.
const MAX_FILE_BYTES: u64 = 4096;

/// A password of a length that the kernel takes.
#[derive(Clone)]
pub struct Password(String);

impl Password {
    pub const MAX_BYTES: usize = libc::TCP_MD5SIG_MAXKEYLEN;

    pub fn new(text: &str) -> anyhow::Result<Self> {
        ensure!(!text.is_empty(), "the password is empty");
        ensure!(text.len() <= Self::MAX_BYTES, "the password is longer than TCP MD5's {} bytes", Self::MAX_BYTES);
        ensure!(!text.contains(['\r', '\n']), "the password has more than one line");
        Ok(Self(text.into()))
    }

    /// Reads a file of one line. What an editor adds around it is no part of the password.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = File::open(path).and_then(|file| io::read_to_string(file.take(MAX_FILE_BYTES)));
        let text = text.with_context(|| format!("cannot read {}", path.display()))?;
        let line = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
        Self::new(line).with_context(|| path.display().to_string())
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}
