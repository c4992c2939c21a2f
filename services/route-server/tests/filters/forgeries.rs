//! An announcer that shows the servers an acceptable route, and seals another.

use ixward_bgp::{Attributes, Community};
use ixward_proto::routes::{Announcement, RouteKind, announcement::Share};
use ixward_routes::{
    policy::Treatment,
    seal::{PlainRoute, RouteKey},
    share::ExportVector,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{lab::until, raw::Raw, scene::*};

/// Declares `11.0.0.0` with this length and kind, from the announcer's own AS, and seals the given route. Returns what
/// the receiver then uses, and how many forgeries it has seen.
async fn outcome(length: u8, kind: RouteKind, sealed_prefix: &str, attributes: Attributes) -> (Vec<String>, u64) {
    let scene = Scene::start(["", ""]).await;
    scene.settle().await;
    let route = PlainRoute {
        announcer: SPARE_PORT as u32,
        nlri: nlri(sealed_prefix),
        attributes,
        relayed: false,
        roster: Default::default(),
    };
    // The key stays hidden in its type, so the same seed draws it twice.
    let rng = || StdRng::seed_from_u64(1);
    let ((key, sealed), key_bytes) = (RouteKey::seal(&route, &mut rng()), rng().random());
    let to_receiver = ExportVector::new(scene.exchange.directory().width(), [(1, Treatment::default())]);
    let (seed, explicit) = to_receiver.split(&key_bytes, &mut rand::rng());
    let declared = Announcement {
        prefix: vec![length, 11, 0, 0, 0].into(),
        origin_asn: ANNOUNCER,
        kind: kind.into(),
        salt: key.salt().0.to_vec().into(),
        sealed,
        ..Announcement::default()
    };
    let streams = Raw::session(&scene.exchange, SPARE_PORT).await;
    let shares = [Share::Seed(seed.to_vec().into()), Share::Explicit(explicit.into_bytes().into())];
    for (stream, share) in streams.iter().zip(shares) {
        stream.announce(&scene.exchange, Announcement { share: Some(share), ..declared.clone() }).await;
    }
    let counts = || scene.receiver.counts();
    until(|| counts().held_routes > 0 || counts().forgeries > 0).await;
    scene.settle().await;
    (scene.delivered(), counts().forgeries)
}

const ORDINARY: RouteKind = RouteKind::Unspecified;
const CAUGHT: (Vec<String>, u64) = (Vec::new(), 1);

#[tokio::test]
async fn the_declared_route_is_delivered() {
    assert_eq!(outcome(16, ORDINARY, "11.0.0.0/16", route(&[ANNOUNCER])).await, (vec!["11.0.0.0/16".into()], 0));
}

#[tokio::test]
async fn another_prefix_or_origin_is_caught() {
    assert_eq!(outcome(16, ORDINARY, "12.0.0.0/16", route(&[ANNOUNCER])).await, CAUGHT);
    assert_eq!(outcome(16, ORDINARY, "11.0.0.0/16", route(&[ANNOUNCER, 7])).await, CAUGHT);
}

#[tokio::test]
async fn another_kind_is_caught() {
    assert_eq!(outcome(32, RouteKind::Blackhole, "11.0.0.0/32", route(&[ANNOUNCER])).await, CAUGHT);
    let blackhole = route(&[ANNOUNCER]).with_community(Community::BLACKHOLE);
    assert_eq!(outcome(16, ORDINARY, "11.0.0.0/16", blackhole).await, CAUGHT);
}
