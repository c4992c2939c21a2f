//! Who gets in, and what is served.

use std::fs;
use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::{Method, StatusCode};
use ixward_lab::Browser;
use ixward_proto::agent::{GetOverviewResponse, GetStatusResponse, OpenSessionRequest, OpenSessionResponse};
use ixward_proto::splitbox::ApplyRequest;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio_rustls::{TlsConnector, rustls};
use tonic::{Code, Status};

use super::{INDEX, refused, sign_in, start};
use crate::harness::{Agent, FIRST_ASN, LISTENING, Lab, command};
use crate::router::Router;

const ANY_PORT: &str = "listen: '127.0.0.1:0'";

async fn status(browser: &Browser) -> Result<GetStatusResponse, Status> {
    browser.call("agent.v1.AgentService/GetStatus", ()).await
}

async fn open(browser: &Browser, secret: &str) -> Result<OpenSessionResponse, Status> {
    browser.call("agent.v1.ConsoleService/OpenSession", OpenSessionRequest { secret: secret.into() }).await
}

fn with(browser: &Browser, headers: &[(&'static str, &str)]) -> Browser {
    let mut browser = browser.clone();
    for (name, value) in headers {
        browser.headers.insert(*name, value.parse().expect("a header"));
    }
    browser
}

/// What `ixward console` prints, or its error.
async fn console(agent: &Agent, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new(ixward_lab::program("ixward").expect("the command line"));
    let output = command.arg("console").args(arguments).env("IXWARD_SOCKET", agent.file("api")).output().await;
    let output = output.expect("it runs");
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[tokio::test]
async fn a_link_signs_in_once_and_a_session_lasts_until_it_is_ended() {
    let lab = Lab::start().await;
    let agent = start(&lab, ANY_PORT, "", &[]);
    let (browser, other) = (sign_in(&agent).await, sign_in(&agent).await);
    assert_eq!(status(&browser).await.unwrap().member.unwrap().asn, FIRST_ASN);

    let _router = Router::established(agent.bgp(0).await, 0).await;
    agent.reaches("bgp_established", 1).await;
    let overview: GetOverviewResponse = browser.call("agent.v1.ConsoleService/GetOverview", ()).await.unwrap();
    assert!(overview.bgp_sessions[0].established && overview.filter_absent.contains("`filter`"), "{overview:?}");
    assert!(overview.splitbox_absent.contains("splitbox-socket"), "{overview:?}");

    let link = console(&agent, &["--page", "/ddos", "--port", "8000"]).await.unwrap();
    let secret = link.strip_prefix("http://127.0.0.1:8000/ddos#link=").unwrap();
    let (stranger, unused) = Browser::with_link(&agent.file("api")).await.unwrap();
    refused(status(&stranger).await, Code::Unauthenticated, "ixward console");
    refused(
        status(&with(&stranger, &[("authorization", &format!("Bearer {secret}"))])).await,
        Code::Unauthenticated,
        "",
    );
    refused(open(&stranger, "").await, Code::Unauthenticated, "link");
    refused(open(&stranger, &"a".repeat(2000)).await, Code::ResourceExhausted, "1 KiB");
    let token = open(&stranger, secret).await.unwrap().token;
    refused(open(&stranger, secret).await, Code::Unauthenticated, "has been used");

    browser.call::<()>("agent.v1.ConsoleService/CloseSession", ()).await.unwrap();
    refused(status(&browser).await, Code::Unauthenticated, "");
    status(&other).await.unwrap();
    assert_eq!(console(&agent, &["--sign-out"]).await.unwrap(), "Sessions ended: 2.");
    refused(status(&other).await, Code::Unauthenticated, "");
    refused(open(&stranger, &unused).await, Code::Unauthenticated, "");
    assert!([secret, &token].iter().all(|secret| agent.lines(secret).is_empty()));
}

#[tokio::test]
async fn only_its_own_pages_reach_only_the_listed_calls() {
    let lab = Lab::start().await;
    let agent = start(&lab, &format!("{ANY_PORT}, read-only: true"), "", &[]);
    let browser = sign_in(&agent).await;
    for headers in [
        &[("origin", "https://other.example")][..],
        &[("origin", "null")],
        &[("origin", "http://127.0.0.1:1")],
        &[("host", "rebound.example"), ("origin", "http://rebound.example")],
        &[("host", "localhost.rebound.example"), ("origin", "http://localhost.rebound.example")],
        &[("host", "0.0.0.0"), ("origin", "http://0.0.0.0")],
    ] {
        for method in [Method::GET, Method::POST, Method::OPTIONS] {
            let foreign = with(&browser, headers);
            let response = foreign.send(method, "/ixward.agent.v1.AgentService/GetStatus", vec![0; 5]).await.unwrap();
            assert_eq!(response.status(), StatusCode::FORBIDDEN, "{headers:?}");
            assert!(response.headers().keys().all(|name| !name.as_str().starts_with("access-control")));
        }
    }
    status(&with(&browser, &[("host", "localhost:8000"), ("origin", "http://localhost:8000")])).await.unwrap();

    for call in [
        "agent.v1.ConsoleAccessService/CreateLink",
        "agent.v1.SteeringService/Unsteer",
        "agent.v1.AuditService/ExportRoster",
        "surelink.v1.LinkService/RemoveLink",
        "agent.v1.AgentService/GetStatus/../../ixward.agent.v1.SteeringService/Unsteer",
    ] {
        refused(browser.call::<()>(call, ()).await, Code::PermissionDenied, "may not");
    }
    for call in ["agent.v1.ContractService/ApplyRules", "agent.v1.ImportPolicyService/SetImportPolicy"] {
        refused(browser.call::<()>(call, ()).await, Code::PermissionDenied, "read-only");
    }
    let huge = ApplyRequest { rules: "#".repeat(4 << 20) };
    refused(
        browser.call::<()>("agent.v1.RuleService/CheckSplitboxRules", huge).await,
        Code::ResourceExhausted,
        "limit",
    );

    // The console may close the connection before its answer is read.
    let padded = with(&browser, &[("x-padding", &"a".repeat(1 << 20))]).send(Method::GET, "/", Vec::new()).await;
    assert!(padded.ok().is_none_or(|response| response.status() == StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE));

    // Connections that say nothing displace each other, and lock nobody out.
    let mut idle = Vec::new();
    for _ in 0..140 {
        idle.push(TcpStream::connect(&browser.address).await.unwrap());
    }
    status(&browser).await.unwrap();
    assert_eq!(idle[0].read(&mut [0]).await.unwrap_or(0), 0);
}

#[tokio::test]
async fn pages_come_from_their_folder_alone() {
    let (lab, script) = (Lab::start().await, "console.log(1);\n".repeat(100));
    let agent = start(&lab, ANY_PORT, "", &[("pages/assets/main-abc.js", &script)]);
    let browser = sign_in(&agent).await;
    let get = async |browser: &Browser, path: &str| {
        let (head, body) = browser.send(Method::GET, path, Vec::new()).await.unwrap().into_parts();
        (head, body.collect().await.unwrap().to_bytes())
    };
    for path in ["/", "/routes?q=192.0.2.0/24", "/../key", "/%2e%2e/key", "/..%2fkey", "//etc/passwd"] {
        let (head, body) = get(&browser, path).await;
        assert_eq!(
            (&body[..], head.headers["cache-control"].as_bytes()),
            (INDEX.as_bytes(), &b"no-store"[..]),
            "{path}"
        );
        assert!(head.headers["content-security-policy"].to_str().unwrap().contains("frame-ancestors 'none'"));
    }
    for path in ["/assets/old.js", "/assets/", "/assets/../../key", "/assets/%2e%2e%2f%2e%2e%2fkey"] {
        assert_eq!(get(&browser, path).await.0.status, StatusCode::NOT_FOUND, "{path}");
    }
    assert_eq!(get(&browser, "/assets/main-abc.js").await.1, script);
    let (head, body) = get(&with(&browser, &[("accept-encoding", "gzip")]), "/assets/main-abc.js").await;
    assert!(head.headers["content-encoding"] == "gzip" && body.len() < script.len() / 4);
    assert!(head.headers["cache-control"].to_str().unwrap().contains("immutable"));
}

#[tokio::test]
async fn no_trouble_with_the_console_stops_an_agent() {
    let lab = Lab::start().await;
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let agent = start(&lab, &format!("listen: '{}'", taken.local_addr().unwrap()), "", &[]);
    agent.reaches("synchronised", 1).await;
    assert!(console(&agent, &[]).await.unwrap_err().contains("cannot listen"));
    drop(taken);
    status(&sign_in(&agent).await).await.unwrap();
    fs::remove_file(agent.file("pages/index.html")).unwrap();
    assert!(console(&agent, &[]).await.unwrap_err().contains("`console.files`"));
    drop(agent);

    let agent = start(&lab, "", "", &[]);
    agent.reaches("synchronised", 1).await;
    assert!(agent.lines("listening for the console").is_empty(), "by default no port is open before the first link");
    status(&sign_in(&agent).await).await.unwrap();
}

#[tokio::test]
async fn off_loopback_it_needs_tls() {
    let lab = Lab::start().await;
    for (keys, cause) in [
        ("listen: '192.0.2.1:9190'", "`console.tls`"),
        ("listen: '[::]:9190', tls: {certificate: c, key: k}", "`console.url`"),
        ("listen: '127.0.0.1:1', url: 'http://console.example'", "https://"),
        ("listen: '127.0.0.1:1', url: 'https://console.example/path'", "no path"),
        ("listen: '192.0.2.1:9190', tls: {certificate: c, key: k}", "cannot read the console's certificate"),
    ] {
        let config = lab.configure(0, &format!("{LISTENING}\nconsole: {{{keys}}}"));
        let output = command(&config).arg("--check").output().await.unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{keys}: {output:?}");
    }

    let own = rcgen::generate_simple_self_signed(["console.example".to_owned()]).unwrap();
    let certificate = pem::encode(&pem::Pem::new("CERTIFICATE", own.cert.der().to_vec()));
    let key = pem::encode(&pem::Pem::new("PRIVATE KEY", own.signing_key.serialize_der()));
    let keys = format!("{ANY_PORT}, url: 'https://Console.example:443/', tls: {{certificate: c, key: k}}");
    let agent = start(&lab, &keys, "", &[("c", &certificate), ("k", &key)]);
    let line = agent.logged("listening for the console").await;
    assert!(console(&agent, &[]).await.unwrap().starts_with("https://console.example/#link="));

    let mut roots = rustls::RootCertStore::empty();
    roots.add(own.cert.der().clone()).unwrap();
    let builder = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let client = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    let stream = TcpStream::connect(line["address"].as_str().unwrap()).await.unwrap();
    let connector = TlsConnector::from(Arc::new(client.with_no_client_auth()));
    let mut stream = connector.connect("console.example".try_into().unwrap(), stream).await.unwrap();
    stream.write_all(b"GET / HTTP/1.1\r\nHost: console.example\r\nConnection: close\r\n\r\n").await.unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).await.unwrap();
    assert!(response.ends_with(INDEX), "{response}");
}
