//! Tokens, which never stand on a command line, where every user of the machine could read them.

use std::{env, path::Path};

use anyhow::{Result, ensure};
use ixward_service::read_bounded;
use tonic::metadata::AsciiMetadataValue;

const MAX_TOKEN_BYTES: usize = 64 << 10;

/// An OIDC ID token, or a one-time token for enrolment.
#[derive(PartialEq)]
pub struct Token(String);

impl Token {
    /// Reads the file if there is one, and otherwise the variable.
    pub fn find(file: Option<&Path>, variable: &str) -> Result<Option<Self>> {
        let (bytes, source) = match (file, env::var_os(variable).filter(|value| !value.is_empty())) {
            (Some(file), _) => (read_bounded(file, MAX_TOKEN_BYTES)?, file.display().to_string()),
            (None, Some(value)) => (value.into_encoded_bytes(), variable.to_owned()),
            (None, None) => return Ok(None),
        };
        let text = String::from_utf8_lossy(&bytes);
        let token = text.trim_start_matches('\u{feff}').trim();
        ensure!(!token.is_empty(), "{source} is empty");
        ensure!(token.bytes().all(|byte| byte.is_ascii_graphic()), "{source} must hold a token alone, as plain text");
        Ok(Some(Self(token.into())))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub fn bearer(&self) -> Result<AsciiMetadataValue> {
        let mut value = AsciiMetadataValue::try_from(format!("Bearer {}", self.0))?;
        value.set_sensitive(true);
        Ok(value)
    }
}
