use ixward_service::Monitoring;
use prometheus_client::{metrics::counter::Counter, registry::Registry};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tonic::transport::Channel;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};

#[tokio::test]
async fn one_port_serves_metrics_health_and_reflection() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let (mut registry, batches) = (Registry::default(), Counter::<u64>::default());
    registry.register("batches", "Batches computed", batches.clone());
    let (set_ready, ready) = watch::channel(false);
    let monitoring = Monitoring::start(Some(listener)).await.unwrap();
    let channel = Channel::from_shared(format!("http://{address}")).unwrap().connect().await.unwrap();
    for (service, expected) in [("", ServingStatus::NotServing), ("liveness", ServingStatus::Serving)] {
        let answer = HealthClient::new(channel.clone()).check(HealthCheckRequest { service: service.into() }).await;
        assert_eq!(answer.unwrap().get_ref().status(), expected);
    }
    tokio::spawn(monitoring.serve(registry, ready));

    batches.inc_by(3);
    let (mut stream, mut page) = (TcpStream::connect(address).await.unwrap(), String::new());
    stream.write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").await.unwrap();
    stream.read_to_string(&mut page).await.unwrap();
    assert!(page.starts_with("HTTP/1.1 200") && page.ends_with("\nbatches_total 3\n# EOF\n"), "{page}");

    let mut health =
        HealthClient::new(channel.clone()).watch(HealthCheckRequest::default()).await.unwrap().into_inner();
    let mut next_status = async || health.message().await.unwrap().unwrap().status();
    assert_eq!(next_status().await, ServingStatus::NotServing);
    set_ready.send_replace(true);
    assert_eq!(next_status().await, ServingStatus::Serving);
    drop(set_ready);
    assert_eq!(next_status().await, ServingStatus::NotServing);

    let message_request = Some(MessageRequest::FileContainingSymbol("ixward.agent.v1.AgentService".into()));
    let requests = tokio_stream::once(ServerReflectionRequest { host: String::new(), message_request });
    let mut answers = ServerReflectionClient::new(channel).server_reflection_info(requests).await.unwrap().into_inner();
    let answer = answers.message().await.unwrap().unwrap().message_response;
    assert!(matches!(answer, Some(MessageResponse::FileDescriptorResponse(_))), "{answer:?}");
}
