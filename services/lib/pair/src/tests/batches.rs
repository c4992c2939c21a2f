//! Batches and notes between two well-behaved servers.

use super::*;
use crate::MAX_NOTE_BYTES;

#[tokio::test(flavor = "multi_thread")]
async fn batches_of_any_shape_give_what_the_plaintext_gives() {
    let (_server, mut a, mut b) = linked().await;
    for (routes, recipients) in [
        (1, 750),
        (0, 750),
        (5, 0),
        (0, 0),
        (1, 1),
        (3, 7),
        (200, 94),
        (128, 1024),
        (129, 1024),
        (1500, 750),
        (1, 8192),
    ] {
        check_batch(&mut a, &mut b, routes, recipients).await;
    }
}

#[tokio::test]
async fn a_swap_between_batches_spends_no_oblivious_transfer() {
    let (_server, mut a, mut b) = linked().await;
    check_batch(&mut a, &mut b, 3, 7).await;
    let swapped = tokio::try_join!(a.swap(AGREEMENT, b"from A".into()), b.swap(AGREEMENT, Vec::new())).unwrap();
    assert_eq!((&swapped.0[..], &swapped.1[..]), (&b""[..], &b"from A"[..]));
    check_batch(&mut a, &mut b, 3, 7).await;
}

#[tokio::test]
async fn the_same_shares_never_give_the_same_output() {
    let (mut server, mut a, mut b) = linked().await;
    let (mut next_a, mut next_b) = server.link(chunks(1)).await;
    let outputs = [
        check_batch(&mut a, &mut b, 4, 94).await,
        check_batch(&mut a, &mut b, 4, 94).await,
        check_batch(&mut next_a, &mut next_b, 4, 94).await,
    ];
    let distinct: std::collections::HashSet<_> = outputs.iter().flat_map(|output| output.chunks(16)).collect();
    assert_eq!(distinct.len(), 3 * 4 * 94);
}

#[tokio::test]
async fn pools_of_different_sizes_fill_to_the_smaller_and_serve_larger_batches() {
    for (size_a, size_b, level) in [(3, 60, 3), (60, 3, 3), (0, 2, 1)] {
        let mut server = ServerA::start(chunks(size_a)).await;
        let (mut a, mut b) = server.link(chunks(size_b)).await;
        for _ in 0..2 {
            until(|| a.pool_level() >= level * CHUNK_OTS && b.pool_level() >= level * CHUNK_OTS).await;
            assert_eq!([a.pool_level(), b.pool_level()], [level * CHUNK_OTS; 2]);
            check_batch(&mut a, &mut b, 512, 1024).await;
        }
    }
}

#[tokio::test]
async fn servers_that_disagree_get_no_output_and_lose_the_link() {
    for (agreement, routes, recipients, what) in [
        ([8; 32], 2, 94, "the contents of a batch"),
        (AGREEMENT, 3, 94, "the size of a batch"),
        (AGREEMENT, 94, 2, "the size of a batch"),
        (AGREEMENT, 0, 0, "the size of a batch"),
        (AGREEMENT, 2000, 750, "the size of a batch"),
    ] {
        let (_server, mut a, mut b) = linked().await;
        let results = tokio::join!(
            a.export_all(AGREEMENT, shares(1, 2, 94), 94),
            b.export_all(agreement, shares(2, routes, recipients), recipients)
        );
        // The first to notice may close the link before its own round has left.
        let errors = [results.0.unwrap_err(), results.1.unwrap_err()];
        assert!(errors.contains(&PairError::Disagreement(what)), "{errors:?}");
        assert!(soon(a.export_all(AGREEMENT, shares(1, 1, 1), 1)).await.is_err());
    }
}

#[tokio::test]
async fn shares_of_the_wrong_shape_close_the_link() {
    let (_server, mut a, mut b) = linked().await;
    assert!(matches!(a.export_all(AGREEMENT, shares(1, 2, 94), 750).await, Err(PairError::Computation(_))));
    assert!(matches!(soon(b.next_note()).await, Err(PairError::Lost(_))));
}

#[tokio::test]
async fn notes_keep_their_order_and_do_not_block_a_batch_while_unread() {
    let (_server, mut a, mut b) = linked().await;
    let sizes = [0, MAX_NOTE_BYTES].into_iter().chain(1..1000);
    let notes: Vec<Bytes> = sizes.map(|size| vec![size as u8; size].into()).collect();
    for note in &notes {
        a.send_note(note.clone()).await.unwrap();
        b.send_note(note.clone()).await.unwrap();
    }
    check_batch(&mut a, &mut b, 10, 750).await;
    for note in &notes {
        assert!(a.next_note().await.unwrap() == note && b.next_note().await.unwrap() == note);
    }
}

#[tokio::test]
async fn an_oversized_note_and_a_cancelled_wait_leave_the_link_working() {
    let (_server, mut a, mut b) = linked().await;
    let size = MAX_NOTE_BYTES + 1;
    assert_eq!(a.send_note(vec![0; size].into()).await, Err(PairError::NoteTooLarge(size)));
    assert!(futures::FutureExt::now_or_never(b.next_note()).is_none());
    a.send_note("next".into()).await.unwrap();
    assert_eq!(b.next_note().await.unwrap(), "next");
}
