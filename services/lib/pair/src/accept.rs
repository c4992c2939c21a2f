//! Server A's end of the handshake.

use futures::{StreamExt, stream::BoxStream};
use ixward_directory::{PublicKey, Side};
use ixward_proto::mpc::{
    ExtendRequest, ExtendResponse, ExtendSelectionRequest, ExtendSelectionResponse, Frame, LinkRequest, LinkResponse,
    LinkSelectionRequest, LinkSelectionResponse,
    frame::Kind,
    pair_service_server::{PairService, PairServiceServer},
    selection_pair_service_server::{SelectionPairService, SelectionPairServiceServer},
};
use tokio::sync::{Mutex, mpsc};
use tonic::{Request, Response, Status, Streaming};

use crate::{
    PATIENCE, Pair, PairError, Settings,
    handshake::{Answering, Greeting},
    link::Link,
    wire::{Incoming, MAX_MESSAGE_BYTES, Outgoing, Wire},
    work::within,
};

/// The service that server A adds to its routes, and the links that it accepts. Only keys that pass `admit` are heard.
pub fn acceptor(
    admit: impl Fn(&PublicKey) -> bool + Send + Sync + 'static,
    settings: Settings,
) -> (PairServiceServer<Acceptor>, mpsc::Receiver<Pair>) {
    let (acceptor, accepted) = Acceptor::new(admit, settings);
    (PairServiceServer::new(acceptor).max_decoding_message_size(MAX_MESSAGE_BYTES), accepted)
}

/// As [`acceptor`], for the link that [`crate::dial_selection`] makes. One port can serve both.
pub fn selection_acceptor(
    admit: impl Fn(&PublicKey) -> bool + Send + Sync + 'static,
    settings: Settings,
) -> (SelectionPairServiceServer<Acceptor>, mpsc::Receiver<Pair>) {
    let (acceptor, accepted) = Acceptor::new(admit, settings);
    (SelectionPairServiceServer::new(acceptor).max_decoding_message_size(MAX_MESSAGE_BYTES), accepted)
}

type Call<Message> = Request<Streaming<Message>>;
type Responses<Message> = BoxStream<'static, Result<Message, Status>>;
type Reply<Message> = Result<Response<Responses<Message>>, Status>;

/// The service that [`acceptor`] makes.
pub struct Acceptor {
    admit: Box<dyn Fn(&PublicKey) -> bool + Send + Sync>,
    settings: Settings,
    /// There is one server B, so its newest attempt replaces any other.
    half_open: Mutex<Option<HalfOpen>>,
    pairs: mpsc::Sender<Pair>,
}

/// A link between its `Link` call and its `Extend` call.
struct HalfOpen {
    caller: PublicKey,
    control: Wire,
    answering: Answering,
    answer: Kind,
}

impl Acceptor {
    fn new(
        admit: impl Fn(&PublicKey) -> bool + Send + Sync + 'static,
        settings: Settings,
    ) -> (Self, mpsc::Receiver<Pair>) {
        let (pairs, accepted) = mpsc::channel(1);
        (Self { admit: Box::new(admit), settings, half_open: Mutex::new(None), pairs }, accepted)
    }

    fn admitted<T>(&self, request: &Request<T>) -> Result<PublicKey, Status> {
        let caller = ixward_transport::caller(request)?;
        let refusal = || Status::permission_denied(format!("server A does not list the key {caller} as server B's"));
        (self.admit)(&caller).then_some(caller).ok_or_else(refusal)
    }

    async fn begin<In: 'static, Out: Send + 'static>(
        &self,
        request: Call<In>,
        unwrap: fn(In) -> Option<Frame>,
        wrap: fn(Option<Frame>) -> Out,
    ) -> Reply<Out> {
        let caller = self.admitted(&request)?;
        let mut incoming = Incoming::new(request.into_inner(), unwrap);
        let (greeting, hello) = Greeting::new(Side::A);
        let peer_hello = within(PATIENCE, incoming.next()).await.map_err(refusal)?;
        let (answering, answer) = greeting.answer(peer_hello).await.map_err(refusal)?;
        let (outgoing, responses) = Outgoing::new(hello, wrap);
        let control = Wire { outgoing, incoming };
        *self.half_open.lock().await = Some(HalfOpen { caller, control, answering, answer });
        Ok(Response::new(responses.map(Ok).boxed()))
    }

    async fn complete<In: 'static, Out: Send + 'static>(
        &self,
        request: Call<In>,
        unwrap: fn(In) -> Option<Frame>,
        wrap: fn(Option<Frame>) -> Out,
    ) -> Reply<Out> {
        let caller = self.admitted(&request)?;
        let mut incoming = Incoming::new(request.into_inner(), unwrap);
        let peer_answer = within(PATIENCE, incoming.next()).await.map_err(refusal)?;
        let HalfOpen { control, answering, answer, .. } = (self.half_open.lock().await)
            .take_if(|link| link.caller == caller && link.answering.is_answered_by(&peer_answer))
            .ok_or_else(|| Status::failed_precondition("server A has no link that awaits this answer"))?;
        let epoch = answering.epoch;
        let extender = answering.finish(peer_answer).await.map_err(refusal)?;
        let (outgoing, responses) = Outgoing::new(answer, wrap);
        let place = self.pairs.reserve().await.map_err(|_| Status::unavailable("server A no longer accepts links"))?;
        let link = Link::start(control, Wire { outgoing, incoming }, extender, self.settings);
        place.send(Pair::new(epoch, link));
        Ok(Response::new(responses.map(Ok).boxed()))
    }
}

#[tonic::async_trait]
impl PairService for Acceptor {
    type LinkStream = Responses<LinkResponse>;
    type ExtendStream = Responses<ExtendResponse>;

    async fn link(&self, request: Call<LinkRequest>) -> Reply<LinkResponse> {
        self.begin(request, |request| request.frame, |frame| LinkResponse { frame }).await
    }

    async fn extend(&self, request: Call<ExtendRequest>) -> Reply<ExtendResponse> {
        self.complete(request, |request| request.frame, |frame| ExtendResponse { frame }).await
    }
}

#[tonic::async_trait]
impl SelectionPairService for Acceptor {
    type LinkSelectionStream = Responses<LinkSelectionResponse>;
    type ExtendSelectionStream = Responses<ExtendSelectionResponse>;

    async fn link_selection(&self, request: Call<LinkSelectionRequest>) -> Reply<LinkSelectionResponse> {
        self.begin(request, |request| request.frame, |frame| LinkSelectionResponse { frame }).await
    }

    async fn extend_selection(&self, request: Call<ExtendSelectionRequest>) -> Reply<ExtendSelectionResponse> {
        self.complete(request, |request| request.frame, |frame| ExtendSelectionResponse { frame }).await
    }
}

fn refusal(error: PairError) -> Status {
    Status::failed_precondition(format!("server A reports that {error}"))
}
