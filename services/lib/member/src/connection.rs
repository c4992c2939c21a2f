//! Keeping a stream open to one server.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use ixward_directory::{Directory, PairId, SecretKey, Server, Side};
use ixward_proto::routes::{
    ExchangeRequest, ExchangeResponse, Hello, exchange_request::Kind, route_service_client::RouteServiceClient,
};
use ixward_routes::{
    PROTOCOL_VERSION,
    limits::{MAX_ROUTES, MAX_WITHDRAWN},
};
use ixward_transport::describe;
use tokio::sync::{mpsc, watch};
use tokio_stream::{StreamExt, wrappers::ReceiverStream};

/// Enough to retract a whole table twice over. Updates need less, since a window bounds them.
const QUEUED_REQUESTS: usize = 2 * MAX_ROUTES / MAX_WITHDRAWN;
const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(2);

pub(crate) enum Event {
    /// A new stream takes requests here. Dropping the sender closes it.
    Up(mpsc::Sender<ExchangeRequest>),
    Response(ExchangeResponse),
    Down(String),
}

/// What all of a member's connections have in common.
#[derive(Clone)]
pub(crate) struct Dialler {
    pub key: Arc<SecretKey>,
    pub instance: u32,
    pub directory: watch::Receiver<Arc<Directory>>,
    pub leaving: watch::Receiver<bool>,
}

/// The task that connects and reconnects until the member leaves, and the events that it yields.
pub(crate) fn maintain(
    Dialler { key, instance, mut directory, mut leaving }: Dialler,
    pair: PairId,
    side: Side,
) -> (mpsc::Receiver<Event>, impl Future<Output = ()>) {
    let (events, receiver) = mpsc::channel(2);
    let task = async move {
        let mut retry = FIRST_RETRY;
        while !*leaving.borrow_and_update() {
            let current = directory.borrow_and_update().clone();
            let server = |directory: &Directory| directory.pair(pair).map(|pair| pair.server(side).clone());
            let started = Instant::now();
            let reason = match server(&current) {
                _ if current.is_expired(SystemTime::now()) => {
                    format!("directory version {} has expired", current.version())
                }
                Some(listed) => tokio::select! {
                    Err(reason) = stream(&key, instance, &listed, &events) => reason,
                    Ok(_) = directory.wait_for(|new| server(new).as_ref() != Some(&listed)) => {
                        "the directory moved it".to_owned()
                    }
                },
                None => format!("directory version {} does not list it", current.version()),
            };
            if events.send(Event::Down(reason)).await.is_err() {
                return;
            }
            retry = if started.elapsed() > LONGEST_RETRY { FIRST_RETRY } else { (retry * 2).min(LONGEST_RETRY) };
            // Jitter keeps a whole exchange from returning at once.
            let pause = retry.mul_f64(rand::random_range(0.5..1.0));
            let _ = tokio::time::timeout(pause, leaving.wait_for(|leaving| *leaving)).await;
        }
    };
    (receiver, task)
}

async fn stream(
    key: &SecretKey,
    instance: u32,
    server: &Server,
    events: &mpsc::Sender<Event>,
) -> Result<Infallible, String> {
    let channel = ixward_transport::connect_narrow(key, server).await.map_err(|error| describe(&error))?;
    let hello = ExchangeRequest { kind: Some(Kind::Hello(Hello { protocol_version: PROTOCOL_VERSION, instance })) };
    let (requests, queued) = mpsc::channel(QUEUED_REQUESTS);
    let outgoing = tokio_stream::once(hello).chain(ReceiverStream::new(queued));
    let responses = RouteServiceClient::new(channel).exchange(outgoing).await;
    let mut responses = responses.map_err(|status| describe(&status))?.into_inner();
    let mut event = Event::Up(requests);
    loop {
        events.send(event).await.map_err(|error| error.to_string())?;
        let response = responses.message().await.map_err(|status| describe(&status))?;
        event = Event::Response(response.ok_or("the server closed the stream")?);
    }
}
