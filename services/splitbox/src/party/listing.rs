//! The host's place in the directory, which gives it its addresses.

use std::sync::Arc;

use anyhow::{Result, bail};
use ixward_directory::{Directory, Endpoint, PublicKey, SplitboxHost, SplitboxRole};
use tokio::sync::watch;
use tracing::warn;

/// Waits for a directory that lists the host.
pub async fn find(
    role: SplitboxRole,
    key: PublicKey,
    endpoint: Option<&Endpoint>,
    directory: &mut watch::Receiver<Arc<Directory>>,
) -> Result<SplitboxHost> {
    let is_own = |host: &&SplitboxHost| {
        host.server.key == key && endpoint.is_none_or(|own| host.server.endpoint.eq_ignore_ascii_case(own.as_str()))
    };
    loop {
        let latest = directory.borrow_and_update().clone();
        if let Some(other) = latest.splitbox_role_of(&key).filter(|listed| *listed != role) {
            bail!("the directory lists the key {key} for the role of {other}, and no operator may run both");
        }
        match latest.splitbox_hosts(role).iter().filter(is_own).collect::<Vec<_>>()[..] {
            [host] => return Ok(host.clone()),
            [] => {
                warn!(%key, endpoint = endpoint.map(Endpoint::as_str), "waiting for a directory that lists this {role}")
            }
            _ => bail!("the directory lists several hosts with the key {key}: name this one by --advertise"),
        }
        directory.changed().await?;
    }
}

/// Whether members have another host to move to.
pub fn has_spare(directory: &Directory, role: SplitboxRole) -> bool {
    directory.splitbox_hosts(role).len() > if role == SplitboxRole::Entry { 1 } else { 2 }
}
