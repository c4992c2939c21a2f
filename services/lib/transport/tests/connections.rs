//! Real connections on loopback and on Unix sockets, to a health service that notes who calls it.

#![cfg(test)]

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    sync::{Arc, Mutex},
};

use ixward_directory::{PublicKey, SecretKey, Server};
use ixward_transport::{
    ControlPath, Error, MAX_CONNECTIONS_PER_KEY, bind_local, caller, connect, connect_local, describe, serve,
    serve_local,
};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};
use tonic::{
    Request, Status, Streaming,
    service::{Routes, interceptor::InterceptedService},
    transport::Channel,
};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse, health_client::HealthClient};

type Shared<T> = Arc<Mutex<Vec<T>>>;

fn routes(callers: Shared<Option<PublicKey>>) -> Routes {
    let (reporter, health) = tonic_health::server::health_reporter();
    Routes::new(InterceptedService::new(health, move |request: Request<()>| {
        let _keeps_watches_open = &reporter;
        callers.lock().unwrap().push(caller(&request).ok());
        Ok(request)
    }))
}

/// A call that lasts as long as its connection.
async fn call(channel: Channel) -> Result<Streaming<HealthCheckResponse>, Status> {
    let mut stream = HealthClient::new(channel).watch(HealthCheckRequest::default()).await?.into_inner();
    stream.message().await?;
    Ok(stream)
}

struct Running {
    record: Server,
    members: [SecretKey; 2],
    listed: Shared<PublicKey>,
    callers: Shared<Option<PublicKey>>,
    task: JoinHandle<Result<(), Error>>,
}

impl Running {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (key, members) = (SecretKey::generate(), [(); 2].map(|()| SecretKey::generate()));
        let record = Server { key: key.public(), endpoint: listener.local_addr().unwrap().to_string() };
        let listed: Shared<_> = Arc::new(Mutex::new(members.iter().map(SecretKey::public).collect()));
        let (admitted, callers) = (listed.clone(), Shared::default());
        let admit = move |key: &PublicKey| admitted.lock().unwrap().contains(key);
        let task = tokio::spawn(serve(listener, Arc::new(key), admit, routes(callers.clone())));
        Self { record, members, listed, callers, task }
    }

    async fn call_as(&self, member: usize) -> Streaming<HealthCheckResponse> {
        call(connect(&self.members[member], &self.record).await.unwrap()).await.unwrap()
    }
}

#[tokio::test]
async fn each_request_carries_the_key_that_its_connection_proved() {
    let server = Running::start().await;
    let _calls = [server.call_as(1).await, server.call_as(0).await];
    assert_eq!(*server.callers.lock().unwrap(), [1, 0].map(|member| Some(server.members[member].public())));
}

#[tokio::test]
async fn a_key_that_is_not_listed_or_no_longer_is_refused() {
    let server = Running::start().await;
    server.call_as(0).await;
    server.listed.lock().unwrap().clear();
    for key in [&SecretKey::generate(), &server.members[0]] {
        let message = describe(&connect(key, &server.record).await.unwrap_err());
        let expected =
            format!("cannot connect to {}: the server does not list the key {}:", server.record.endpoint, key.public());
        assert!(message.starts_with(&expected), "{message}");
    }
    assert_eq!(server.callers.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn a_server_with_another_key_is_refused() {
    let server = Running::start().await;
    let expected = Server { key: SecretKey::generate().public(), ..server.record.clone() };
    let message = describe(&connect(&server.members[0], &expected).await.unwrap_err());
    let cause = format!("the server has the key {}, but the directory lists {}", server.record.key, expected.key);
    assert!(message.contains(&cause), "{message}");
}

#[tokio::test]
async fn silent_and_garbled_clients_hold_up_nobody() {
    let server = Running::start().await;
    let mut strangers = Vec::new();
    for greeting in [&b""[..], b"\x16\x03\x01\x02", b"GET / HTTP/1.1\r\n\r\n"].repeat(20) {
        let mut stream = TcpStream::connect(&server.record.endpoint).await.unwrap();
        stream.write_all(greeting).await.unwrap();
        strangers.push(stream);
    }
    server.call_as(0).await;
    assert_eq!(*server.callers.lock().unwrap(), [Some(server.members[0].public())]);
}

#[tokio::test]
async fn a_key_with_too_many_connections_loses_only_its_oldest() {
    let server = Running::start().await;
    let (mut other, mut oldest) = (server.call_as(1).await, server.call_as(0).await);
    let mut newer = Vec::new();
    for _ in 0..MAX_CONNECTIONS_PER_KEY {
        newer.push(server.call_as(0).await);
    }
    oldest.message().await.unwrap_err();
    server.call_as(1).await;
    for open in newer.iter_mut().chain([&mut other]) {
        tokio::select! {
            biased;
            ended = open.message() => panic!("a connection within the limit ended: {ended:?}"),
            () = std::future::ready(()) => {}
        }
    }
}

#[tokio::test]
async fn dropping_the_server_closes_its_connections_and_its_port() {
    let mut server = Running::start().await;
    let mut open = server.call_as(0).await;
    server.task.abort();
    (&mut server.task).await.unwrap_err();
    let message = describe(&open.message().await.unwrap_err());
    assert!(message.starts_with("the connection failed: ") && !message.contains("http"), "{message}");
    connect(&server.members[0], &server.record).await.unwrap_err();
}

#[tokio::test]
async fn a_server_that_never_answers_times_out() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let server = Server { key: SecretKey::generate().public(), endpoint: listener.local_addr().unwrap().to_string() };
    let message = describe(&connect(&SecretKey::generate(), &server).await.unwrap_err());
    assert_eq!(message, format!("cannot connect to {}: no answer in 10s", server.endpoint));
}

#[test]
fn a_peers_status_stays_one_line() {
    assert_eq!(describe(&Status::invalid_argument("bad\nshare\u{1b}")), "bad share ");
}

#[tokio::test]
async fn a_local_socket_is_private_and_leaves_with_its_server() {
    let folder = tempfile::tempdir().unwrap();
    let (path, callers) = (folder.path().join("socket"), Shared::default());
    let task = tokio::spawn(serve_local(bind_local(&path).unwrap(), routes(callers.clone())));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(bind_local(&path).unwrap_err().to_string().ends_with("another process is listening there"));

    call(connect_local(&path).await.unwrap()).await.unwrap();
    assert_eq!(*callers.lock().unwrap(), [None]);

    task.abort();
    task.await.unwrap_err();
    assert!(!path.exists());
    assert!(connect_local(&path).await.unwrap_err().to_string().ends_with("no service is listening there"));
}

#[tokio::test]
async fn a_stale_socket_is_replaced_but_no_other_file() {
    let folder = tempfile::tempdir().unwrap();
    let (stale, file) = (folder.path().join("stale"), folder.path().join("file"));
    drop(std::os::unix::net::UnixListener::bind(&stale).unwrap());
    bind_local(&stale).unwrap();

    fs::write(&file, "kept").unwrap();
    assert!(bind_local(&file).unwrap_err().to_string().contains("not a socket"));
    assert_eq!(fs::read_to_string(&file).unwrap(), "kept");
}

#[tokio::test]
async fn the_control_address_is_tried_first_and_then_the_ordinary_path() {
    let server = Running::start().await;
    let key = &server.members[0];
    let path = |address: &str| ControlPath::from(address.parse().ok());
    // The last two cannot be dialled from: one is of the other family, and one is not this machine's.
    for (address, in_band) in [("", false), ("127.0.0.9", false), ("::1", true), ("192.0.2.9", true)] {
        let connection = path(address).connect_narrow(key, &server.record).await.unwrap();
        assert_eq!(connection.in_band, in_band, "{address}");
        call(connection.channel).await.unwrap();
        assert_eq!(path(address).without_fallback().connect(key, &server.record).await.is_err(), in_band);
    }
}

#[tokio::test]
async fn a_port_where_nothing_listens_is_told_from_other_failures() {
    let (server, closed) = (Running::start().await, tokio::net::TcpSocket::new_v4().unwrap());
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let nobody = Server { endpoint: closed.local_addr().unwrap().to_string(), ..server.record.clone() };
    assert!(connect(&server.members[0], &nobody).await.unwrap_err().is_refused());
    assert!(!connect(&SecretKey::generate(), &server.record).await.unwrap_err().is_refused());
}
