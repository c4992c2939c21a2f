//! Counting a message's fields before it is decoded.

use std::task::{Context, Poll};

use bytes::Bytes;
use futures::{TryStreamExt, stream};
use http_body_util::{BodyDataStream, BodyExt, StreamBody};
use hyper::{Request, body::Frame};
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use tonic::{Status, body::Body, codegen::Service, server::NamedService};

/// A flag and a length (gRPC over HTTP/2, "Length-Prefixed-Message").
const PREFIX_BYTES: usize = 5;

/// The limits on each message to a service.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Its size. The service's own limit must be no lower.
    pub bytes: usize,
    /// Its fields, of which each item of a list that is not packed is one.
    pub fields: usize,
    /// The number of a field that holds a message whose own fields count too.
    pub within: Option<u32>,
}

/// A service that is given only messages of a [`Shape`].
#[derive(Clone)]
pub struct Shaped<S>(pub S, pub Shape);

impl<S: NamedService> NamedService for Shaped<S> {
    const NAME: &'static str = S::NAME;
}

impl<S: Service<Request<Body>>> Service<Request<Body>> for Shaped<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = S::Future;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> S::Future {
        let shape = self.1;
        self.0.call(request.map(|body| shape.sift(body)))
    }
}

impl Shape {
    fn sift(self, body: Body) -> Body {
        let start = (body.into_data_stream(), Bytes::new());
        let messages = stream::try_unfold(start, move |(mut pieces, mut pending)| async move {
            let message = self.take(&mut pieces, &mut pending).await?;
            Ok::<_, Status>(message.map(|message| (Frame::data(message), (pieces, pending))))
        });
        Body::new(StreamBody::new(messages))
    }

    /// Takes the next message, with its prefix. It is copied only if it spans pieces.
    async fn take(self, pieces: &mut BodyDataStream<Body>, pending: &mut Bytes) -> Result<Option<Bytes>, Status> {
        while pending.is_empty() {
            let Some(piece) = pieces.try_next().await? else { return Ok(None) };
            *pending = piece;
        }
        let message = if pending.len() < self.extent(pending)? {
            self.join(pieces, pending).await?
        } else {
            pending.split_to(self.extent(pending)?)
        };
        if count_fields(&message[PREFIX_BYTES..], self.within, self.fields) > self.fields {
            return Err(Status::resource_exhausted(format!("a message may have {} fields", self.fields)));
        }
        Ok(Some(message))
    }

    /// Gathers the message that begins in `pending`, and leaves there what follows it.
    async fn join(self, pieces: &mut BodyDataStream<Body>, pending: &mut Bytes) -> Result<Bytes, Status> {
        let cut_short = || Status::invalid_argument("the call ends in the middle of a message");
        let mut message = Vec::new();
        while let missing @ 1.. = self.extent(&message)? - message.len() {
            if pending.is_empty() {
                *pending = pieces.try_next().await?.ok_or_else(cut_short)?;
            }
            message.reserve_exact(missing);
            message.extend_from_slice(&pending.split_to(missing.min(pending.len())));
        }
        Ok(message.into())
    }

    /// How many bytes the first message takes with its prefix, as far as `start` tells.
    fn extent(self, start: &[u8]) -> Result<usize, Status> {
        let Some(&[_, length @ ..]) = start.first_chunk::<PREFIX_BYTES>() else { return Ok(PREFIX_BYTES) };
        let length = u32::from_be_bytes(length) as usize;
        if length > self.bytes {
            return Err(Status::out_of_range(format!("a message has {length} bytes, and the limit is {}", self.bytes)));
        }
        Ok(PREFIX_BYTES + length)
    }
}

/// It stops soon after `most`, and at malformed data, where decoding stops too.
fn count_fields(mut message: &[u8], within: Option<u32>, most: usize) -> usize {
    let mut count = 0;
    while count <= most
        && !message.is_empty()
        && let Ok((number, kind)) = decode_key(&mut message)
    {
        let mut value = message;
        if skip_field(kind, number, &mut message, DecodeContext::default()).is_err() {
            break;
        }
        count += 1;
        if within == Some(number) && kind == WireType::LengthDelimited {
            let length = decode_varint(&mut value).unwrap_or_default();
            count += count_fields(&value[..length as usize], None, most);
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use ixward_transport::message_prefix;
    use tonic::Code;

    use super::*;

    const SHAPE: Shape = Shape { bytes: 100, fields: 4, within: Some(3) };

    fn field(number: u8, content: &[u8]) -> Vec<u8> {
        [&[(number << 3) | 2, content.len() as u8], content].concat()
    }

    fn framed(message: &[u8]) -> Vec<u8> {
        [&message_prefix(message.len() as u32), message].concat()
    }

    fn sifted(sent: &[u8], piece_bytes: usize) -> Result<Vec<Bytes>, Code> {
        sifted_pieces(sent.chunks(piece_bytes).map(Bytes::copy_from_slice).collect())
    }

    fn sifted_pieces(pieces: Vec<Bytes>) -> Result<Vec<Bytes>, Code> {
        let pieces = pieces.into_iter().map(|piece| Ok::<_, Status>(Frame::data(piece)));
        let body = SHAPE.sift(Body::new(StreamBody::new(stream::iter(pieces))));
        body.into_data_stream().try_collect().now_or_never().unwrap().map_err(|status: Status| status.code())
    }

    #[test]
    fn messages_within_the_limits_pass_however_they_are_cut() {
        let list = |items| field(1, &[]).repeat(items);
        let messages = [list(4), Vec::new(), field(3, &list(3)), field(2, &list(49)), vec![0xff; 9]];
        let messages = messages.map(|message| framed(&message));
        let sent = messages.concat();
        for piece_bytes in 1..=sent.len() {
            assert_eq!(sifted(&sent, piece_bytes).unwrap(), messages);
        }
    }

    #[test]
    fn only_a_message_that_spans_pieces_is_copied() {
        let message = framed(&field(1, b"ab"));
        let (sent, size) = (Bytes::from(message.repeat(3)), message.len());
        let cut = size + 2;
        let got = sifted_pieces(vec![Bytes::new(), sent.slice(..cut), Bytes::new(), sent.slice(cut..)]).unwrap();
        assert_eq!(got, vec![message; 3]);
        assert_eq!([0, 1, 2].map(|index| got[index].as_ptr() == sent[index * size..].as_ptr()), [true, false, true]);
    }

    #[test]
    fn messages_past_them_are_refused() {
        let list = |items| field(1, &[]).repeat(items);
        let after_a_group = [&[(9 << 3) | 3, (9 << 3) | 4][..], &list(4)].concat();
        for message in [list(5), field(3, &list(4)), field(3, &list(2)).repeat(2), after_a_group] {
            assert_eq!(sifted(&framed(&message), 3), Err(Code::ResourceExhausted));
        }
        assert_eq!(sifted(&message_prefix(101), 3), Err(Code::OutOfRange));
        assert_eq!(sifted(&message_prefix(100), 3), Err(Code::InvalidArgument));
        assert_eq!(sifted(&[0; 4], 3), Err(Code::InvalidArgument));
    }
}
