//! Dialling a registry. It is known by a certificate for its name, because a proxy may end TLS in front of it.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use ixward_directory::{Endpoint, SecretKey};
use serde::{Deserialize, Serialize};
use tokio_rustls::rustls::{
    self, CertificateError, RootCertStore,
    client::{WebPkiServerVerifier, danger::ServerCertVerifier},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use tonic::transport::Channel;

use crate::{ControlPath, Error, client, http2, read_pem, tls};

/// Where a registry is, and who vouches for it.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct RegistryAddress {
    /// Its certificate must be for this host.
    pub endpoint: Endpoint,
    /// CA certificates in PEM, in place of the system's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca: Option<PathBuf>,
}

/// A connection to a registry.
pub struct RegistryConnection {
    /// For gRPC clients.
    pub channel: Channel,
    /// When the registry's certificate expires, if ever.
    pub certificate_expires: Option<SystemTime>,
}

impl RegistryAddress {
    /// The same, with a relative `ca` taken to start at `base`.
    pub fn relative_to(&self, base: &Path) -> Self {
        Self { endpoint: self.endpoint.clone(), ca: self.ca.as_ref().map(|ca| base.join(ca)) }
    }

    /// Makes a new connection, which proves `key` if there is one. The CA certificates are read afresh.
    pub async fn connect(&self, key: Option<&SecretKey>) -> Result<RegistryConnection, Error> {
        self.connect_by(ControlPath::default(), key).await
    }

    /// The same, by this path.
    pub async fn connect_by(&self, path: ControlPath, key: Option<&SecretKey>) -> Result<RegistryConnection, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(ca_certificates(self.ca.as_deref())?);
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), tls::provider()).build();
        let verifier = verifier.map_err(|_| bad_roots(self.ca.as_deref(), "there are none in PEM"))?;
        let config = tls::client_config_with(verifier.clone(), key.map(tls::identity).transpose()?)?;
        let chain = Arc::new(OnceLock::new());
        let (endpoint, shown) = (self.endpoint.clone(), chain.clone());
        let opening = http2::open(Some(&self.endpoint), http2::WIDE_WINDOW, move || {
            let (config, endpoint, shown) = (config.clone(), endpoint.clone(), shown.clone());
            async move {
                let (stream, _) = client::in_time(path.handshake(config, endpoint.as_str(), endpoint.host())).await?;
                shown.get_or_init(|| stream.get_ref().1.peer_certificates().unwrap_or_default().to_vec());
                Ok(stream)
            }
        });
        let channel = opening.await.map_err(|error| self.explain(error))?;
        let certificate_expires = chain.get().and_then(|chain| expiry(&verifier, chain, self.endpoint.host()));
        Ok(RegistryConnection { channel, certificate_expires })
    }

    fn explain(&self, error: tonic::transport::Error) -> Error {
        let failure = crate::error::causes(&error).find_map(|cause| tls::failure(cause.downcast_ref::<io::Error>()?));
        let reason = match failure {
            Some(rustls::Error::InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::BadSignature,
            )) => {
                format!("no CA in {} issued it", source(self.ca.as_deref()))
            }
            Some(rustls::Error::InvalidCertificate(reason)) => reason.to_string(),
            _ => return Error::connect(&self.endpoint, &error),
        };
        Error::Certificate { endpoint: self.endpoint.to_string(), reason }
    }
}

/// The certificates in a PEM file, or else the system's.
pub(crate) fn ca_certificates(file: Option<&Path>) -> Result<Vec<CertificateDer<'static>>, Error> {
    let Some(path) = file else { return Ok(rustls_native_certs::load_native_certs().certs) };
    let text = read_pem(path).map_err(|error| bad_roots(file, error))?;
    CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>().map_err(|error| bad_roots(file, error))
}

fn source(file: Option<&Path>) -> String {
    file.map_or("the system's trust store".into(), |path| path.display().to_string())
}

fn bad_roots(file: Option<&Path>, reason: impl ToString) -> Error {
    Error::Roots { from: source(file), reason: reason.to_string() }
}

/// Asks the verifier about the year 9999. Its refusal names the date, which saves a second parser of certificates.
fn expiry(verifier: &WebPkiServerVerifier, chain: &[CertificateDer<'_>], host: &str) -> Option<SystemTime> {
    let (certificate, issuers) = chain.split_first()?;
    let far_future = UnixTime::since_unix_epoch(Duration::from_secs(253_370_764_800));
    match verifier.verify_server_cert(certificate, issuers, &ServerName::try_from(host).ok()?, &[], far_future) {
        Err(rustls::Error::InvalidCertificate(CertificateError::ExpiredContext { not_after, .. })) => {
            Some(UNIX_EPOCH + Duration::from_secs(not_after.as_secs()))
        }
        _ => None,
    }
}
