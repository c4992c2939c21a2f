//! What the directory allows: prefixes, origins, limits and blackholes.

use ixward_bgp::Community;
use ixward_member::Reason::{self, *};

use crate::scene::*;

#[tokio::test]
async fn a_new_directory_revalidates_the_stored_routes() {
    let [first, second, third] = ["11.0.1.0/24", "11.0.2.0/24", "12.0.0.0/16"];
    let scene = Scene::start(["", ""]).await;
    for (prefix, origin) in [(first, CUSTOMER), (second, 102), (third, ANNOUNCER)] {
        scene.announce(prefix, &route(&[ANNOUNCER, origin])).await;
    }
    assert!(scene.shows(&[first], &[(second, IrrOrigin), (third, IrrPrefix)]));

    scene.authorise(|allowed| {
        allowed.prefixes.push(range(third));
        allowed.origins = vec![102];
    });
    scene.comes_to(&[second, third], &[(first, IrrOrigin)]).await;
    scene.exchange.amend(|roster| roster.authorisations.clear()).unwrap();
    scene.comes_to(&[], &[first, second, third].map(|prefix| (prefix, IrrPrefix))).await;
}

#[tokio::test]
async fn prefixes_beyond_the_limit_wait_for_room() {
    let prefixes @ [first, second, third, fourth] = ["11.0.1.0/24", "11.0.2.0/24", "11.0.3.0/24", "11.0.4.0/24"];
    let bogon = ("10.0.0.0/8", BogonPrefix);
    let scene = Scene::start(["", "filters: {ipv4-prefix-limit: 2}\n"]).await;
    for prefix in [bogon.0].into_iter().chain(prefixes) {
        scene.announce(prefix, &route(&[ANNOUNCER])).await;
    }
    scene.announce(second, &route(&[ANNOUNCER, CUSTOMER])).await;
    scene.comes_to(&[first, second], &[bogon, (third, PrefixLimit), (fourth, PrefixLimit)]).await;

    scene.announcer.withdraw(nlri(first));
    scene.comes_to(&[second, third], &[bogon, (fourth, PrefixLimit)]).await;
    scene.authorise(|allowed| allowed.max_prefixes[0] = Some(3));
    scene.comes_to(&[second, third, fourth], &[bogon]).await;
}

#[tokio::test]
async fn a_blackhole_passes_only_inside_an_authorised_prefix() {
    let [victim, untagged, foreign] = ["11.0.0.1/32", "11.0.0.2/32", "12.0.0.1/32"];
    let scene = Scene::start(["filters: {off: [irr]}\n"; 2]).await;
    let blackhole = route(&[ANNOUNCER]).with_community(Community::BLACKHOLE);
    for (prefix, attributes) in [(victim, &blackhole), (untagged, &route(&[ANNOUNCER])), (foreign, &blackhole)] {
        scene.announce(prefix, attributes).await;
    }
    assert!(scene.shows(&[victim], &[(untagged, PrefixLength), (foreign, Blackhole)]));
    let delivered = &scene.receiver.routes(&nlri(victim).prefix)[0].attributes;
    assert_eq!(delivered.next_hop(), DISCARD);
    assert_eq!(Vec::from_iter(delivered.communities()), [Community::BLACKHOLE, Community::NO_EXPORT]);

    scene.exchange.amend(|roster| roster.blackhole_next_hops.clear()).unwrap();
    scene.comes_to(&[], &[(victim, Blackhole), (untagged, PrefixLength), (foreign, Blackhole)]).await;
}

#[tokio::test]
async fn receivers_refuse_what_the_servers_cannot_see() {
    let (scene, prefix) = (Scene::start(["", ""]).await, "11.0.0.0/16");
    let faults: [(_, Reason); 5] = [
        (route(&[CUSTOMER]), FirstAs),
        (route(&[ANNOUNCER]).with_next_hop([192, 0, 2, 9].into()), NextHop),
        (route(&[ANNOUNCER, 64512, CUSTOMER]), BogonAsn),
        (route(&[ANNOUNCER, 3356, CUSTOMER]), TransitFree),
        (route(&[ANNOUNCER]).with_otc(7), OnlyToCustomer),
    ];
    for (attributes, reason) in faults {
        scene.announce(prefix, &attributes).await;
        assert!(scene.shows(&[], &[(prefix, reason)]), "{reason:?}");
        assert_eq!(scene.receiver.explain(&nlri(prefix).prefix).filtered[0].1, reason);
    }
    // The longest path that is allowed, and three prepends for all.
    scene.announce(prefix, &route(&[ANNOUNCER; 32]).with_community(Community(65503, 999))).await;
    assert_eq!(scene.receiver.routes(&nlri(prefix).prefix)[0].attributes.as_path().length(), 35);
}
