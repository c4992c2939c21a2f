//! The console's port. It has a thread of its own, so that no browser can keep routes waiting for a worker.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Context;
use http_body_util::Full;
use hyper::header::CONTENT_TYPE;
use hyper::{Method, Request, Response, StatusCode, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tonic::body::Body;
use tracing::{debug, info};

use super::{calls::Calls, files, origin, tls::Certificate};

/// Tried first, so that the addresses of pages last from one run to the next.
const USUAL_PORT: u16 = 9190;
const MAX_CONNECTIONS: usize = 128;
/// For a handshake, and for each request's headers, which makes it the limit of an idle connection too.
const HEAD_TIME: Duration = Duration::from_secs(20);
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_BLOCKING_THREADS: usize = 8;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The other end of a connection.
#[derive(Clone)]
pub struct Caller {
    pub address: SocketAddr,
    has_session: Arc<AtomicBool>,
}

impl Caller {
    /// Keeps the connection from being displaced by a stranger's.
    pub fn trust(&self) {
        self.has_session.store(true, Relaxed);
    }
}

/// Serves until the agent ends, and gives the address.
pub fn start(calls: Calls) -> anyhow::Result<SocketAddr> {
    let config = &calls.shared.config;
    let certificate = config.tls.as_ref().map(Certificate::read).transpose()?;
    let usual = [USUAL_PORT, 0].map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    let addresses = if config.listen.is_some() { config.listen.as_slice() } else { &usual };
    let listener = std::net::TcpListener::bind(addresses);
    let listener = listener.with_context(|| format!("cannot listen on {} for the console", addresses[0]))?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;

    let (started, outcome) = std::sync::mpsc::channel();
    let run = move || {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.enable_all().max_blocking_threads(MAX_BLOCKING_THREADS).build()?.block_on(async {
            let listener = TcpListener::from_std(listener)?;
            let _ = started.send(());
            std::io::Result::Ok(accept(listener, certificate, calls).await)
        })
    };
    let failed = "cannot start the console's thread";
    std::thread::Builder::new().name("console".into()).spawn(run).context(failed)?;
    outcome.recv().context(failed)?;
    info!(%address, "listening for the console");
    Ok(address)
}

async fn accept(listener: TcpListener, mut certificate: Option<Certificate>, calls: Calls) -> Infallible {
    let mut connections: Vec<(Caller, JoinHandle<()>)> = Vec::new();
    loop {
        let Ok((stream, address)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        connections.retain(|(_, task)| !task.is_finished());
        if connections.len() >= MAX_CONNECTIONS {
            let stranger = connections.iter().position(|(caller, _)| !caller.has_session.load(Relaxed));
            connections.remove(stranger.unwrap_or(0)).1.abort();
        }
        let (caller, tls) =
            (Caller { address, has_session: Arc::default() }, certificate.as_mut().map(Certificate::acceptor));
        connections.push((caller.clone(), tokio::spawn(connect(stream, tls, caller, calls.clone()))));
    }
}

async fn connect(stream: TcpStream, tls: Option<TlsAcceptor>, caller: Caller, calls: Calls) {
    // Without it the connection works all the same.
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else { return converse(stream, caller, calls).await };
    if let Ok(Ok(stream)) = timeout(HEAD_TIME, tls.accept(stream)).await {
        converse(stream, caller, calls).await;
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, caller: Caller, calls: Calls) {
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(caller.clone());
        answer(request.map(Body::new), calls.clone())
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
    if let Err(error) = builder.serve_connection(TokioIo::new(stream), service).await {
        debug!(%error, "a connection to the console ended");
    }
}

async fn answer(request: Request<Body>, calls: Calls) -> Result<Response<Body>, hyper::http::Error> {
    let config = &calls.shared.config;
    let mut response = match origin::check(config, request.headers()) {
        Ok(()) if request.method() == Method::POST => calls.answer(request).await,
        Ok(()) => files::answer(&config.files, request).await,
        Err(reason) => {
            let refusal = Response::builder().status(StatusCode::FORBIDDEN).header(CONTENT_TYPE, "text/plain");
            refusal.body(Body::new(Full::from(reason)))?
        }
    };
    origin::protect(response.headers_mut());
    Ok(response)
}
