//! Accepts BGP connections, and hands each to its neighbour.

use std::collections::HashMap;
use std::convert::Infallible;
use std::future;
use std::net::IpAddr;
use std::time::Duration;

use futures::future::select_all;
use prometheus_client::metrics::counter::Counter;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tracing::info;

use crate::throttle::{Throttle, warn_throttled};

/// An error such as a lack of descriptors comes back at once, and would otherwise spin.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

pub async fn accept(
    listeners: Vec<TcpListener>,
    doors: HashMap<IpAddr, mpsc::Sender<TcpStream>>,
    refused: Counter,
) -> Infallible {
    if listeners.is_empty() {
        return future::pending().await;
    }
    for address in listeners.iter().flat_map(TcpListener::local_addr) {
        info!(%address, "listening for BGP");
    }
    let mut throttle = Throttle::default();
    loop {
        match select_all(listeners.iter().map(|listener| Box::pin(listener.accept()))).await.0 {
            Ok((stream, peer)) => match doors.get(&peer.ip()) {
                // A router that connects faster than its task can answer loses the surplus.
                Some(door) => drop(door.try_send(stream)),
                None => {
                    refused.inc();
                    warn_throttled!(throttle, address = %peer.ip(), "refused a BGP connection: not in bgp.neighbours");
                }
            },
            Err(error) => {
                warn_throttled!(throttle, %error, "cannot accept a BGP connection");
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }
}
