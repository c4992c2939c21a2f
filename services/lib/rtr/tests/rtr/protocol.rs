//! Against a scripted cache.

use ixward_vetting::Roa;
use proptest::{
    collection::vec,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};
use tokio::task::JoinSet;

use crate::{roa, script::*};

const HOUR: u32 = 3600;

fn held(first: u8) -> Roa {
    roa(&format!("{first}.0.0.0/8"), 24, 1)
}

#[tokio::test]
async fn a_refused_version_is_lowered_on_a_new_connection() {
    let (mut cache, mut client) = Script::start().await;
    cache.exchange(&reset_query(2), &pdu(1, 10, 4, &[0, 0])).await;
    cache.accept().await;
    cache.exchange(&reset_query(1), &answer(1, 1, HOUR, &[prefix(1, true, 11)])).await;
    client.holds(&[held(11)], &[]).await;
}

#[tokio::test]
async fn queries_follow_the_refresh_timer_a_crossing_notify_and_a_reset() {
    let (mut cache, mut client) = Script::start().await;
    let router_key = pdu(2, 9, 0x100, &[0; 8]);
    let first = [prefix(2, true, 11), router_key, aspa(1, &[2, 3]), aspa(4, &[0])];
    cache.exchange(&reset_query(2), &answer(2, 1, 1, &first)).await;
    client.holds(&[held(11)], &[(1, &[2, 3]), (4, &[0])]).await;

    let changes = [prefix(2, false, 11), prefix(2, true, 12), aspa(1, &[3]), aspa(4, &[])];
    cache.exchange(&serial_query(1), &[notify(), answer(2, 2, HOUR, &changes)].concat()).await;
    client.holds(&[held(12)], &[(1, &[3])]).await;

    cache.exchange(&serial_query(2), &pdu(2, 8, 0, &[])).await;
    cache.exchange(&reset_query(2), &answer(2, 9, 1, &[prefix(2, true, 13)])).await;
    client.holds(&[held(13)], &[]).await;

    cache.exchange(&serial_query(9), &answer(2, 10, HOUR, &[prefix(2, false, 13)])).await;
    client.holds_nothing().await;
    assert_eq!(client.metric("cache_failures"), 0);
}

#[tokio::test]
async fn a_bad_answer_changes_nothing_and_ends_the_connection() {
    let mut cases = JoinSet::new();
    for fault in [
        prefix(2, false, 99),
        prefix(1, true, 13),
        pdu(2, 4, 0, &[0x0118_0800, 13 << 24, 1]),
        pdu(2, 4, 0, &[0x0108_1800]),
        pdu(2, 11, 0, &[0x0100_0005, 1, 2]),
        pdu(2, 7, 8, &[2, 1, 1, 7200]),
        pdu(2, 10, 1, &[u32::MAX]),
        pdu(2, 99, 0, &[]),
        b"HTTP/1.1 400 Bad Request\r\n".to_vec(),
    ] {
        cases.spawn(async move {
            let (mut cache, mut client) = Script::start().await;
            cache.exchange(&reset_query(2), &answer(2, 1, 1, &[prefix(2, true, 11)])).await;
            cache.exchange(&serial_query(1), &answer(2, 2, HOUR, &[prefix(2, true, 12), fault])).await;
            cache.accept().await;
            client.holds(&[held(11)], &[]).await;
            cache.exchange(&reset_query(2), &answer(2, 3, HOUR, &[prefix(2, true, 14)])).await;
            client.holds(&[held(14)], &[]).await;
        });
    }
    cases.join_all().await;
}

#[tokio::test]
async fn oversized_aspa_records_do_not_crowd_out_the_others() {
    let (mut cache, mut client) = Script::start().await;
    let providers = Vec::from_iter(1..16_000);
    let mut payload = Vec::from_iter((1..=30).map(|customer| aspa(customer, &providers)));
    payload.push(aspa(31, &[5]));
    cache.exchange(&reset_query(2), &answer(2, 1, HOUR, &payload)).await;
    let kept = (1..=24).map(|customer| (customer, &providers[..])).chain([(31, &[5][..])]);
    client.holds(&[], &Vec::from_iter(kept)).await;
}

proptest! {
    #![proptest_config(Config { cases: 1, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// The cases run side by side, since each waits a second for the next connection.
    #[test]
    fn the_client_outlives_any_damaged_answer(cases in vec(vec((any::<Index>(), any::<u8>()), 1..4), 150)) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let mut running = JoinSet::new();
            for damage in cases {
                running.spawn(async move {
                    let earlier_aspa = pdu(2, 11, 0, &[0x0100_0001, 1, 2]);
                    let payload = [prefix(2, true, 11), aspa(1, &[2]), earlier_aspa, pdu(2, 10, 1, &[0, 4, 0x6f6f_7073])];
                    let mut bytes = answer(2, 1, HOUR, &payload);
                    damage.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
                    let (mut cache, mut client) = Script::start().await;
                    cache.exchange(&reset_query(2), &bytes).await;
                    cache.hang_up().await;
                    cache.accept().await;
                    cache.exchange(&reset_query(2), &answer(2, 3, HOUR, &[prefix(2, true, 14)])).await;
                    client.holds(&[held(14)], &[]).await;
                });
            }
            running.join_all().await;
        });
    }
}
