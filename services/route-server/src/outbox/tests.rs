use futures::{FutureExt, StreamExt};
use ixward_proto::routes::Withdrawal;
use prost::bytes::Buf;

use super::*;

fn withdrawal(bytes: usize) -> ExchangeResponse {
    ExchangeResponse { kind: Some(Kind::Withdrawal(Withdrawal { handles: vec![7; bytes].into() })) }
}

fn dispatch(session: u64, batch: &Bytes) -> ExchangeResponse {
    let (content, keys) = (Some(Content::Batch(batch.clone())), vec![session as u8; 48].into());
    ExchangeResponse { kind: Some(Kind::Dispatch(Dispatch { session, content, keys, ..Dispatch::default() })) }
}

/// The pieces that are ready, up to any status.
fn drain(responses: &mut Responses) -> Vec<Bytes> {
    std::iter::from_fn(|| responses.next().now_or_never()??.ok()).collect()
}

fn decode(pieces: &[Bytes]) -> Vec<ExchangeResponse> {
    let (mut bytes, mut messages) = (Bytes::from(pieces.concat()), Vec::new());
    while bytes.try_get_u8() == Ok(0) {
        let length = bytes.get_u32() as usize;
        messages.push(ExchangeResponse::decode(bytes.split_to(length)).unwrap());
    }
    messages
}

#[test]
fn messages_of_every_size_arrive_as_they_were_pushed() {
    let ((outbox, mut responses), encoder) = (channel(Arc::default()), &mut Encoder::default());
    let of_size = |size: usize| {
        let aspas = ExchangeResponse { kind: Some(Kind::Aspas(vec![3; size].into())) };
        [dispatch(1, &vec![1; size].into()), dispatch(2, &vec![2; size].into()), withdrawal(size), aspas]
    };
    let messages = [0, 160, PIECE_BYTES - 1, PIECE_BYTES, 1 << 20, 16].map(of_size).concat();
    messages.iter().for_each(|message| _ = outbox.push(message.clone(), encoder));
    assert!(decode(&drain(&mut responses)) == messages);
    assert_eq!(outbox.0.lock().bytes, 0);
}

#[test]
fn members_share_one_copy_of_a_batch() {
    let (batch, mut encoder) = (vec![1; PIECE_BYTES].into(), Encoder::default());
    let [first, second] = [1, 2].map(|session| {
        let (outbox, mut responses) = channel(Arc::default());
        _ = outbox.push(dispatch(session, &batch), &mut encoder);
        drain(&mut responses)
    });
    assert_eq!(first[1].as_ptr(), second[1].as_ptr());
    assert_eq!(decode(&second), [dispatch(2, &batch)]);
}

#[test]
fn reading_makes_room_and_says_so() {
    let room = Arc::new(Notify::new());
    let (outbox, mut responses) = channel(room.clone());
    assert!(outbox.push(withdrawal(1 << 20), &mut Encoder::default()) > 1 << 20 && !outbox.has_room());
    assert!(room.notified().now_or_never().is_none());
    drain(&mut responses);
    assert!(outbox.has_room() && room.notified().now_or_never().is_some());
}

#[tokio::test]
async fn closing_ends_the_message_under_way_and_drops_the_rest_for_the_reason() {
    let ((outbox, mut responses), encoder) = (channel(Arc::default()), &mut Encoder::default());
    let message = withdrawal(1 << 20);
    assert_eq!((0..).take_while(|_| outbox.push(message.clone(), encoder) <= 16 << 20).count(), 15);
    let begun = responses.next().await.unwrap().unwrap();
    outbox.close(Status::resource_exhausted("slow"));
    let rest = responses.next().await.unwrap().unwrap();
    assert!(decode(&[begun, rest]) == [message]);
    assert_eq!(responses.next().await.unwrap().unwrap_err().message(), "slow");
}
