//! Dialling a server that the directory lists.

use std::{
    io,
    sync::{Arc, OnceLock},
};

use ixward_directory::{PublicKey, SecretKey, Server};
use tokio::{io::AsyncBufReadExt, net::TcpStream, time::timeout};
use tokio_rustls::{
    client::TlsStream,
    rustls::{self, AlertDescription, ClientConfig},
};
use tonic::transport::Channel;

use crate::{
    ControlPath, Error, http2,
    tls::{self, HANDSHAKE_TIMEOUT},
};

/// A connection, and the path that it took.
pub struct Connection {
    /// For gRPC clients.
    pub channel: Channel,
    /// Whether it took the ordinary path although there is a control address.
    pub in_band: bool,
}

/// [`ControlPath::connect`] by the ordinary path.
pub async fn connect(key: &SecretKey, server: &Server) -> Result<Channel, Error> {
    ControlPath::default().connect(key, server).await
}

impl ControlPath {
    /// Makes a new connection, and returns once each side has accepted the other's key.
    pub async fn connect(self, key: &SecretKey, server: &Server) -> Result<Channel, Error> {
        Ok(self.open(key, server, http2::WIDE_WINDOW).await?.channel)
    }

    /// Like [`Self::connect`], but the server may run only 256 KiB ahead of a stream's reader. It is for clients that
    /// are sent much and come in thousands: what is on its way to each lies in the server's socket buffers.
    pub async fn connect_narrow(self, key: &SecretKey, server: &Server) -> Result<Connection, Error> {
        self.open(key, server, http2::NARROW_WINDOW).await
    }

    async fn open(self, key: &SecretKey, server: &Server, window: u32) -> Result<Connection, Error> {
        let config = tls::client_config(tls::identity(key)?, server.key)?;
        let in_band = Arc::new(OnceLock::new());
        let (own_key, listed, noted) = (key.public(), server.clone(), in_band.clone());
        let opening = http2::open(None, window, move || {
            let (config, server, noted) = (config.clone(), listed.clone(), noted.clone());
            async move {
                let dialled = in_time(dial(self, config, &server)).await;
                let (stream, in_band) = dialled.map_err(|error| explain(error, own_key, server.key))?;
                noted.get_or_init(|| in_band);
                Ok(stream)
            }
        });
        let channel = opening.await.map_err(|error| Error::connect(&server.endpoint, &error))?;
        Ok(Connection { channel, in_band: in_band.get() == Some(&true) })
    }
}

/// Checks that a server answers at its endpoint and proves its key. It needs no listed key, and opens no session.
pub async fn probe(server: &Server) -> Result<(), Error> {
    let key = SecretKey::generate();
    let config = tls::client_config(tls::identity(&key)?, server.key)?;
    let proven = in_time(ControlPath::default().handshake(config, &server.endpoint, server.host())).await;
    proven.map(drop).map_err(|error| Error::connect(&server.endpoint, &explain(error, key.public(), server.key)))
}

pub(crate) async fn in_time<T>(dialling: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(HANDSHAKE_TIMEOUT, dialling)
        .await
        .map_err(|_| io::Error::other(format!("no answer in {HANDSHAKE_TIMEOUT:?}")))?
}

async fn dial(
    path: ControlPath,
    config: Arc<ClientConfig>,
    server: &Server,
) -> io::Result<(TlsStream<TcpStream>, bool)> {
    let (mut stream, in_band) = path.handshake(config, &server.endpoint, server.host()).await?;
    // A TLS 1.3 client finishes before the server has judged its key. The verdict is whatever comes first: an alert, or
    // the server's HTTP/2 preface.
    if stream.fill_buf().await?.is_empty() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok((stream, in_band))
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
