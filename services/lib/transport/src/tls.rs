//! TLS 1.3 in which each side is known by its Ed25519 key alone.

use std::{fmt, io, sync::Arc, time::Duration};

use ixward_directory::{PublicKey, SecretKey};
use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, OtherError, ServerConfig,
    SignatureScheme,
    client::{
        Resumption,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{
        CryptoProvider, WebPkiSupportedAlgorithms,
        aws_lc_rs::{self, cipher_suite, kx_group},
    },
    pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, UnixTime},
    server::{
        NoServerSessionStorage, ParsedCertificate,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
    sign::{CertifiedKey, SingleCertAndKey},
    version::TLS13,
};

use crate::Error;

/// How long a connection may take from TCP to the end of the handshake.
pub(crate) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

const ALPN: &[u8] = b"h2";
/// The DER of an Ed25519 SubjectPublicKeyInfo, up to the key (RFC 8410 4).
const KEY_INFO_PREFIX: &[u8] = &[0x30, 0x2a, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x03, 0x21, 0x00];

/// A self-signed certificate for `key`.
pub(crate) fn identity(key: &SecretKey) -> Result<CertifiedKey, Error> {
    let pkcs8 = key.to_pkcs8();
    let der = PrivatePkcs8KeyDer::from(pkcs8.as_slice());
    let mut params = rcgen::CertificateParams::default();
    params.distinguished_name.push(rcgen::DnType::CommonName, key.public().to_string());
    let certificate = rcgen::KeyPair::try_from(&der).and_then(|pair| params.self_signed(&pair)).map_err(unusable)?;
    Ok(CertifiedKey::new(vec![certificate.into()], aws_lc_rs::sign::any_eddsa_type(&der).map_err(unusable)?))
}

/// For a client that accepts only the server with the key `server`.
pub(crate) fn client_config(identity: CertifiedKey, server: PublicKey) -> Result<Arc<ClientConfig>, Error> {
    client_config_with(KeyVerifier::new(move |key| *key == server), Some(identity))
}

/// For a client that accepts the servers that `verifier` does.
pub(crate) fn client_config_with(
    verifier: Arc<dyn ServerCertVerifier>,
    identity: Option<CertifiedKey>,
) -> Result<Arc<ClientConfig>, Error> {
    let builder = ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    let mut config = match identity {
        Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![ALPN.to_vec()];
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config))
}

/// For a server that accepts only the clients whose keys pass `admit`.
pub(crate) fn server_config(
    identity: CertifiedKey,
    admit: impl Fn(&PublicKey) -> bool + Send + Sync + 'static,
) -> Result<Arc<ServerConfig>, Error> {
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])
        .map_err(unusable)?
        .with_client_cert_verifier(KeyVerifier::new(admit))
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    config.alpn_protocols = vec![ALPN.to_vec()];
    // A resumed session skips the verifier, and would outlive its key's removal from the directory.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config))
}

pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(CryptoProvider {
        // The fastest suite comes first: the servers exchange gigabytes.
        cipher_suites: vec![cipher_suite::TLS13_AES_128_GCM_SHA256, cipher_suite::TLS13_CHACHA20_POLY1305_SHA256],
        // A recording of a member's two connections holds both shares, so it must stay unreadable for years.
        kx_groups: vec![kx_group::X25519MLKEM768, kx_group::X25519],
        ..aws_lc_rs::default_provider()
    })
}

fn unusable(reason: impl ToString) -> Error {
    Error::Identity(reason.to_string())
}

/// The key in a certificate. It is proven only once the handshake has ended.
pub(crate) fn key_of(certificate: &CertificateDer<'_>) -> Result<PublicKey, rustls::Error> {
    let key_info = ParsedCertificate::try_from(certificate)?.subject_public_key_info();
    let key = key_info.strip_prefix(KEY_INFO_PREFIX).and_then(|bytes| bytes.try_into().ok());
    key.ok_or(CertificateError::BadEncoding.into())
}

/// The TLS failure inside an I/O error.
pub(crate) fn failure(error: &io::Error) -> Option<&rustls::Error> {
    error.get_ref()?.downcast_ref()
}

/// The peer's key, if this side ended a handshake because of it. The peer gets the alert `certificate_unknown`.
pub(crate) fn unlisted_key(error: &io::Error) -> Option<PublicKey> {
    match failure(error)? {
        rustls::Error::InvalidCertificate(CertificateError::Other(OtherError(reason))) => {
            reason.downcast_ref().map(|&Unlisted(key)| key)
        }
        _ => None,
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the key {0} is not in the directory")]
struct Unlisted(PublicKey);

/// Accepts a peer that proves an admitted key. Names, dates and issuers mean nothing: the directory stands for them.
struct KeyVerifier {
    admit: Box<dyn Fn(&PublicKey) -> bool + Send + Sync>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl KeyVerifier {
    fn new(admit: impl Fn(&PublicKey) -> bool + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { admit: Box::new(admit), algorithms: provider().signature_verification_algorithms })
    }

    fn check(&self, certificate: &CertificateDer<'_>) -> Result<(), rustls::Error> {
        let key = key_of(certificate)?;
        if (self.admit)(&key) {
            Ok(())
        } else {
            Err(CertificateError::Other(OtherError(Arc::new(Unlisted(key)))).into())
        }
    }
}

impl fmt::Debug for KeyVerifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("KeyVerifier")
    }
}

/// The methods that rustls's two verifier traits have in common. They make the peer prove the certificate's key.
macro_rules! verify_handshake_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _message: &[u8],
            _certificate: &CertificateDer<'_>,
            _signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            Err(rustls::PeerIncompatible::Tls12NotOffered.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }
    };
}

impl ServerCertVerifier for KeyVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp_response: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.check(certificate).map(|()| ServerCertVerified::assertion())
    }

    verify_handshake_signatures!();
}

impl ClientCertVerifier for KeyVerifier {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _now: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        self.check(certificate).map(|()| ClientCertVerified::assertion())
    }

    verify_handshake_signatures!();
}

#[cfg(test)]
mod tests;
