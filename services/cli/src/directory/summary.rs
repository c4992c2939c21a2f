//! What the commands that make or check a directory print.

use std::time::SystemTime;

use ixward_directory::{Directory, PublicKey};
use serde::Serialize;

use crate::output::Report;

/// The facts about a directory that fit a few lines.
#[derive(Serialize)]
pub struct Summary {
    pub version: u64,
    pub expires: String,
    pub expired: bool,
    pub member_count: usize,
    pub signed_by: Vec<PublicKey>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
}

impl Summary {
    pub fn new(directory: &Directory, signed_by: Vec<PublicKey>) -> Self {
        Self {
            version: directory.version(),
            expires: humantime::format_rfc3339_seconds(directory.expires()).to_string(),
            expired: directory.is_expired(SystemTime::now()),
            member_count: directory.members().len(),
            signed_by,
            changes: Vec::new(),
        }
    }
}

impl Report for Summary {
    fn lines(&self) -> Vec<String> {
        let mut lines = vec![
            format!("Version       {}", self.version),
            format!("{}       {}", if self.expired { "Expired" } else { "Expires" }, self.expires),
            format!("Members       {}", self.member_count),
        ];
        if self.signed_by.is_empty() {
            lines.push("Signed by     nobody yet".into());
        }
        lines.extend(self.signed_by.iter().map(|key| format!("Signed by     {key}")));
        lines.extend(self.changes.iter().map(|change| format!("This version  {change}")));
        lines
    }
}
