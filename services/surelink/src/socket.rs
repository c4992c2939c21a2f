//! The local sockets.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::Path;

use anyhow::{Context, Result};
use ixward_transport::{LocalListener, bind_local};

/// Listens at `path`, for our own user and any `group`.
pub fn bind(path: &Path, group: Option<u32>) -> Result<LocalListener> {
    let listener = bind_local(path)?;
    if let Some(group) = group {
        chown(path, None, Some(group))
            .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o660)))
            .with_context(|| format!("cannot give {} to the `socket-group` {group}", path.display()))?;
    }
    Ok(listener)
}
