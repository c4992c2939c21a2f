//! ROAs and ASPA records, from StayRTR to the members' tables.

use std::time::{Duration, SystemTime};

use ixward_directory::Side;
use ixward_lab::StayRtr;
use ixward_member::Reason::{AspaInvalid, RpkiInvalid};
use ixward_vetting::Roa;

use crate::scene::*;

const WHOLE: &str = "11.0.0.0/16";
const PART: &str = "11.0.1.0/24";

fn up_to(max_length: u8) -> [Roa; 1] {
    [Roa { prefix: nlri(WHOLE).prefix, max_length, asn: CUSTOMER }]
}

/// A cache whose ROA allows only the whole prefix, and the YAML that names it.
async fn cache(more: &str) -> (StayRtr, String) {
    let mut cache = StayRtr::new().unwrap();
    cache.publish(&up_to(16), &[]).unwrap();
    cache.start(2).await.unwrap();
    let yaml = format!("rpki: {{caches: [\"{}\"], {more}}}\n", cache.address());
    (cache, yaml)
}

async fn announcing_both(yaml: [&str; 2]) -> Scene {
    let scene = Scene::start(yaml).await;
    for prefix in [WHOLE, PART] {
        scene.announce(prefix, &route(&[ANNOUNCER, CUSTOMER])).await;
    }
    scene
}

async fn withholds_the_part(scene: &Scene) {
    scene.comes_to(&[WHOLE], &[(PART, RpkiInvalid)]).await;
    assert_eq!(scene.receiver.counts().held_routes, 1);
}

async fn delivers_both(scene: &Scene) {
    scene.comes_to(&[WHOLE, PART], &[]).await;
}

#[tokio::test]
async fn an_invalid_route_is_withheld_until_its_roa_is_widened_and_goes_when_it_is_narrowed() {
    let (cache, yaml) = cache("").await;
    let scene = announcing_both([&yaml, &yaml]).await;
    assert!(scene.shows(&[WHOLE], &[(PART, RpkiInvalid)]), "it was out for a moment");
    cache.publish(&up_to(24), &[]).unwrap();
    delivers_both(&scene).await;
    cache.publish(&up_to(23), &[]).unwrap();
    withholds_the_part(&scene).await;
}

#[tokio::test]
async fn either_server_alone_withholds_a_route() {
    let ((of_a, a), (of_b, b)) = (cache("").await, cache("").await);
    let scene = announcing_both([&a, &b]).await;
    for lone in [&of_a, &of_b] {
        [&of_a, &of_b].iter().for_each(|cache| cache.publish(&up_to(24), &[]).unwrap());
        delivers_both(&scene).await;
        lone.publish(&up_to(16), &[]).unwrap();
        withholds_the_part(&scene).await;
    }
}

#[tokio::test]
async fn the_roas_of_a_suspended_cache_expire() {
    let (cache, yaml) = cache("expire-after: 4s").await;
    let scene = announcing_both([&yaml, &yaml]).await;
    withholds_the_part(&scene).await;
    cache.set_suspended(true).unwrap();
    delivers_both(&scene).await;
    for side in Side::BOTH {
        assert!(std::fs::read_to_string(scene.exchange.server_log(side)).unwrap().contains("it has expired"));
    }
    cache.set_suspended(false).unwrap();
    withholds_the_part(&scene).await;
}

#[tokio::test]
async fn the_roas_of_a_stopped_validator_expire_though_the_cache_serves_them() {
    let (cache, yaml) = cache("frozen-after: 5s").await;
    let scene = announcing_both([&yaml, &yaml]).await;
    cache.publish(&up_to(17), &[]).unwrap();
    withholds_the_part(&scene).await;
    cache.publish_as_of(SystemTime::now() - Duration::from_hours(25), &up_to(17), &[]).unwrap();
    delivers_both(&scene).await;
    let log = std::fs::read_to_string(scene.exchange.server_log(Side::A)).unwrap();
    assert!(log.contains("validator seems to have stopped"), "{log}");
    cache.publish(&up_to(18), &[]).unwrap();
    withholds_the_part(&scene).await;
}

#[tokio::test]
async fn aspa_records_reach_the_agents() {
    let (cache, yaml) = cache("").await;
    let scene = Scene::start(["", &yaml]).await;
    scene.announce(WHOLE, &route(&[ANNOUNCER, CUSTOMER])).await;
    assert!(scene.shows(&[WHOLE], &[]));

    cache.publish(&up_to(16), &[(CUSTOMER, &[7])]).unwrap();
    scene.comes_to(&[], &[(WHOLE, AspaInvalid)]).await;
    assert_eq!(scene.receiver.explain(&nlri(WHOLE).prefix).filtered[0].1, AspaInvalid);
    cache.publish(&up_to(16), &[(CUSTOMER, &[7, ANNOUNCER])]).unwrap();
    scene.comes_to(&[WHOLE], &[]).await;
}
