//! SELECT-BEST between two well-behaved servers.

use std::cmp::Reverse;

use ixward_mpc::select_best::{self, Shape};

use super::*;

const SHAPE: Shape = Shape { queries: 94, candidates: 2, preference_bits: 8 };

fn rankings(seed: u64, shape: Shape) -> select_best::Shares {
    let mut rng = StdRng::seed_from_u64(seed);
    let preferences = (0..shape.queries * shape.candidates).map(|_| rng.random()).collect();
    select_best::Shares { preferences, bits: shares(seed, shape.queries, shape.candidates).bits }
}

#[tokio::test(flavor = "multi_thread")]
async fn queries_give_what_the_plaintext_gives_between_other_batches_and_beyond_the_pool() {
    let (_server, mut a, mut b) = linked().await;
    // The pool holds 256 bundles. The last shape takes 1,200 for its masks alone, which is more than one round.
    for (queries, candidates, preference_bits) in [(1, 1, 1), (0, 5, 8), (7, 3, 16), (750, 32, 8), (1024, 150, 2)] {
        let shape = Shape { queries, candidates, preference_bits };
        let (winners_a, winners_b) = tokio::try_join!(
            a.select_best(AGREEMENT, rankings(1, shape), shape),
            b.select_best(AGREEMENT, rankings(2, shape), shape)
        )
        .unwrap();
        assert_eq!([winners_a.len(), winners_b.len()], [queries; 2]);
        let [x, y] = [1, 2].map(|seed| rankings(seed, shape));
        for (query, (from_a, from_b)) in winners_a.iter().zip(winners_b).enumerate() {
            let (row, first) = (query * candidates.div_ceil(8), query * candidates);
            let exported = (0..candidates).filter(|i| (x.bits[row + i / 8] ^ y.bits[row + i / 8]) >> (i % 8) & 1 == 1);
            let preference =
                |i| u32::from(x.preferences[first + i] ^ y.preferences[first + i]) % (1 << preference_bits);
            let best = exported.min_by_key(|&i| Reverse(preference(i)));
            assert_eq!((from_a.valid ^ from_b.valid).then_some(usize::from(from_a.index ^ from_b.index)), best);
        }
        check_batch(&mut a, &mut b, 3, 94).await;
    }
}

#[tokio::test]
async fn servers_that_disagree_get_no_winner() {
    for (agreement, shape, what) in [
        ([8; 32], SHAPE, "the contents of a batch"),
        (AGREEMENT, Shape { queries: 95, ..SHAPE }, "the size of a batch"),
        (AGREEMENT, Shape { candidates: 3, ..SHAPE }, "the size of a batch"),
        (AGREEMENT, Shape { preference_bits: 7, ..SHAPE }, "the circuit of a batch"),
    ] {
        let (_server, mut a, mut b) = linked().await;
        let results = tokio::join!(
            a.select_best(AGREEMENT, rankings(1, SHAPE), SHAPE),
            b.select_best(agreement, rankings(2, shape), shape)
        );
        let errors = [results.0.err().unwrap(), results.1.err().unwrap()];
        assert!(errors.contains(&PairError::Disagreement(what)), "{errors:?}");
    }
}

#[tokio::test]
async fn one_circuit_is_never_taken_for_the_other() {
    let (_server, mut a, mut b) = linked().await;
    let results = tokio::join!(
        a.select_best(AGREEMENT, rankings(1, SHAPE), SHAPE),
        b.export_all(AGREEMENT, shares(2, 2, 94), 94)
    );
    let errors = [results.0.err().unwrap(), results.1.unwrap_err()];
    assert!(errors.contains(&PairError::Disagreement("the circuit of a batch")), "{errors:?}");
}
