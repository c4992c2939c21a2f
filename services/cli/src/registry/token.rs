//! Tokens, which never stand on a command line, where every user of the machine could read them.

use std::{env, path::Path};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ixward_service::read_bounded;
use serde_json::Value;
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

    /// A one-time token is `SECRET` or `SECRET@HOST`, where the host is that of the only registry that may see it.
    pub fn parts(&self) -> (&str, Option<&str>) {
        self.0.split_once('@').map_or((&self.0, None), |(secret, host)| (secret, Some(host)))
    }

    /// Fails unless this is an ID token for `audience`. A registry that saw one for the other operator's could act
    /// there in the user's name. The signature is the registry's to check.
    pub fn check_audience(&self, audience: &str) -> Result<()> {
        let payload = self.0.split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
        let claims: Value =
            payload.and_then(|json| serde_json::from_slice(&json).ok()).context("the ID token is not a JWT")?;
        // RFC 7519 4.1.3: one string, or several.
        let named = &claims["aud"];
        ensure!(
            named == audience || named.as_array().is_some_and(|all| all.iter().any(|each| each == audience)),
            "the ID token is for {named}, not for {audience}, so it was not sent: if that is this registry's audience, say so with --audience"
        );
        Ok(())
    }

    pub fn bearer(&self) -> Result<AsciiMetadataValue> {
        let mut value = AsciiMetadataValue::try_from(format!("Bearer {}", self.0))?;
        value.set_sensitive(true);
        Ok(value)
    }
}
