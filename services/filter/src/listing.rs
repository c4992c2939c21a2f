//! The instance's place in the directory, which gives it its addresses.

use std::{net::IpAddr, sync::Arc};

use anyhow::{Result, bail};
use ixward_directory::{Directory, Server};
use tokio::sync::watch;
use tracing::warn;

pub struct Listing {
    host: Server,
    directory: watch::Receiver<Arc<Directory>>,
    pub addresses: Vec<IpAddr>,
}

fn addresses(directory: &Directory, host: &Server) -> Option<Vec<IpAddr>> {
    let listed = directory.filter_fleet()?.hosts.iter().find(|listed| listed.server == *host)?;
    Some(listed.addresses.clone())
}

impl Listing {
    /// Waits for a directory that lists the host.
    pub async fn find(host: Server, mut directory: watch::Receiver<Arc<Directory>>) -> Result<Self> {
        loop {
            let found = addresses(&directory.borrow_and_update(), &host);
            if let Some(addresses) = found {
                return Ok(Self { host, directory, addresses });
            }
            warn!(endpoint = host.endpoint, key = %host.key, "waiting for a directory that lists this filter host");
            directory.changed().await?;
        }
    }

    /// Fails once the addresses may be somebody else's, since the instance would go on answering ARP for them.
    pub async fn hold(mut self) -> Result<()> {
        self.directory.wait_for(|next| addresses(next, &self.host).as_ref() != Some(&self.addresses)).await?;
        bail!("the directory no longer gives {} the addresses {:?}", self.host.endpoint, self.addresses)
    }
}
