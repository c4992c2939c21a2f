//! Server A against a server B that is driven frame by frame.

use ixward_directory::Side;
use ixward_mpc::extension::MATRIX_BYTES;
use ixward_proto::mpc::{Answer, Hello, Round, frame::Kind};

use super::*;
use crate::{
    MAX_NOTE_BYTES,
    dial::Rpc,
    handshake::{Greeting, VERSION},
    link::MAX_UNREAD_BYTES,
    wire::Wire,
};

/// The `Link` call, and the answer with which to call `Extend`.
async fn half_open(a: &ServerA) -> (Wire, Kind) {
    let (greeting, hello) = Greeting::new(Side::B);
    let mut control = Rpc::Link.call(&a.key_b, &a.server, hello).await.unwrap();
    let (_, answer) = greeting.answer(control.incoming.next().await.unwrap()).await.unwrap();
    (control, answer)
}

/// Server A's end of a link, and server B's `Link` and `Extend` calls.
async fn open(a: &mut ServerA) -> (Pair, [Wire; 2]) {
    let (control, answer) = half_open(a).await;
    let extension = Rpc::Extend.call(&a.key_b, &a.server, answer).await.unwrap();
    (a.accepted.recv().await.unwrap(), [control, extension])
}

fn matrix() -> Kind {
    Kind::Matrix(vec![0; MATRIX_BYTES].into())
}

#[tokio::test]
async fn a_bad_hello_is_refused_with_its_cause() {
    let a = ServerA::start(chunks(1)).await;
    let hello = |version, offer: &[u8]| Kind::Hello(Hello { version, offer: offer.to_vec().into() });
    for (frame, cause) in [
        (hello(99, &[]), "version 2 of the link protocol and server B version 99"),
        (hello(VERSION, &[0xff; 32]), "invalid ristretto255 point"),
        (hello(VERSION, &[1; 5]), "offer has 5 bytes instead of 32"),
        (Kind::Note(Bytes::new()), "something other than a hello"),
    ] {
        let error = Rpc::Link.call(&a.key_b, &a.server, frame).await.err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn only_the_right_key_and_epoch_complete_a_link_and_only_once() {
    let mut a = ServerA::start(chunks(1)).await;
    let (_control, answer) = half_open(&a).await;
    assert!(Rpc::Extend.call(&SecretKey::generate(), &a.server, answer.clone()).await.is_err());
    assert!(Rpc::Extend.call(&a.key_b, &a.server, Kind::Answer(Answer::default())).await.is_err());
    assert!(a.accepted.try_recv().is_err());
    assert!(Rpc::Extend.call(&a.key_b, &a.server, answer.clone()).await.is_ok());
    assert!(a.accepted.try_recv().is_ok());
    assert!(Rpc::Extend.call(&a.key_b, &a.server, answer).await.is_err());
}

#[tokio::test]
async fn a_frame_that_is_not_due_closes_the_link_with_its_cause() {
    let mut server = ServerA::start(chunks(1)).await;
    let note = Kind::Note(vec![0; MAX_NOTE_BYTES].into());
    for (call, frame, times, cause) in [
        (0, matrix(), 1, "something other than a round or a note"),
        (0, Kind::Round(Round::default()), 3, "rounds out of turn"),
        (0, note, MAX_UNREAD_BYTES / MAX_NOTE_BYTES, "more notes than may wait unread"),
        (1, Kind::Note(Bytes::new()), 1, "something other than a matrix"),
        (1, Kind::Matrix(vec![0; 16].into()), 1, "matrix has 16 bytes instead of 133120"),
    ] {
        let (mut a, mut calls) = open(&mut server).await;
        for _ in 0..times {
            calls[call].outgoing.send(frame.clone()).await.unwrap();
        }
        assert!(soon(calls[0].incoming.next()).await.is_err());
        let error = a.send_note(Bytes::new()).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn short_corrections_give_no_output() {
    let mut server = ServerA::start(chunks(1)).await;
    let (mut a, [control, extension]) = open(&mut server).await;
    let round = Round {
        agreement: AGREEMENT.to_vec().into(),
        routes: 1,
        recipients: 750,
        corrections: "x".into(),
        preference_bits: 0,
    };
    extension.outgoing.send(matrix()).await.unwrap();
    control.outgoing.send(Kind::Round(round)).await.unwrap();
    assert!(matches!(a.export_all(AGREEMENT, shares(1, 1, 750), 750).await, Err(PairError::Computation(_))));
}

#[tokio::test]
async fn a_flood_of_matrices_stalls_at_the_pools_bound_and_holds_up_no_note() {
    let mut server = ServerA::start(chunks(2)).await;
    let (mut a, [control, extension]) = open(&mut server).await;
    let mut sent = 0;
    while tokio::time::timeout(Duration::from_millis(300), extension.outgoing.send(matrix())).await.is_ok() {
        sent += 1;
        assert!(sent < 200, "flow control should have stopped the matrices");
    }
    control.outgoing.send(Kind::Note("through".into())).await.unwrap();
    assert_eq!(soon(a.next_note()).await.unwrap(), "through");
    until(|| a.pool_level() >= 2 * CHUNK_OTS).await;
    assert_eq!(a.pool_level(), 2 * CHUNK_OTS);
}
