use std::{
    fs,
    io::{BufRead, BufReader, Write},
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
use serde_json::json;
use tokio_rustls::rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use super::{Site, column, port};

/// As much of an OIDC provider as it takes to verify its ID tokens.
struct Issuer {
    url: String,
    key: EcdsaKeyPair,
}

impl Issuer {
    /// It borrows the certificate of the registry in `folder`.
    fn start(folder: &Path) -> Self {
        let chain = vec![CertificateDer::from_pem_file(folder.join("tls.crt")).unwrap()];
        let tls = ServerConfig::builder().with_no_client_auth();
        let tls = Arc::new(
            tls.with_single_cert(chain, PrivateKeyDer::from_pem_file(folder.join("tls.key")).unwrap()).unwrap(),
        );
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        let (x, y) = key.public_key().as_ref()[1..].split_at(32);
        let keys = json!([{"kty": "EC", "crv": "P-256", "x": BASE64.encode(x), "y": BASE64.encode(y)}]);
        // One document serves for discovery and as the key set.
        let body =
            json!({"issuer": url, "jwks_uri": url, "id_token_signing_alg_values_supported": ["ES256"], "keys": keys});
        let page = format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.to_string().len());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream);
                BufReader::new(&mut stream).lines().map_while(Result::ok).find(String::is_empty);
                let _ = stream.write_all(page.as_bytes());
            }
        });
        Self { url, key }
    }

    fn id_token(&self, email: &str, expires: u64) -> String {
        let claims = json!({"iss": self.url, "aud": "ixward", "sub": email, "email": email, "email_verified": true, "exp": expires});
        let signed = [json!({"alg": "ES256"}), claims].map(|part| BASE64.encode(part.to_string())).join(".");
        format!("{signed}.{}", BASE64.encode(self.key.sign(&SystemRandom::new(), signed.as_bytes()).unwrap()))
    }
}

#[test]
fn a_key_does_what_its_role_allows() {
    let site = Site::new();
    site.runtime.block_on(site.registries.import(&[1, 2].map(port))).unwrap();
    let key = site.desk.run("key new noc.key").trim().to_owned();
    let noc = |line| site.at(A, &format!("{line} --key noc.key"));
    site.desk.fails(&site.at(A, "member list"), "say who you are");
    site.desk.fails("member list --key noc.key", "name the registry");
    site.desk.fails(&noc("member list"), "refused");

    site.ask(A, &format!("user add {key} --role member-admin --asn AS64502"));
    assert_eq!(site.ask(A, "user list"), json!([{"email": null, "key": key, "role": "member-admin", "asns": [64502]}]));
    assert!(site.desk.run(&noc("user whoami")).ends_with(": member-admin AS64502\n"));
    assert_eq!(column(&site.desk.json(&noc("member list")), "asn"), json!([64502]));
    site.desk.fails(&noc("member remove 64502"), "refused");
    site.ask(A, &format!("user remove {key}"));
    site.desk.fails(&noc("member list"), "refused");
}

#[test]
fn a_person_signs_in_with_an_id_token_from_a_file_or_a_variable() {
    let mut site = Site::new();
    let issuer = Issuer::start(&site.registries[A].folder);
    site.stop(A);
    site.registries[A].config["oidc"] = json!({"issuer": issuer.url, "audience": "ixward", "ca": "ca.crt"});
    site.start(A);
    site.ask(A, "user add NOC@example.net --role read-only");

    let token = issuer.id_token("noc@example.net", u32::MAX.into());
    let by_variable = site.desk.command(&site.at(A, "user whoami")).env("IXWARD_ID_TOKEN", &token).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&by_variable.stdout), "noc@example.net: read-only\n", "{by_variable:?}");
    let by_file = site.at(A, "member list --id-token-file id.token");
    fs::write(site.desk.path("id.token"), format!("{token}\n")).unwrap();
    assert_eq!(site.desk.json(&by_file), json!([]));
    fs::write(site.desk.path("id.token"), issuer.id_token("noc@example.net", 1)).unwrap();
    site.desk.fails(&by_file, "refused");
    fs::write(site.desk.path("id.token"), json!({"id_token": token}).to_string().replace(':', ": ")).unwrap();
    assert!(!site.desk.fails(&by_file, "must hold a token alone").contains(&token));
}
