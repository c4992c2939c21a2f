use tokio_rustls::{TlsAcceptor, TlsConnector, client::TlsStream};

use super::*;

/// Shows the certificate of `shown`, and signs with `held`.
fn posing(shown: &SecretKey, held: &SecretKey) -> CertifiedKey {
    CertifiedKey::new(identity(shown).unwrap().cert, identity(held).unwrap().key)
}

/// How the handshake ends for the client and for the server.
async fn handshake(
    client: Arc<ClientConfig>,
    server: Arc<ServerConfig>,
) -> (io::Result<TlsStream<tokio::io::DuplexStream>>, io::Result<()>) {
    let (near, far) = tokio::io::duplex(1 << 16);
    let connecting = TlsConnector::from(client).connect("rs.example.net".try_into().unwrap(), near);
    let (client, server) = tokio::join!(connecting, TlsAcceptor::from(server).accept(far));
    (client, server.map(drop))
}

fn is_bad_signature(error: &io::Error) -> bool {
    failure(error) == Some(&CertificateError::BadSignature.into())
}

#[tokio::test]
async fn a_certificate_counts_only_with_its_secret_key() {
    let [member, server, stranger] = [(); 3].map(|()| SecretKey::generate());
    let listed = member.public();
    let client_holding = |key| client_config(posing(&member, key), server.public()).unwrap();
    let server_holding = |key| server_config(posing(&server, key), move |key| *key == listed).unwrap();

    let (stream, accepted) = handshake(client_holding(&member), server_holding(&server)).await;
    accepted.unwrap();
    let session = stream.unwrap().into_inner().1;
    assert_eq!(session.negotiated_cipher_suite(), Some(cipher_suite::TLS13_AES_128_GCM_SHA256));
    assert_eq!(session.negotiated_key_exchange_group().unwrap().name(), rustls::NamedGroup::X25519MLKEM768);
    assert_eq!(session.alpn_protocol(), Some(ALPN));

    assert!(is_bad_signature(&handshake(client_holding(&stranger), server_holding(&server)).await.1.unwrap_err()));
    assert!(is_bad_signature(&handshake(client_holding(&member), server_holding(&stranger)).await.0.unwrap_err()));
}

#[tokio::test]
async fn a_client_without_a_certificate_or_tls_1_3_is_refused() {
    let server = server_config(identity(&SecretKey::generate()).unwrap(), |_| true).unwrap();
    let refusal = async |version| {
        let client = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_protocol_versions(&[version])
            .unwrap()
            .dangerous()
            .with_custom_certificate_verifier(KeyVerifier::new(|_| true))
            .with_no_client_auth();
        failure(&handshake(Arc::new(client), server.clone()).await.1.unwrap_err()).cloned()
    };
    assert_eq!(refusal(&TLS13).await, Some(rustls::Error::NoCertificatesPresented));
    assert!(matches!(refusal(&rustls::version::TLS12).await, Some(rustls::Error::PeerIncompatible(_))));
}
