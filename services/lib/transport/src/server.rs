//! Serving clients that prove a directory key.

use std::{
    collections::{HashMap, VecDeque},
    io,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use ixward_directory::{PublicKey, SecretKey};
use tokio::{
    net::{TcpListener, TcpStream},
    task::{AbortHandle, JoinSet},
    time::{sleep, timeout},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tonic::{Request, Status, service::Routes};

use crate::{
    Error,
    http2::{self, ACCEPT_PAUSE, Caller},
    tls::{self, HANDSHAKE_TIMEOUT},
};

/// The most connections that one key holds on one listener. A further one closes the oldest.
pub const MAX_CONNECTIONS_PER_KEY: usize = 16;
/// Enough for every member of a very large exchange to reconnect at once. A further one closes the oldest.
const MAX_HANDSHAKES: usize = 4096;
const MAX_REFUSALS_LOGGED_PER_SECOND: u32 = 10;

/// Serves `routes` to the clients whose keys pass `admit`, which is asked once for each connection.
///
/// It returns only if `key` cannot be used. Dropping the future closes the listener and every connection.
pub async fn serve(
    listener: TcpListener,
    key: Arc<SecretKey>,
    admit: impl Fn(&PublicKey) -> bool + Send + Sync + 'static,
    routes: Routes,
) -> Result<(), Error> {
    let acceptor = TlsAcceptor::from(tls::server_config(tls::identity(&key)?, admit)?);
    let routes = routes.prepare();
    let (mut handshakes, mut connections) = (JoinSet::new(), JoinSet::new());
    let mut pending = Oldest::default();
    let mut by_key = HashMap::<PublicKey, Oldest>::new();
    let mut refusals = RefusalLog { since: Instant::now(), count: 0 };
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, peer)) => {
                    let handshake = handshake(acceptor.clone(), stream);
                    pending.push(handshakes.spawn(async move { (peer, handshake.await) }), MAX_HANDSHAKES);
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    // Strangers that stall must not hold the file descriptors that members need.
                    pending.trim(handshakes.len() / 2);
                    sleep(ACCEPT_PAUSE).await;
                }
            },
            Some(ended) = handshakes.join_next() => match ended {
                Ok((peer, Ok((key, stream)))) => {
                    let connection = connections.spawn(http2::answer(stream, routes.clone(), Some(Caller(key))));
                    if by_key.entry(key).or_default().push(connection, MAX_CONNECTIONS_PER_KEY) {
                        tracing::warn!(%peer, %key, "a key has too many connections, so its oldest was closed");
                    }
                }
                Ok((peer, Err(error))) => refusals.record(peer, &error),
                Err(_displaced) => {}
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

/// The key that the client of this request proved.
pub fn caller<T>(request: &Request<T>) -> Result<PublicKey, Status> {
    let caller = request.extensions().get().map(|&Caller(key)| key);
    caller.ok_or_else(|| Status::unauthenticated("this service needs a connection with a directory key"))
}

async fn handshake(acceptor: TlsAcceptor, stream: TcpStream) -> io::Result<(PublicKey, TlsStream<TcpStream>)> {
    stream.set_nodelay(true)?;
    let stream = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await??;
    let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
    let key = tls::key_of(certificate.ok_or(io::ErrorKind::PermissionDenied)?).map_err(io::Error::other)?;
    Ok((key, stream))
}

/// Tasks in order of age. The oldest gives way, because refusing the newest would let dead connections lock out live
/// ones.
#[derive(Default)]
struct Oldest(VecDeque<AbortHandle>);

impl Oldest {
    /// Adds a task, and tells whether another was ended to stay within `limit`.
    fn push(&mut self, task: AbortHandle, limit: usize) -> bool {
        // A handle keeps its task's memory.
        while self.0.pop_front_if(|task| task.is_finished()).is_some() {}
        self.0.push_back(task);
        self.trim(limit)
    }

    fn trim(&mut self, limit: usize) -> bool {
        if self.0.len() > limit {
            self.0.retain(|task| !task.is_finished());
        }
        let excess = self.0.len().saturating_sub(limit);
        self.0.drain(..excess).for_each(|task| task.abort());
        excess > 0
    }
}

/// Logs refused clients, at a rate that a stranger cannot fill a disk with.
struct RefusalLog {
    since: Instant,
    count: u32,
}

impl RefusalLog {
    fn record(&mut self, peer: SocketAddr, error: &io::Error) {
        if self.since.elapsed() >= Duration::from_secs(1) {
            *self = Self { since: Instant::now(), count: 0 };
        }
        // A connection that fails outside TLS is usually a TCP health check.
        if tls::failure(error).is_none() || self.count == MAX_REFUSALS_LOGGED_PER_SECOND {
            return tracing::debug!(%peer, %error, "a handshake failed");
        }
        self.count += 1;
        match tls::unlisted_key(error) {
            Some(key) => tracing::warn!(%peer, %key, "refused a client whose key is not in the directory"),
            None => tracing::warn!(%peer, %error, "refused a client whose TLS handshake failed"),
        }
    }
}
