//! How links begin and end.

use ixward_directory::Side;
use tokio::runtime::Handle;

use super::*;

#[tokio::test]
async fn both_ends_name_a_link_alike_and_each_link_differently() {
    let (mut server, a, b) = linked().await;
    let (next, _) = server.link(chunks(1)).await;
    assert_eq!(a.epoch(), b.epoch());
    assert_ne!(a.epoch(), next.epoch());
}

#[tokio::test]
async fn only_server_b_may_link() {
    let mut server = ServerA::start(chunks(1)).await;
    let error = dial(&SecretKey::generate(), &server.server, chunks(1)).await.err().unwrap();
    assert!(error.to_string().contains("as server B's"), "{error}");
    assert!(server.accepted.try_recv().is_err());
}

#[tokio::test]
async fn dropping_either_end_delivers_its_notes_and_then_fails_the_other() {
    let mut server = ServerA::start(chunks(2)).await;
    for side in Side::BOTH {
        let (a, b) = server.link(chunks(2)).await;
        let (mut dropped, mut other) = if side == Side::A { (a, b) } else { (b, a) };
        dropped.send_note("last".into()).await.unwrap();
        drop(dropped);
        assert_eq!(soon(other.next_note()).await.unwrap(), "last");
        assert!(matches!(soon(other.next_note()).await, Err(PairError::Lost(_))));
        assert!(matches!(soon(other.export_all(AGREEMENT, shares(1, 1, 1), 1)).await, Err(PairError::Lost(_))));
        assert!(matches!(other.send_note("late".into()).await, Err(PairError::Lost(_))));
    }
}

#[tokio::test]
async fn a_closed_link_leaves_no_task_behind_even_with_matrices_unread() {
    for (size_a, size_b) in [(1, 60), (60, 1)] {
        let mut server = ServerA::start(chunks(size_a)).await;
        let tasks = || Handle::current().metrics().num_alive_tasks();
        let (mut a, mut b) = server.link(chunks(size_b)).await;
        check_batch(&mut a, &mut b, 256, 1024).await;
        drop(a);
        until(|| tasks() == server.serving.len()).await;
    }
}

#[tokio::test]
async fn a_server_that_goes_away_fails_a_batch_in_progress() {
    let (mut server, _a, mut b) = linked().await;
    let (result, ()) = tokio::join!(soon(b.export_all(AGREEMENT, shares(1, 1, 750), 750)), server.serving.shutdown());
    assert!(matches!(result, Err(PairError::Lost(_))), "{result:?}");
}

#[tokio::test]
async fn a_server_that_never_joins_a_batch_times_out() {
    let (_server, mut a, mut b) = linked().await;
    a.patience = Duration::from_millis(50);
    assert_eq!(a.export_all(AGREEMENT, shares(1, 1, 750), 750).await, Err(PairError::Silent(a.patience)));
    assert!(matches!(soon(b.next_note()).await, Err(PairError::Lost(_))));
}

#[tokio::test]
async fn an_abandoned_batch_closes_the_link() {
    let (_server, mut a, mut b) = linked().await;
    assert!(futures::FutureExt::now_or_never(a.export_all(AGREEMENT, shares(1, 1, 750), 750)).is_none());
    assert_eq!(a.export_all(AGREEMENT, shares(1, 1, 750), 750).await, Err(PairError::Abandoned));
    assert!(matches!(soon(b.next_note()).await, Err(PairError::Lost(_))));
}
