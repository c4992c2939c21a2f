//! HTTP/2 with the same settings on both ends.

use std::{io, time::Duration};

use hyper::{Request, body::Incoming, server::conn::http2::Builder};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use ixward_directory::PublicKey;
use tokio::io::{AsyncRead, AsyncWrite};
use tonic::{
    service::Routes,
    transport::{Channel, Endpoint},
};
use tower::ServiceExt;

use crate::{describe, encoded};

const KEEPALIVE_TIMEOUT: Duration = Duration::from_secs(20);
/// How far the other end of a stream may run ahead of its reader.
pub(crate) const WIDE_WINDOW: u32 = 4 << 20;
pub(crate) const NARROW_WINDOW: u32 = 256 << 10;
const MAX_FRAME: u32 = 256 << 10;
const MAX_STREAMS: u32 = 32;

/// How long to wait after a failed `accept`, whose usual cause, a lack of file descriptors, lasts a while.
pub(crate) const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Larger than a stream's window, so that one unread stream does not stall the others.
fn connection_window(stream_window: u32) -> u32 {
    2 * stream_window
}

/// Connections that began together would otherwise all ping together, and delay the routes of that moment.
fn keepalive_interval() -> Duration {
    Duration::from_millis(rand::random_range(7_000..=10_000))
}

/// The key that a connection proved, attached to each of its requests.
#[derive(Clone, Copy)]
pub(crate) struct Caller(pub PublicKey);

/// Answers one connection's requests until it ends.
pub(crate) async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, routes: Routes, caller: Option<Caller>) {
    let service = ServiceExt::<Request<Incoming>>::map_request(routes, move |mut request: Request<Incoming>| {
        if let Some(caller) = caller {
            request.extensions_mut().insert(caller);
        }
        request
    });
    let connection = Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(keepalive_interval())
        .keep_alive_timeout(KEEPALIVE_TIMEOUT)
        .initial_stream_window_size(WIDE_WINDOW)
        .initial_connection_window_size(connection_window(WIDE_WINDOW))
        .max_frame_size(MAX_FRAME)
        .max_concurrent_streams(MAX_STREAMS)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(service.map_response(encoded::install)));
    if let Err(error) = connection.await {
        tracing::debug!(error = describe(&error), "a connection ended");
    }
}

/// Opens a channel over a stream from `dial`, which is called again if a request finds the connection lost.
/// Requests name `authority`, for a proxy that routes by it.
pub(crate) async fn open<Stream, Dialling>(
    authority: Option<&ixward_directory::Endpoint>,
    window: u32,
    dial: impl Fn() -> Dialling + Send + 'static,
) -> Result<Channel, tonic::transport::Error>
where
    Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    Dialling: Future<Output = io::Result<Stream>> + Send + 'static,
{
    let connector = tower::service_fn(move |_| dial()).map_response(TokioIo::new);
    // The scheme keeps tonic's own TLS out of the way.
    let mut endpoint = Endpoint::from_static("http://ixward");
    if let Some(authority) = authority {
        endpoint = endpoint.origin(Endpoint::from_shared(format!("https://{authority}"))?.uri().clone());
    }
    endpoint
        .http2_keep_alive_interval(keepalive_interval())
        .keep_alive_timeout(KEEPALIVE_TIMEOUT)
        .keep_alive_while_idle(true)
        .initial_stream_window_size(window)
        .initial_connection_window_size(connection_window(window))
        .max_frame_size(MAX_FRAME)
        .connect_with_connector(connector)
        .await
}
