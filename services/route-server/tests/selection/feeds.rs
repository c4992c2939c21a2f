//! How load reaches server A.

use std::{
    fs,
    net::SocketAddr,
    path::Path,
    process::Stdio,
    sync::{Arc, Mutex},
};

use ixward_directory::{SecretKey, Side};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpSocket},
    process::{Child, Command},
};
use tonic::Code;

use crate::lab::{FAST, Lab, best, port, report, until};

fn with_load(load: &str) -> String {
    format!("{FAST}  load: {load}\n")
}

#[tokio::test]
async fn only_a_listed_feed_reports_over_the_network_and_only_to_server_a() {
    let feed = SecretKey::generate();
    let lab = Lab::start([&with_load(&format!("{{feed-keys: [\"{}\"]}}", feed.public())), FAST]).await;
    let as_feed = lab.connect(&feed, 0, Side::A).await.unwrap();
    let ignored = report(as_feed, &[(1, 0.5), (2, 85.0), (9, 0.5)]).await.unwrap().ignored;
    assert_eq!(ignored.iter().map(|entry| entry.index).collect::<Vec<_>>(), [1, 2]);

    for key in [lab.exchange.member_key(2), lab.exchange.server_key(Side::B)] {
        let channel = lab.connect(&key, 0, Side::A).await.unwrap();
        // It is too large as well, which a server that read it would say.
        assert_eq!(report(channel, &vec![(2, 0.5); 100_000]).await.unwrap_err().code(), Code::PermissionDenied);
    }
    assert!(lab.connect(&SecretKey::generate(), 0, Side::A).await.is_err());
    assert!(lab.connect(&feed, 0, Side::B).await.is_err());
    assert_eq!(report(lab.socket(Side::B).await, &[(2, 0.0)]).await.unwrap_err().code(), Code::FailedPrecondition);
    assert_eq!(lab.metric(Side::A, "measured_ports"), Some(1.0));
}

#[tokio::test]
async fn the_command_line_reports_on_the_operator_s_socket() {
    let lab = Lab::start([FAST; 2]).await;
    let mut command = Command::new(ixward_lab::program("ixward").unwrap());
    command.args(["server", "load", "--socket"]).arg(lab.exchange.server_socket(Side::A));
    command.args([(1, "95%"), (2, "0.1")].map(|(index, load)| format!("{}={load}", port(index).addresses[0])));
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(lab.metric(Side::A, "measured_ports"), Some(2.0));
}

/// Gives every request the same body, and keeps the last request's head.
async fn serve(body: String) -> (SocketAddr, Arc<Mutex<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, last) = (listener.local_addr().unwrap(), Arc::new(Mutex::default()));
    let kept = last.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (mut stream, mut head) = (BufReader::new(stream), String::new());
            while stream.read_line(&mut head).await.is_ok_and(|read| read > 2) {}
            *kept.lock().unwrap() = head;
            let fields = format!("content-type: text/plain\r\ncontent-length: {}\r\nconnection: close", body.len());
            let _ = stream.write_all(format!("HTTP/1.1 200 OK\r\n{fields}\r\n\r\n{body}").as_bytes()).await;
        }
    });
    (address, last)
}

/// A real Prometheus that scrapes `exporter`, and speaks TLS with `folder/cert.pem`. The socket keeps its port from others.
fn prometheus(folder: &Path, exporter: SocketAddr) -> (Child, TcpSocket) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let job = format!("{{job_name: ports, scrape_interval: 1s, static_configs: [{{targets: ['{exporter}']}}]}}");
    fs::write(folder.join("prometheus.yml"), format!("scrape_configs: [{job}]")).unwrap();
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let write =
        |file, label, der: &[u8]| fs::write(folder.join(file), pem::encode(&pem::Pem::new(label, der))).unwrap();
    write("cert.pem", "CERTIFICATE", own.cert.der());
    write("key.pem", "PRIVATE KEY", own.signing_key.serialized_der());
    fs::write(folder.join("web.yml"), "tls_server_config: {cert_file: cert.pem, key_file: key.pem}").unwrap();
    let mut command = Command::new("prometheus");
    command.arg("--web.config.file=web.yml");
    command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]).current_dir(folder);
    command.arg(format!("--web.listen-address={}", socket.local_addr().unwrap()));
    (command.stderr(Stdio::null()).kill_on_drop(true).spawn().expect("`.ci/install feeds` installs Prometheus"), socket)
}

#[tokio::test]
async fn load_from_a_real_prometheus_moves_the_route_and_lapses_when_it_stops() {
    let series = [(1, 97125), (2, 13375), (9, 5)].map(|(index, bits)| {
        let label = format!("{{peer=\"{}\"}}", port(index).addresses[0]);
        format!("port_out_bits{label} {bits}\nport_speed{label} 100000\n")
    });
    let folder = TempDir::new().unwrap();
    let (mut prometheus, socket) = prometheus(folder.path(), serve(series.concat()).await.0);
    let config = |query: &str| {
        let (url, ca) = (socket.local_addr().unwrap(), folder.path().join("cert.pem"));
        let source =
            format!("{{url: 'https://{url}/', ca-file: {ca:?}, query: '{query}', label: peer, interval: 200ms}}");
        with_load(&format!("{{max-age: 3s, prometheus: {source}}}"))
    };
    let lab = Lab::start([&config("(port_out_bits{job=\"ports\"} + 0) / port_speed"), FAST]).await;
    until(|| best(&lab.members[0]) == Some(2) && lab.metric(Side::A, "measured_ports") == Some(2.0)).await;
    assert!(lab.log(Side::A).contains("the directory lists no member at this address"));

    for (query, cause) in [
        ("rate(port_out_bits", "parse error"),
        ("0.97125", "is not an instant vector"),
        ("port_out_bits[1m]", "is not an instant vector"),
        ("port_out_bit", "the query gives no series"),
        ("port_out_bits > 100", "not a number from 0 to 2"),
        ("sum(port_out_bits) / sum(port_speed)", "not named by an IP address"),
    ] {
        let mistaken = Lab::start([&config(query), FAST]).await;
        until(|| mistaken.log(Side::A).contains(cause)).await;
        assert_eq!(mistaken.metric(Side::A, "measured_ports"), Some(0.0));
        assert!(mistaken.metric(Side::A, "prometheus_failures_total") > Some(0.0));
        assert!(!mistaken.log(Side::A).contains("\"97125") && !mistaken.log(Side::A).contains("0.97125"));
    }

    prometheus.kill().await.unwrap();
    until(|| lab.metric(Side::A, "measured_ports") == Some(0.0) && lab.log(Side::A).contains("no answer came")).await;
    assert!(!lab.log(Side::A).contains("0.97125"));
}

#[tokio::test]
async fn the_token_is_sent_and_can_be_rotated() {
    let ((address, head), folder) = (serve("not JSON".to_owned()).await, TempDir::new().unwrap());
    let token = folder.path().join("token");
    fs::write(&token, "\u{feff}first-secret\r\n").unwrap();
    let source = format!("{{url: 'http://{address}/sub', query: up, interval: 100ms, token-file: {token:?}}}");
    let lab = Lab::start([&with_load(&format!("{{prometheus: {source}}}")), FAST]).await;
    until(|| head.lock().unwrap().contains("authorization: Bearer first-secret\r\n")).await;
    assert!(head.lock().unwrap().starts_with("GET /sub/api/v1/query?query=up "));
    fs::write(&token, "second-secret").unwrap();
    until(|| head.lock().unwrap().contains("Bearer second-secret\r\n")).await;
    assert!(!lab.log(Side::A).contains("-secret"));
}
