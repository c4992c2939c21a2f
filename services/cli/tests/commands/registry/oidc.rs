use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpListener,
    path::Path,
    sync::Arc,
    thread,
};

use aws_lc_rs::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use ixward_directory::Side::A;
use serde_json::{Value, json};
use tokio_rustls::rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use super::Site;

/// As much of an OIDC provider as it takes to sign one person in by the device flow.
struct Issuer {
    url: String,
    key: EcdsaKeyPair,
}

impl Issuer {
    /// It borrows the certificate of the registry in `folder`.
    fn start(folder: &Path) -> Arc<Self> {
        let chain = vec![CertificateDer::from_pem_file(folder.join("tls.crt")).unwrap()];
        let tls = ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
        let tls_key = PrivateKeyDer::from_pem_file(folder.join("tls.key")).unwrap();
        let tls = Arc::new(tls.unwrap().with_no_client_auth().with_single_cert(chain, tls_key).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        let issuer = Arc::new(Self { url: format!("https://{}", listener.local_addr().unwrap()), key });
        let (serving, mut polls) = (issuer.clone(), 0);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let _ =
                    serving.serve(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream), &mut polls);
            }
        });
        issuer
    }

    fn serve(&self, mut stream: impl Read + Write, polls: &mut u32) -> io::Result<()> {
        let mut request = BufReader::new(&mut stream);
        let head: Vec<_> = request.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let form = io::read_to_string(request.take(length.unwrap_or(0)))?;
        let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
        *polls += u32::from(path == "/token");
        let body = self.answer(path, &form, *polls);
        let (status, body) = (if body["error"].is_null() { "200 OK" } else { "400 Bad Request" }, body.to_string());
        write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
    }

    fn answer(&self, path: &str, form: &str, polls: u32) -> Value {
        let (url, (x, y)) = (&self.url, self.key.public_key().as_ref()[1..].split_at(32));
        match path {
            "/.well-known/openid-configuration" => json!({
                "issuer": url,
                "jwks_uri": format!("{url}/keys"),
                "device_authorization_endpoint": format!("{url}/device"),
                "token_endpoint": format!("{url}/token"),
                "id_token_signing_alg_values_supported": ["ES256"],
            }),
            "/keys" => json!({"keys": [{"kty": "EC", "crv": "P-256", "x": BASE64.encode(x), "y": BASE64.encode(y)}]}),
            _ if !form.contains("client_id=127.0.0.1&") => {
                json!({"error": "invalid_client", "error_description": "who?"})
            }
            "/device" => {
                json!({"device_code": "d", "user_code": "WDJB", "verification_uri": url, "expires_in": 600, "interval": 1})
            }
            _ if polls == 1 => json!({"error": "authorization_pending"}),
            _ if form.ends_with("device_code&device_code=d") => json!({"id_token": self.id_token(u32::MAX)}),
            _ => json!({"error": "invalid_grant"}),
        }
    }

    fn id_token(&self, expires: u32) -> String {
        let email = "noc@example.net";
        let claims = json!({"iss": self.url, "aud": "127.0.0.1", "sub": "1", "email": email, "email_verified": true, "exp": expires});
        let signed = [json!({"alg": "ES256"}), claims].map(|part| BASE64.encode(part.to_string())).join(".");
        format!("{signed}.{}", BASE64.encode(self.key.sign(&SystemRandom::new(), signed.as_bytes()).unwrap()))
    }
}

#[test]
fn a_person_signs_in_and_shows_the_id_token_from_a_file_or_a_variable() {
    let mut site = Site::new();
    let issuer = Issuer::start(&site.registries[A].folder);
    site.stop(A);
    site.registries[A].config["oidc"] = json!({"issuer": issuer.url, "audience": "127.0.0.1", "ca": "ca.crt"});
    site.start(A);
    site.ask(A, "user add NOC@example.net --role read-only");

    let login = format!("login --issuer {}/ --issuer-ca exchange-registry/ca.crt --client-id 127.0.0.1", issuer.url);
    site.desk.fails(&login.replace("id 127.0.0.1", "id other"), "invalid_client: who?");
    site.desk.fails(&login.replace("exchange-", "partner-"), "certificate");
    site.desk.fails(&login.replace("https", "http"), "https");
    let token = site.desk.run(&login).trim().to_owned();
    let by_variable = site.desk.command(&site.at(A, "user whoami")).env("IXWARD_ID_TOKEN", &token).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&by_variable.stdout), "noc@example.net: read-only\n", "{by_variable:?}");
    let by_file = site.at(A, "member list --id-token-file id.token");
    fs::write(site.desk.path("id.token"), format!("{token}\n")).unwrap();
    assert_eq!(site.desk.json(&by_file), json!([]));
    let elsewhere = by_file.replace("127.0.0.1", "localhost");
    site.desk.fails(&elsewhere, "not for localhost, so it was not sent");
    site.desk.fails(&format!("{elsewhere} --audience 127.0.0.1"), "certificate");
    fs::write(site.desk.path("id.token"), issuer.id_token(1)).unwrap();
    site.desk.fails(&by_file, "refused");
    fs::write(site.desk.path("id.token"), json!({"id_token": token}).to_string().replace(':', ": ")).unwrap();
    assert!(!site.desk.fails(&by_file, "must hold a token alone").contains(&token));
}
