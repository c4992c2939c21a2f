//! TLS for the few HTTPS services that ixward calls.

use std::{path::Path, sync::Arc};

use tokio_rustls::rustls::crypto::aws_lc_rs;
use ureq::tls::{Certificate, TlsConfig};

use crate::{Error, registry::ca_certificates};

/// An HTTP client's TLS settings, which trust the certificates in a PEM file, or else the system's.
pub fn https_settings(ca_file: Option<&Path>) -> Result<TlsConfig, Error> {
    let roots = ca_certificates(ca_file)?;
    Ok(TlsConfig::builder()
        .root_certs(roots.iter().map(|root| Certificate::from_der(root).to_owned()).into())
        .unversioned_rustls_crypto_provider(Arc::new(aws_lc_rs::default_provider()))
        .build())
}
