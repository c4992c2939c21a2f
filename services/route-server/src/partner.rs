//! Getting a link to the other server: B dials, and A accepts.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::BoxStream};
use ixward_directory::{Directory, PublicKey, SecretKey, Side};
use ixward_pair::{Pair, Settings};
use tokio::sync::watch;
use tonic::service::Routes;
use tracing::warn;

use crate::place::Place;

const RETRY: Duration = Duration::from_millis(250);

/// The source of links.
pub struct Partner {
    side: Side,
    links: BoxStream<'static, Pair>,
}

impl Partner {
    /// Also gives the services that this side has to serve for it.
    pub fn new(place: Place, own_key: Arc<SecretKey>, directory: watch::Receiver<Arc<Directory>>) -> (Self, Routes) {
        let (links, routes) = match place.side {
            Side::A => {
                let admit = move |caller: &PublicKey| place.is_partner(&directory.borrow(), caller);
                let (service, mut links) = ixward_pair::acceptor(admit, Settings::default());
                (futures::stream::poll_fn(move |context| links.poll_recv(context)).boxed(), Routes::new(service))
            }
            Side::B => {
                let pauses = std::iter::once(Duration::ZERO).chain(std::iter::repeat(RETRY));
                let dials = futures::stream::iter(pauses)
                    .then(move |pause| dial(pause, place, own_key.clone(), directory.clone()));
                (dials.boxed(), Routes::default())
            }
        };
        (Self { side: place.side, links }, routes)
    }

    /// The next link. Server A takes one even while it has another, because B dials only when it has lost its end.
    pub async fn next(&mut self, paired: bool) -> Option<Pair> {
        if paired && self.side == Side::B { None } else { self.links.next().await }
    }
}

async fn dial(
    pause: Duration,
    place: Place,
    own_key: Arc<SecretKey>,
    directory: watch::Receiver<Arc<Directory>>,
) -> Pair {
    tokio::time::sleep(pause).await;
    let mut last_reason = String::new();
    loop {
        let current = directory.borrow().clone();
        if let Some(server) = place.partner(&current) {
            let reason = match ixward_pair::dial(&own_key, server, Settings::default()).await {
                Ok(pair) => return pair,
                Err(error) => ixward_transport::describe(&error),
            };
            if reason != last_reason {
                warn!(endpoint = server.endpoint, reason, "cannot reach server A; trying again");
                last_reason = reason;
            }
        }
        tokio::time::sleep(RETRY).await;
    }
}
