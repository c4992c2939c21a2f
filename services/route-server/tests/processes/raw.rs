//! A member's stream driven by hand, for what an agent would never send.

use ixward_directory::{SecretKey, Side};
use ixward_lab::Exchange;
use ixward_proto::routes::{
    Announcement, Begin, Dispatch, ExchangeRequest, ExchangeResponse, Hello, Update, exchange_request::Kind,
    exchange_response, route_service_client::RouteServiceClient,
};
use ixward_routes::PROTOCOL_VERSION;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use crate::lab::soon;

pub struct Raw {
    requests: mpsc::Sender<ExchangeRequest>,
    responses: Streaming<ExchangeResponse>,
}

impl Raw {
    pub async fn open(exchange: &Exchange, key: &SecretKey, side: Side, protocol_version: u32) -> Result<Self, String> {
        let channel = ixward_transport::connect(key, exchange.directory().pairs()[0].server(side)).await;
        let mut client = RouteServiceClient::new(channel.map_err(|error| ixward_transport::describe(&error))?);
        let (requests, queued) = mpsc::channel(16);
        requests
            .send(ExchangeRequest { kind: Some(Kind::Hello(Hello { protocol_version, instance: 0 })) })
            .await
            .unwrap();
        let responses = soon(client.exchange(ReceiverStream::new(queued))).await;
        Ok(Self { requests, responses: responses.map_err(|status| ixward_transport::describe(&status))?.into_inner() })
    }

    /// A session with server A and server B.
    pub async fn session(exchange: &Exchange, member: usize) -> [Self; 2] {
        let begin = async |side| {
            let mut raw = Self::open(exchange, &exchange.member_key(member), side, PROTOCOL_VERSION).await.unwrap();
            let Ok(exchange_response::Kind::PairStatus(status)) = raw.next().await else { panic!("no status came") };
            raw.send(Kind::Begin(Begin { session: 1, epoch: status.epoch, ..Begin::default() })).await;
            raw
        };
        let mut streams = [begin(Side::A).await, begin(Side::B).await];
        for stream in &mut streams {
            stream.dispatch(|_| true).await;
        }
        streams
    }

    pub async fn send(&self, kind: Kind) {
        self.requests.send(ExchangeRequest { kind: Some(kind) }).await.unwrap();
    }

    /// Sends the first update of a session.
    pub async fn announce(&self, exchange: &Exchange, announcement: Announcement) {
        let (directory_version, width) = (exchange.directory().version(), exchange.directory().width());
        let announced = vec![announcement];
        self.send(Kind::Update(Update { sequence: 1, directory_version, width, announced, ..Update::default() })).await;
    }

    async fn next(&mut self) -> Result<exchange_response::Kind, Status> {
        Ok(soon(self.responses.message()).await?.expect("the stream ended with no reason").kind.unwrap())
    }

    pub async fn dispatch(&mut self, wanted: impl Fn(&Dispatch) -> bool) -> Dispatch {
        loop {
            match self.next().await.unwrap() {
                exchange_response::Kind::Dispatch(dispatch) if wanted(&dispatch) => return dispatch,
                _ => {}
            }
        }
    }

    /// Reads on until the server closes the stream.
    pub async fn closing(&mut self) -> Status {
        loop {
            if let Err(status) = self.next().await {
                return status;
            }
        }
    }
}
