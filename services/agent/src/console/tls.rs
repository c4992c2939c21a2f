//! The console's certificate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use ixward_transport::read_pem;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem, pem::PemObject};
use tracing::warn;

use super::config::Tls;

/// So that a renewal needs no restart.
const REREAD_AFTER: Duration = Duration::from_mins(1);

pub struct Certificate {
    files: Tls,
    acceptor: TlsAcceptor,
    read_at: Instant,
}

impl Certificate {
    pub fn read(files: &Tls) -> anyhow::Result<Self> {
        let (chain_name, key_name) = (files.certificate.display(), files.key.display());
        let chain = read_pem(&files.certificate)
            .map_err(pem::Error::Io)
            .and_then(|text| CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>());
        let chain = chain.with_context(|| format!("cannot read the console's certificate from {chain_name}"))?;
        let key = read_pem(&files.key).map_err(pem::Error::Io).and_then(|text| PrivateKeyDer::from_pem_slice(&text));
        let key = key.with_context(|| format!("cannot read the console's key from {key_name}"))?;
        let builder = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let config = builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key);
        let config = config.with_context(|| format!("cannot use {chain_name} with {key_name} for the console"))?;
        Ok(Self { files: files.clone(), acceptor: Arc::new(config).into(), read_at: Instant::now() })
    }

    pub fn acceptor(&mut self) -> TlsAcceptor {
        if self.read_at.elapsed() >= REREAD_AFTER {
            self.read_at = Instant::now();
            match Self::read(&self.files) {
                Ok(renewed) => *self = renewed,
                Err(error) => warn!("keeping the console's certificate: {error:#}"),
            }
        }
        self.acceptor.clone()
    }
}
