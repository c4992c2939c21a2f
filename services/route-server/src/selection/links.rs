//! Getting the second link to the other server: B dials while it has an agent, and A accepts.

use std::{sync::Arc, time::Duration};

use ixward_directory::{PublicKey, SecretKey, Side};
use ixward_pair::{Pair, Settings};
use tokio::sync::{mpsc, watch};
use tonic::service::Routes;
use tracing::warn;

use super::{Standing, agents::Agents};

/// An epoch needs far more OTs than any pool holds, so this only has to keep extension flowing.
const SETTINGS: Settings = Settings { pool_bytes: 4 << 20 };
const RETRY: Duration = Duration::from_millis(500);

pub enum Links {
    Accepted(mpsc::Receiver<Pair>),
    Dialled { standing: Standing, key: Arc<SecretKey>, agents: watch::Receiver<usize> },
}

impl Links {
    /// Also adds the service that this side has to serve for it.
    pub fn new(standing: Standing, key: Arc<SecretKey>, agents: &Agents, routes: Routes) -> (Self, Routes) {
        if standing.place.side == Side::B {
            return (Self::Dialled { standing, key, agents: agents.count() }, routes);
        }
        let admit = move |caller: &PublicKey| standing.partner().is_some_and(|partner| partner.key == *caller);
        let (service, links) = ixward_pair::selection_acceptor(admit, SETTINGS);
        (Self::Accepted(links), routes.add_service(service))
    }

    /// The next link, or `None` once the server is stopping.
    pub async fn next(&mut self) -> Option<Pair> {
        let (standing, key, agents) = match self {
            Self::Accepted(links) => return links.recv().await,
            Self::Dialled { standing, key, agents } => (standing, key, agents),
        };
        let mut last_reason = String::new();
        loop {
            agents.wait_for(|count| *count > 0).await.ok()?;
            // The other agents are on their way too, and should not miss the first epoch.
            tokio::time::sleep(RETRY).await;
            let Some(server) = standing.partner() else { continue };
            let reason = match ixward_pair::dial_selection(key, &server, SETTINGS).await {
                Ok(pair) => return Some(pair),
                Err(error) => ixward_transport::describe(&error),
            };
            if reason != last_reason {
                warn!(endpoint = server.endpoint, reason, "cannot reach server A for selection; trying again");
                last_reason = reason;
            }
        }
    }

    /// A link to take in place of one that still seems to work. Server B dials only when it has lost its end.
    pub async fn replacement(&mut self) -> Option<Pair> {
        match self {
            Self::Accepted(links) => links.recv().await,
            Self::Dialled { .. } => None,
        }
    }
}
