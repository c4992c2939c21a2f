//! Dialling a route server.

use std::{io, sync::Arc};

use ixward_directory::{PublicKey, SecretKey, Server};
use tokio::{io::AsyncBufReadExt, net::TcpStream, time::timeout};
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{self, AlertDescription, ClientConfig, pki_types::ServerName},
};
use tonic::transport::Channel;

use crate::{
    Error, http2,
    tls::{self, HANDSHAKE_TIMEOUT},
};

/// Makes a new connection, and returns once each side has accepted the other's key.
pub async fn connect(key: &SecretKey, server: &Server) -> Result<Channel, Error> {
    open(key, server, http2::WIDE_WINDOW).await
}

/// Like [`connect`], but the server may run only 256 KiB ahead of a stream's reader. It is for clients that are sent
/// much and come in thousands: what is on its way to each lies in the server's socket buffers.
pub async fn connect_narrow(key: &SecretKey, server: &Server) -> Result<Channel, Error> {
    open(key, server, http2::NARROW_WINDOW).await
}

async fn open(key: &SecretKey, server: &Server, window: u32) -> Result<Channel, Error> {
    let config = tls::client_config(tls::identity(key)?, server.key)?;
    let (own_key, listed) = (key.public(), server.clone());
    let opening = http2::open(None, window, move || {
        let (config, server) = (config.clone(), listed.clone());
        async move { in_time(dial(config, &server)).await.map_err(|error| explain(error, own_key, server.key)) }
    });
    opening.await.map_err(|error| Error::connect(&server.endpoint, &error))
}

/// Checks that a server answers at its endpoint and proves its key. It needs no listed key, and opens no session.
pub async fn probe(server: &Server) -> Result<(), Error> {
    let key = SecretKey::generate();
    let config = tls::client_config(tls::identity(&key)?, server.key)?;
    let proven = in_time(handshake(config, &server.endpoint, server.host())).await;
    proven.map(drop).map_err(|error| Error::connect(&server.endpoint, &explain(error, key.public(), server.key)))
}

pub(crate) async fn in_time<T>(dialling: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(HANDSHAKE_TIMEOUT, dialling)
        .await
        .map_err(|_| io::Error::other(format!("no answer in {HANDSHAKE_TIMEOUT:?}")))?
}

/// `host` is sent as SNI, by which a proxy can pass the connection through.
pub(crate) async fn handshake(
    config: Arc<ClientConfig>,
    endpoint: &str,
    host: &str,
) -> io::Result<TlsStream<TcpStream>> {
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    let stream = TcpStream::connect(endpoint).await?;
    stream.set_nodelay(true)?;
    TlsConnector::from(config).connect(name, stream).await
}

async fn dial(config: Arc<ClientConfig>, server: &Server) -> io::Result<TlsStream<TcpStream>> {
    let mut stream = handshake(config, &server.endpoint, server.host()).await?;
    // A TLS 1.3 client finishes before the server has judged its key. The verdict is whatever comes first: an alert, or
    // the server's HTTP/2 preface.
    if stream.fill_buf().await?.is_empty() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(stream)
}

fn explain(error: io::Error, own_key: PublicKey, server_key: PublicKey) -> io::Error {
    io::Error::other(match (tls::unlisted_key(&error), tls::failure(&error)) {
        (Some(shown), _) => format!("the server has the key {shown}, but the directory lists {server_key} for it"),
        (_, Some(rustls::Error::AlertReceived(AlertDescription::CertificateUnknown))) => {
            format!("the server does not list the key {own_key}: check that it has a current directory with this key")
        }
        (_, Some(failure)) => format!("the TLS handshake failed: {failure}"),
        _ if error.kind() == io::ErrorKind::UnexpectedEof => "the server hung up during the handshake".to_owned(),
        _ => return error,
    })
}
