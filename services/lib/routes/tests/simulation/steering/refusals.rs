//! Rosters that a neighbour does not follow. None of them costs the route.

use std::net::Ipv4Addr;

use ixward_directory::Side;
use ixward_proto::routes::exchange_request::Kind;
use ixward_routes::{agent::announcements, policy::Treatment, seal::PlainRoute, share::ExportVector};
use ixward_steering::{Invalid, MAX_LIFETIME, MAX_ROSTERS};

use super::*;

impl Scene {
    #[track_caller]
    fn assert_direct(&self, reason: Ignored) {
        assert_eq!((self.next_hops(PROTECTED), self.ignored(PROTECTED)), (vec![address(VICTIM)], Some(reason)));
    }

    fn amend(&mut self, amend: impl FnOnce(&mut ixward_directory::Roster)) {
        self.has_changed(PROTECTED);
        self.world.amend(amend);
        self.world.update_directory(NEIGHBOUR);
        assert!(self.has_changed(PROTECTED));
    }
}

#[test]
fn a_forged_roster_and_one_that_names_a_port_are_ignored() {
    let mut scene = Scene::new(3);
    let forged = roster(PROTECTED, 1, &[1]).sign(&scene.keys[2]).unwrap();
    scene.world.agents[VICTIM].steer(&forged);
    scene.world.settle();
    scene.assert_direct(Ignored::Signature);

    let mut at_a_port = roster(PROTECTED, 2, &[1, 2]);
    at_a_port.instances[1].next_hop = address(2);
    scene.steer(VICTIM, &at_a_port);
    scene.assert_direct(Ignored::Unlisted(address(2)));
    assert_eq!(scene.world.agents[NEIGHBOUR].take_steered(), Some(vec![]));
}

#[test]
fn another_member_can_neither_replay_a_roster_nor_sign_its_own_for_the_prefix() {
    let (mut scene, roster) = (Scene::new(3), roster(PROTECTED, 1, &[1]));
    scene.steer(VICTIM, &roster);
    scene.announce(2, INSIDE, &route_of(2));
    for (signer, reason) in [(VICTIM, Ignored::Signature), (2, Ignored::Unauthorised)] {
        scene.world.agents[2].steer(&roster.sign(&scene.keys[signer]).unwrap());
        scene.world.settle();
        assert_eq!((scene.next_hops(INSIDE), scene.ignored(INSIDE)), (vec![address(2)], Some(reason)));
        assert_eq!(scene.next_hops(PROTECTED), [filter(1)]);
    }
}

#[test]
fn a_roster_counts_from_a_day_before_its_expiry_until_then() {
    let mut scene = Scene::new(2);
    let expires = NOW + MAX_LIFETIME.as_secs() + 5;
    scene.steer(VICTIM, &Roster { expires, ..roster(PROTECTED, 1, &[1]) });
    scene.assert_direct(Ignored::TooFarAhead);
    for (due, next_hop) in [(NOW + 5, filter(1)), (expires, address(VICTIM))] {
        assert_eq!(scene.world.agents[NEIGHBOUR].next_roster_deadline(), Some(UNIX_EPOCH + Duration::from_secs(due)));
        scene.has_changed(PROTECTED);
        scene.set_clocks(due - 1);
        assert!(!scene.has_changed(PROTECTED));
        scene.set_clocks(due);
        assert!(scene.has_changed(PROTECTED));
        assert_eq!(scene.next_hops(PROTECTED), [next_hop]);
    }
    scene.assert_direct(Ignored::Expired);
    assert_eq!(scene.world.agents[NEIGHBOUR].next_roster_deadline(), None);

    scene.steer(VICTIM, &Roster { expires: u64::MAX, ..roster(PROTECTED, 2, &[1]) });
    scene.assert_direct(Ignored::TooFarAhead);
    assert_eq!(scene.world.agents[NEIGHBOUR].next_roster_deadline(), None);
}

#[test]
fn each_directory_judges_the_rosters_again() {
    let mut scene = Scene::new(2);
    scene.steer(VICTIM, &roster(PROTECTED, 1, &[1]));
    let original = scene.world.directory.roster();
    let changes: [(fn(&mut ixward_directory::Roster), _); 3] = [
        (|listed| listed.filter_fleet = None, Ignored::Unlisted(filter(1))),
        (|listed| listed.authorisations.clear(), Ignored::Unauthorised),
        (|listed| listed.members[VICTIM].key = SecretKey::generate().public(), Ignored::Signature),
    ];
    for (change, reason) in changes {
        scene.amend(change);
        scene.assert_direct(reason);
        scene.amend(|listed| *listed = original.clone());
        assert_eq!(scene.next_hops(PROTECTED), [filter(1)]);
    }
}

#[test]
fn a_route_that_leads_to_the_neighbour_itself_is_not_steered() {
    let mut scene = Scene::new(2);
    scene.announce(VICTIM, PROTECTED, &route_of(VICTIM).with_next_hop(address(NEIGHBOUR)));
    scene.steer(VICTIM, &roster(PROTECTED, 1, &[1]));
    assert_eq!(
        (scene.next_hops(PROTECTED), scene.ignored(PROTECTED)),
        (vec![address(NEIGHBOUR)], Some(Ignored::OwnNextHop))
    );
}

#[test]
fn a_neighbour_keeps_only_so_many_rosters_of_one_announcer() {
    let mut scene = Scene::new(2);
    for index in 0..MAX_ROSTERS as u32 {
        let prefix = format!("{}/32", Ipv4Addr::from_bits(0x6440_8000 + index));
        let victim = &mut scene.world.agents[VICTIM];
        victim.steer(&roster(&prefix, 1, &[1]).sign(&scene.keys[VICTIM]).unwrap());
        victim.announce(nlri(&prefix), &route_of(VICTIM)).unwrap();
    }
    scene.world.heal();
    scene.steer(VICTIM, &roster(PROTECTED, 1, &[1]));
    scene.assert_direct(Ignored::TooMany);
    scene.unsteer(VICTIM, "100.64.128.0/32");
    scene.steer(VICTIM, &roster(PROTECTED, 2, &[1]));
    assert_eq!(scene.next_hops(PROTECTED), [filter(1)]);
}

#[test]
fn a_roster_that_no_honest_agent_would_attach_is_ignored() {
    let (direct, blackhole) = (route_of(VICTIM), route_of(VICTIM).with_community(Community::BLACKHOLE));
    for (protected, cut, attributes, reason) in [
        (INSIDE, 0, &direct, Ignored::OtherPrefix),
        (PROTECTED, 1, &direct, Ignored::Malformed(Invalid::Length)),
        (PROTECTED, 0, &blackhole, Ignored::Blackhole),
    ] {
        let mut scene = Scene::new(2);
        let (world, mut roster) =
            (&mut scene.world, roster(protected, 1, &[1]).sign(&scene.keys[VICTIM]).unwrap().encode());
        roster.truncate(roster.len() - cut);
        let route =
            PlainRoute { announcer: 0, nlri: nlri(PROTECTED), attributes: attributes.clone(), relayed: false, roster };
        let (_, sealed) = announcements(&route, &ExportVector::new(2, [(1, Treatment::default())]), &mut world.rng);
        world.agents[VICTIM].announce(route.nlri, &direct.with_med(1)).unwrap();
        assert!(world.poll(VICTIM));
        for (side, sealed) in Side::BOTH.into_iter().zip(sealed) {
            let Some(Kind::Update(update)) = &mut world.stream(VICTIM, side).up[0].kind else { panic!("no update") };
            update.announced = vec![sealed];
        }
        world.settle();
        scene.assert_direct(reason);
    }
}
