use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::layout::claim::Claim;

fn exchange(authorisations: Vec<Authorisation>) -> Directory {
    directory((1..=5).map(|n| member(n, &["fabric"])).collect(), authorisations)
}

/// 2 and 4 are transits. 3 is a customer of 2, with addresses from it. Both carry 10.9.0.0/16.
fn with_transits() -> Directory {
    exchange(vec![
        authorisation(1, "10.1.0.0/16", &[]),
        authorisation(2, "10.2.0.0/16 10.2.128.0/17 10.3.0.0/16^16-24 10.9.0.0/16", &[3, 9]),
        authorisation(3, "10.2.128.0/17 10.3.0.0/16^16-24", &[]),
        authorisation(4, "10.4.0.0/16 10.9.0.0/16 192.0.2.0/23", &[9]),
    ])
}

#[test]
fn a_customer_keeps_its_prefixes_on_a_link_with_its_transit() {
    let directory = with_transits();
    let customer = Site::new(&directory, 3, "").up(&directory, link_to(2)).unwrap().links.remove(0);
    let transit = Site::new(&directory, 2, "").up(&directory, link_to(3)).unwrap().links.remove(0);
    assert_eq!(customer.own, space("10.2.128.0/17 10.3.0.0/16"));
    assert_eq!(customer.peer, space("10.2.0.0/17 10.9.0.0/16"));
    assert_eq!((transit.own, transit.peer), (customer.peer, customer.own));
}

#[test]
fn a_common_customer_and_the_peering_lan_stay_outside() {
    let directory = with_transits();
    let link = Site::new(&directory, 2, "").up(&directory, link_to(4)).unwrap().links.remove(0);
    assert_eq!((link.own, link.peer), (space("10.2.0.0/15"), space("10.4.0.0/16 192.0.3.0/24")));
}

#[test]
fn links_share_overlapping_prefixes_out() {
    let directory = with_transits();
    let mut site = Site::new(&directory, 1, "");
    let links = [2, 3, 4].map(|n| site.up(&directory, link_to(n)).unwrap())[2].links.clone();
    assert_eq!(links[0].peer, space("10.2.0.0/17 10.9.0.0/16"));
    assert_eq!(links[1].peer, space("10.2.128.0/17 10.3.0.0/16"));
    assert_eq!(links[2].peer, space("10.4.0.0/16 192.0.3.0/24"));
    assert_eq!(
        links[2].warnings,
        ["traffic for 10.9.0.0/16 goes to the older link with AS64502, which has an equal claim"]
    );
    assert!(links[..2].iter().all(|link| link.warnings.is_empty() && link.withheld.is_empty()));
}

#[test]
fn every_address_of_a_peer_belongs_to_exactly_one_link() {
    let mut random = StdRng::seed_from_u64(7);
    for _ in 0..200 {
        let draw = |n| {
            let mut prefix = |_| IpNet::new_assert([10, random.random(), 0, 0].into(), random.random_range(9..=12));
            let prefixes: Vec<_> = (0..4).map(|index| prefix(index).trunc().to_string()).collect();
            let customers: Vec<_> = (1..=5).filter(|&other| other != n && random.random_bool(0.4)).collect();
            authorisation(n, &prefixes.join(" "), &customers)
        };
        let directory = exchange((1..=5).map(draw).collect());
        let alone = |own, peer| Site::new(&directory, own, "").up(&directory, link_to(peer)).unwrap().links.remove(0);
        let (mut site, mut due) = (Site::new(&directory, 1, ""), Space::default());
        for n in 2..=5 {
            let (ours, theirs) = (alone(1, n), alone(n, 1));
            for (sender, recipient, asn) in [(&ours, &theirs, party(1).asn), (&theirs, &ours, party(n).asn)] {
                assert_eq!(sender.own.without(&Claim::new(&directory, asn).enclaves()), recipient.peer);
            }
            assert!(ours.own.within(&ours.peer).is_empty());
            due = due.with(&ours.peer);
            site.up(&directory, link_to(n)).unwrap();
        }
        for link in site.follow(&directory, NOW).links {
            assert!(link.peer.without(&due).is_empty() && link.withheld.is_empty(), "{link:?}");
            due = due.without(&link.peer);
        }
        assert!(due.is_empty(), "{due} would leave in clear");
    }
}

#[test]
fn refuses_by_name_what_is_not_the_peers() {
    let directory = with_transits();
    let refusal = |spec| Site::new(&directory, 3, "").up(&directory, spec).unwrap_err().to_string();
    let narrow = |prefixes| refusal(Spec { prefixes: nets(prefixes), ..link_to(2) });
    assert_eq!(narrow("10.2.0.0/24 10.4.0.0/24"), "the directory does not authorise AS64502 for 10.4.0.0/24");
    assert!(narrow("10.3.1.0/24").starts_with("10.3.1.0/24 cannot be AS64502's side of the link: AS64503's claim"));
    assert_eq!(refusal(link_to(3)), "AS64503 is our own AS");
    assert_eq!(
        refusal(Spec { via: vec![party(8)], ..link_to(2) }),
        "AS64508 is not a member in version 1 of the directory"
    );
}

#[test]
fn nothing_that_the_directory_does_ends_the_protection() {
    let (directory, protected) = (with_transits(), space("10.2.128.0/17 10.3.0.0/16"));
    let changes = [
        (directory.clone().revoking([key(3)].into_iter()), NOW, "AS64503's key is revoked"),
        (directory.clone().revoking([key(1)].into_iter()), NOW, "our key is revoked"),
        (directory.clone(), NOW + LIFETIME, "expired"),
        (super::directory(vec![member(1, &["fabric"])], Vec::new()), NOW, "AS64503 is not a member"),
    ];
    for settings in ["", "on-withdrawal: direct"] {
        for (changed, now, obstacle) in &changes {
            let mut site = Site::new(&directory, 1, settings);
            let before = site.up(&directory, link_to(3)).unwrap();
            let during = site.follow(changed, *now);
            assert!(during.links[0].obstacle.as_ref().unwrap().contains(obstacle), "{during:?}");
            assert!(during.links[0].paths.is_empty());
            assert_eq!(during.protected(), protected);
            let after = site.follow(&directory, NOW).links.remove(0);
            assert_eq!((&after.paths, &after.peer), (&before.links[0].paths, &protected));
        }
    }
}

#[test]
fn a_withdrawn_prefix_is_withheld_even_from_a_transit_until_it_is_released() {
    let (before, lost) = (with_transits(), space("10.3.0.0/16"));
    let mut authorisations = before.authorisations().to_vec();
    authorisations[2] = authorisation(3, "10.2.128.0/17", &[]);
    let after = exchange(authorisations);
    let linked = |settings| {
        let mut site = Site::new(&before, 1, settings);
        [2, 3].into_iter().for_each(|n| drop(site.up(&before, link_to(n)).unwrap()));
        site
    };
    let is_released =
        |layout: Layout| layout.links[1].withheld.is_empty() && lost.without(&layout.links[0].peer).is_empty();

    let mut site = linked("");
    for layout in [site.follow(&after, NOW), site.up(&after, link_to(3)).unwrap()] {
        assert_eq!(layout.links[1].withheld, lost);
        assert!(layout.links[0].peer.within(&lost).is_empty());
    }
    site.stored = admit(&site.stored, link_to(3), true, Standing::new(&after, &site.key, NOW).unwrap()).unwrap();
    assert!(is_released(site.follow(&after, NOW)));
    assert!(is_released(linked("on-withdrawal: direct").follow(&after, NOW)));
}

#[test]
fn narrowing_lets_the_rest_go() {
    let (directory, part) = (with_transits(), "10.3.1.0/24");
    let mut site = Site::new(&directory, 1, "");
    site.up(&directory, link_to(3)).unwrap();
    assert_eq!(site.up(&directory, Spec { prefixes: nets(part), ..link_to(3) }).unwrap().protected(), space(part));
}

#[test]
fn a_stock_peer_comes_before_a_member_and_needs_no_directory() {
    let (directory, key) = (with_transits(), key(9));
    let peer = format!(
        "name: branch, address: 172.16.9.9, key: '{key}', prefixes: [10.3.0.0/17], own-prefixes: [10.1.0.0/16]"
    );
    let mut site = Site::new(&directory, 1, &format!("stock-peers: [{{{peer}}}]"));
    let links = site.up(&directory, link_to(3)).unwrap().links;
    assert_eq!(links[0].peer, space("10.2.128.0/17 10.3.128.0/17"));
    assert_eq!(links[0].warnings, ["traffic for 10.3.0.0/17 goes to the stock peer branch"]);
    let stock = site.follow(&directory, NOW + LIFETIME).links.remove(1);
    assert_eq!((stock.paths.len(), stock.peer), (1, space("10.3.0.0/17")));
}

fn release(site: &mut Site, directory: &Directory, n: u8) -> Layout {
    site.stored = admit(&site.stored, link_to(n), true, Standing::new(directory, &site.key, NOW).unwrap()).unwrap();
    site.follow(directory, NOW)
}

#[test]
fn another_members_own_longer_prefix_stays_outside_unless_the_link_has_or_names_it() {
    let ends = [authorisation(1, "10.1.0.0/16", &[]), authorisation(2, "10.2.0.0/16", &[])];
    let with = |third| exchange([&ends[..], &[third]].concat());
    let (enclave, all, rest) = (with(authorisation(3, "10.2.128.0/17", &[])), "10.2.0.0/16", "10.2.0.0/17");
    let fresh = |directory: &Directory, spec| Site::new(directory, 1, "").up(directory, spec).unwrap();
    assert_eq!(fresh(&enclave, link_to(2)).protected(), space(rest));
    let named = fresh(&enclave, Spec { prefixes: nets("10.2.200.0/24"), ..link_to(2) }).links.remove(0);
    assert_eq!((named.peer, named.warnings.len()), (space("10.2.200.0/24"), 0));
    for powerless in [authorisation(3, "10.2.128.0/17", &[9]), authorisation(3, "10.2.0.0/15 10.2.0.0/16", &[])] {
        assert_eq!(fresh(&with(powerless), link_to(2)).links[0].peer, space(all));
    }

    let mut site = Site::new(&enclave, 1, "");
    site.up(&exchange(ends.to_vec()), link_to(2)).unwrap();
    let link = site.follow(&enclave, NOW).links.remove(0);
    assert_eq!(link.peer, space(all));
    assert!(link.warnings[0].starts_with("it still carries 10.2.128.0/17"), "{link:?}");
    assert_eq!(release(&mut site, &enclave, 2).protected(), space(rest));
}

#[test]
fn a_withheld_prefix_that_has_become_ours_is_named_as_such() {
    let with = |ours, theirs| exchange(vec![authorisation(1, ours, &[]), authorisation(2, theirs, &[])]);
    let (before, after) = (with("10.1.0.0/16", "10.2.0.0/15"), with("10.1.0.0/16 10.3.0.0/16", "10.2.0.0/16"));
    let mut site = Site::new(&before, 1, "");
    site.up(&before, link_to(2)).unwrap();
    let link = site.follow(&after, NOW).links.remove(0);
    assert_eq!(link.withheld, space("10.3.0.0/16"));
    assert!(link.warnings[0].starts_with("10.3.0.0/16 is withheld, but is authorised for us"), "{link:?}");
    let layout = release(&mut site, &after, 2);
    assert_eq!((layout.protected(), layout.links[0].warnings.len()), (space("10.2.0.0/16"), 0));
}
