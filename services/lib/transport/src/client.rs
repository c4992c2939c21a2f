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
    let config = tls::client_config(tls::identity(key)?, server.key)?;
    let (own_key, server) = (key.public(), server.clone());
    http2::open(server.endpoint.clone(), move || {
        let (config, server) = (config.clone(), server.clone());
        async move {
            let attempt = timeout(HANDSHAKE_TIMEOUT, dial(config, &server)).await;
            let attempt = attempt.map_err(|_| io::Error::other(format!("no answer in {HANDSHAKE_TIMEOUT:?}")))?;
            attempt.map_err(|error| explain(error, own_key, server.key))
        }
    })
    .await
}

async fn dial(config: Arc<ClientConfig>, server: &Server) -> io::Result<TlsStream<TcpStream>> {
    // The name is not verified. It lets a proxy pass the connection through by SNI.
    let name = ServerName::try_from(server.host().to_owned()).map_err(io::Error::other)?;
    let stream = TcpStream::connect(&server.endpoint).await?;
    stream.set_nodelay(true)?;
    let mut stream = TlsConnector::from(config).connect(name, stream).await?;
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
