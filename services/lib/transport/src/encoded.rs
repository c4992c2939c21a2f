//! Response streams that their service encodes itself.
//!
//! tonic copies each message into a buffer of its stream. A route server sends the same megabytes to every member, so
//! those buffers would be most of its memory and much of its time.

use std::sync::{Arc, Mutex};

use http_body_util::StreamBody;
use hyper::{
    HeaderMap,
    body::{Bytes, Frame},
};
use tokio_stream::{Empty, Stream, StreamExt};
use tonic::{Response, Status, body::Body};

/// What tonic is given in place of such a stream.
pub type Encoded<Message> = Empty<Result<Message, Status>>;

/// Travels through tonic among a response's extensions, which must be `Clone` and `Sync`.
#[derive(Clone)]
struct Replacement(Arc<Mutex<Option<Body>>>);

/// What goes before an uncompressed message of this length (gRPC over HTTP/2, "Length-Prefixed-Message").
pub fn message_prefix(length: u32) -> [u8; 5] {
    let [a, b, c, d] = length.to_be_bytes();
    [0, a, b, c, d]
}

/// A response whose body is `pieces`, which are not copied. Joined, they must be messages, each after its
/// [`message_prefix`]. The last item is the status with which the call ends.
pub fn respond_encoded<Message>(
    pieces: impl Stream<Item = Result<Bytes, Status>> + Send + 'static,
) -> Response<Encoded<Message>> {
    let frame = |piece: Result<Bytes, Status>| {
        let status = match piece {
            Ok(bytes) => return Ok(Frame::data(bytes)),
            Err(status) => status,
        };
        let mut trailers = HeaderMap::new();
        status.add_header(&mut trailers).map(|()| Frame::trailers(trailers))
    };
    let body = Body::new(StreamBody::new(pieces.map(frame)));
    let mut response = Response::new(tokio_stream::empty());
    response.extensions_mut().insert(Replacement(Arc::new(Mutex::new(Some(body)))));
    response
}

/// Gives a response from [`respond_encoded`] its real body.
pub(crate) fn install(mut response: hyper::Response<Body>) -> hyper::Response<Body> {
    let replacement = response.extensions_mut().remove::<Replacement>();
    let replacement = replacement.and_then(|Replacement(body)| body.lock().ok()?.take());
    response.map(|body| replacement.unwrap_or(body))
}
