//! Against the real StayRTR.

use std::time::{Duration, SystemTime};

use ipnet::IpNet;
use ixward_lab::{StayRtr, shared_data};
use ixward_vetting::{Roa, Validity};
use serde_json::json;

use crate::{Aspas, Client, plain, roa};

const DAY: Duration = Duration::from_secs(24 * 3600);

fn roas() -> [Roa; 3] {
    [roa("11.0.0.0/16", 24, 1), roa("2a00::/32", 48, 4_000_000_000), roa("12.0.0.0/8", 8, 0)]
}

async fn serving(version: u8, roas: &[Roa], aspas: Aspas<'_>) -> StayRtr {
    let mut cache = StayRtr::new().unwrap();
    cache.publish(roas, aspas).unwrap();
    cache.start(version).await.unwrap();
    cache
}

async fn follows_changes(version: u8) {
    let steps: [(&[Roa], Aspas); 4] = [
        (&roas()[..2], &[(1, &[2, 3]), (4, &[5])]),
        (&roas()[1..], &[(1, &[2]), (4, &[5])]),
        (&roas(), &[(1, &[2, 6])]),
        (&roas()[..1], &[]),
    ];
    let cache = serving(version, steps[0].0, steps[0].1).await;
    let mut client = Client::new(&[cache.address()], json!({}));
    for (roas, aspas) in steps {
        cache.publish(roas, aspas).unwrap();
        client.holds(roas, if version == 2 { aspas } else { &[] }).await;
    }
    assert_eq!(["roas", "cache_used", "cache_failures"].map(|name| client.metric(name)), [1, 1, 0]);
}

#[tokio::test]
async fn changes_arrive_in_every_version() {
    tokio::join!(follows_changes(0), follows_changes(1), follows_changes(2));
}

#[tokio::test]
async fn a_second_cache_takes_over_and_the_last_one_is_remembered() {
    let [shared, first_only, second_only] = roas();
    let mut first = serving(2, &[shared, first_only], &[]).await;
    let mut second = serving(1, &[shared, second_only], &[]).await;
    let mut client = Client::new(&[first.address(), second.address()], json!({}));
    client.holds(&roas(), &[]).await;

    first.stop().await.unwrap();
    client.holds(&[shared, second_only], &[]).await;
    second.stop().await.unwrap();
    client.holds(&roas(), &[]).await;
    assert_eq!(client.metric("cache_connected"), 0);
    first.start(2).await.unwrap();
    client.holds(&[shared, first_only], &[]).await;
}

#[tokio::test]
async fn the_data_of_a_silent_or_dead_cache_expires() {
    let mut cache = serving(2, &roas(), &[]).await;
    let mut client = Client::new(&[cache.address()], json!({"expire-after": "3s"}));
    client.holds(&roas(), &[]).await;
    cache.set_suspended(true).unwrap();
    client.holds_nothing().await;
    cache.set_suspended(false).unwrap();
    client.holds(&roas(), &[]).await;
    cache.stop().await.unwrap();
    client.holds_nothing().await;
}

#[tokio::test]
async fn data_that_stops_changing_expires_though_the_cache_answers() {
    // With ASPA records, StayRTR 0.5 raises its serial each time that it reads the same file.
    let aspas: Aspas = &[(1, &[2])];
    let cache = serving(2, &roas(), aspas).await;
    let mut client = Client::new(&[cache.address()], json!({"frozen-after": "4s"}));
    client.holds(&roas(), aspas).await;
    client.holds_nothing().await;
    assert_eq!(["cache_connected", "cache_used", "roas"].map(|name| client.metric(name)), [1, 0, 0]);
    cache.publish(&roas()[1..], aspas).unwrap();
    client.holds(&roas()[1..], aspas).await;
}

#[tokio::test]
async fn a_cache_that_starts_on_a_stale_file_is_asked_again() {
    let mut cache = StayRtr::new().unwrap();
    cache.publish_as_of(SystemTime::now() - 2 * DAY, &roas(), &[]).unwrap();
    cache.start(2).await.unwrap();
    let mut client = Client::new(&[cache.address()], json!({}));
    client.reports("cache_failures", |failures| failures > 0).await;
    assert!(client.data.borrow().is_none());
    cache.publish(&roas(), &[]).unwrap();
    client.holds(&roas(), &[]).await;
}

#[tokio::test]
async fn real_roas_give_the_verdicts_of_a_plain_scan() {
    let Some(file) = shared_data("rpki/vrps-20190304.csv") else { return };
    let parse = |line: &str| {
        let fields: Vec<_> = line.split(',').collect();
        roa(fields[1], fields[2].parse().unwrap(), fields[0][2..].parse().unwrap())
    };
    let roas: Vec<_> = std::fs::read_to_string(file).unwrap().lines().skip(1).map(parse).collect();
    let cache = serving(2, &roas, &[]).await;
    let mut client = Client::new(&[cache.address()], json!({}));
    client.holds(&roas, &[]).await;
    drop(cache);
    let table = client.data.borrow().clone().unwrap().roas;

    for Roa { prefix, asn, .. } in roas.iter().filter(|roa| roa.asn != 0) {
        assert_eq!(table.validity(prefix, *asn), Validity::Valid, "{prefix}");
    }
    let mut seen = [0; 3];
    for &Roa { prefix, max_length, asn } in roas.iter().step_by(250) {
        let lengths = [prefix.prefix_len() - 1, max_length, max_length + 1];
        for route in lengths.into_iter().filter_map(|length| IpNet::new(prefix.broadcast(), length).ok()) {
            for origin in [asn, asn + 1] {
                let expected = plain::validity(&roas, &route.trunc(), origin);
                assert_eq!(table.validity(&route.trunc(), origin), expected, "{route} from AS{origin}");
                seen[expected as usize] += 1;
            }
        }
    }
    assert!(seen.iter().all(|&count| count > 100), "{seen:?}");
}
