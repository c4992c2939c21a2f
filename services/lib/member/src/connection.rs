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
use ixward_transport::{Connection, ControlPath, describe};
use tokio::sync::{mpsc, watch};
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use tonic::Streaming;

/// Enough to retract a whole table twice over. Updates need less, since a window bounds them.
const QUEUED_REQUESTS: usize = 2 * MAX_ROUTES / MAX_WITHDRAWN;
const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
/// How often a connection that is in band tries the control address.
const RETURN_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) enum Event {
    /// A new stream takes requests here, in place of any earlier one. Dropping the sender closes it.
    Up {
        requests: mpsc::Sender<ExchangeRequest>,
        in_band: bool,
    },
    Response(ExchangeResponse),
    Down(String),
}

/// What all of a member's connections have in common.
#[derive(Clone)]
pub(crate) struct Dialler {
    pub key: Arc<SecretKey>,
    pub instance: u32,
    pub control_path: ControlPath,
    pub directory: watch::Receiver<Arc<Directory>>,
    pub leaving: watch::Receiver<bool>,
}

/// The task that connects and reconnects until the member leaves, and the events that it yields.
pub(crate) fn maintain(
    dialler: Dialler,
    pair: PairId,
    side: Side,
) -> (mpsc::Receiver<Event>, impl Future<Output = ()>) {
    let (events, receiver) = mpsc::channel(2);
    let task = async move {
        let Dialler { mut directory, mut leaving, .. } = dialler.clone();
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
                    Err(reason) = stream(&dialler, &listed, &events) => reason,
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

/// Carries one stream, and moves it back to the control address if it had to take the ordinary path.
async fn stream(dialler: &Dialler, server: &Server, events: &mpsc::Sender<Event>) -> Result<Infallible, String> {
    let connection =
        dialler.control_path.connect_narrow(&dialler.key, server).await.map_err(|error| describe(&error))?;
    let in_band = connection.in_band;
    let (mut up, mut responses) = greet(dialler.instance, connection).await?;
    if in_band {
        let connection = tokio::select! {
            Err(reason) = relay(up, &mut responses, events) => return Err(reason),
            connection = await_control_address(dialler, server) => connection,
        };
        // The old stream stays open until the new one has taken its place, so the server keeps the member's routes out.
        (up, responses) = greet(dialler.instance, connection).await?;
    }
    relay(up, &mut responses, events).await
}

async fn await_control_address(dialler: &Dialler, server: &Server) -> Connection {
    loop {
        tokio::time::sleep(RETURN_INTERVAL).await;
        if let Ok(connection) = dialler.control_path.without_fallback().connect_narrow(&dialler.key, server).await {
            return connection;
        }
    }
}

async fn greet(instance: u32, connection: Connection) -> Result<(Event, Streaming<ExchangeResponse>), String> {
    let hello = ExchangeRequest { kind: Some(Kind::Hello(Hello { protocol_version: PROTOCOL_VERSION, instance })) };
    let (requests, queued) = mpsc::channel(QUEUED_REQUESTS);
    let outgoing = tokio_stream::once(hello).chain(ReceiverStream::new(queued));
    let responses = RouteServiceClient::new(connection.channel).exchange(outgoing).await;
    let responses = responses.map_err(|status| describe(&status))?.into_inner();
    Ok((Event::Up { requests, in_band: connection.in_band }, responses))
}

/// Passes `event` on, and then each response.
async fn relay(
    mut event: Event,
    responses: &mut Streaming<ExchangeResponse>,
    events: &mpsc::Sender<Event>,
) -> Result<Infallible, String> {
    loop {
        events.send(event).await.map_err(|error| error.to_string())?;
        let response = responses.message().await.map_err(|status| describe(&status))?;
        event = Event::Response(response.ok_or("the server closed the stream")?);
    }
}
