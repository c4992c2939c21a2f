//! The way out for control connections.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use tokio::{
    net::{TcpSocket, TcpStream, lookup_host},
    time::timeout,
};
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{ClientConfig, pki_types::ServerName},
};

/// Time for a handshake in which one SYN is lost (RFC 6298 2.1).
const PATIENCE: Duration = Duration::from_secs(2);

/// Where connections are dialled from. A flood fills a member's port, so the member may have a control address with a
/// way round it. That is tried first, and the ordinary path if it does not connect quickly. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct ControlPath {
    address: Option<IpAddr>,
    /// Whether the ordinary path is left untried.
    strict: bool,
}

impl From<Option<IpAddr>> for ControlPath {
    fn from(address: Option<IpAddr>) -> Self {
        Self { address: address.map(|address| address.to_canonical()), strict: false }
    }
}

impl ControlPath {
    /// The same, but a connection fails unless it can be made from the control address.
    pub fn without_fallback(self) -> Self {
        Self { strict: true, ..self }
    }

    /// Gives the stream, and whether it took the ordinary path although there is a control address. `host` is sent as
    /// SNI, by which a proxy can pass the connection through.
    pub(crate) async fn handshake(
        self,
        config: Arc<ClientConfig>,
        endpoint: &str,
        host: &str,
    ) -> io::Result<(TlsStream<TcpStream>, bool)> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let secure = |stream: TcpStream| async {
            stream.set_nodelay(true)?;
            TlsConnector::from(config.clone()).connect(name.clone(), stream).await
        };
        let targets: Vec<_> = lookup_host(endpoint).await?.collect();
        if let Some(address) = self.address {
            let attempt = timeout(PATIENCE, async { secure(connect_from(address, &targets).await?).await });
            match attempt.await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
                Ok(stream) => return Ok((stream, false)),
                Err(error) if self.strict => return Err(error),
                Err(error) => {
                    let stream = secure(TcpStream::connect(&targets[..]).await?).await?;
                    tracing::warn!(endpoint, %address, %error, "connected in band, because the control address failed");
                    return Ok((stream, true));
                }
            }
        }
        Ok((secure(TcpStream::connect(&targets[..]).await?).await?, false))
    }
}

async fn connect_from(address: IpAddr, targets: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut failure = io::Error::other("the endpoint has no address of the control address's family");
    for &target in targets.iter().filter(|target| target.is_ipv4() == address.is_ipv4()) {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.bind(SocketAddr::new(address, 0))?;
        match socket.connect(target).await {
            Ok(stream) => return Ok(stream),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}
