use ixward_bgp::{Community, Origin};
use rand::{SeedableRng, rngs::StdRng};

use super::*;

fn route(prefix: &str, hops: usize) -> PlainRoute {
    let attributes = Attributes::new(Origin::Igp, &vec![64500; hops], [192, 0, 2, 1].into());
    let attributes = attributes.with_community(Community(64500, 1));
    PlainRoute {
        announcer: 3,
        nlri: Nlri { prefix: prefix.parse().unwrap(), path_id: 9 },
        attributes,
        relayed: false,
        roster: Default::default(),
    }
}

fn rng() -> StdRng {
    StdRng::seed_from_u64(1)
}

#[test]
fn a_route_opens_with_its_key_alone() {
    for (hops, class) in [(1, 128), (8, 128), (30, 256), (250, 2048), (980, 4096)] {
        let route = route("198.51.100.0/24", hops);
        let (key, sealed) = RouteKey::seal(&route, &mut rng());
        let binding = route.declaration().bind(&key.salt(), &sealed);
        assert_eq!(sealed.len(), class);
        assert_eq!(key.open(&binding, &sealed), Some(Ok((key.salt().handle(3), route))));
        assert_eq!(RouteKey::from_shares(key.expose(), &[1; 16]).open(&binding, &sealed), None);
    }
}

#[test]
fn a_route_that_differs_from_its_declaration_is_caught() {
    let route = route("198.51.100.0/24", 2);
    let (key, sealed) = RouteKey::seal(&route, &mut rng());
    let honest = route.declaration();
    for (declaration, salt) in [
        (Declaration { prefix: "203.0.113.0/24".parse().unwrap(), ..honest }, key.salt()),
        (Declaration { origin_asn: 64501, ..honest }, key.salt()),
        (Declaration { announcer: 4, ..honest }, key.salt()),
        (Declaration { kind: RouteKind::Blackhole, ..honest }, key.salt()),
        (Declaration { relayed_asn: 64500, ..honest }, key.salt()),
        (honest, Salt([0; 16])),
    ] {
        let opened = key.open(&declaration.bind(&salt, &sealed), &sealed);
        assert_eq!(opened, Some(Err(Forgery::NotAsDeclared(route.nlri.prefix))));
    }
}

#[test]
fn an_ipv6_prefix_with_an_ipv4_next_hop_is_caught() {
    let route = route("2001:db8::/32", 2);
    let (key, sealed) = RouteKey::seal(&route, &mut rng());
    let opened = key.open(&route.declaration().bind(&key.salt(), &sealed), &sealed);
    assert!(matches!(opened, Some(Err(Forgery::Malformed(_)))));
}

#[test]
fn mutated_plaintext_is_refused_or_is_a_valid_route() {
    let mut rng = rng();
    let original = route("198.51.100.0/24", 3);
    let plaintext = original.to_wire().encode_length_delimited_to_vec();
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut mutated = plaintext.clone();
        for _ in 0..rng.random_range(1..4) {
            mutated[rng.random_range(0..plaintext.len())] = rng.random();
        }
        let (key, sealed) = RouteKey::seal_bytes(mutated, &mut rng);
        let binding = original.declaration().bind(&key.salt(), &sealed);
        if let Ok((_, route)) = key.open(&binding, &sealed).unwrap() {
            assert_eq!(route.declaration(), original.declaration());
            assert!(Attributes::from_bytes(route.attributes.as_bytes()).is_ok());
            accepted += 1;
        }
    }
    assert!((100..10_000).contains(&accepted), "{accepted} accepted");
}
