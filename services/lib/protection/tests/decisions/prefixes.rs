//! Which prefix protects which rules.

use ipnet::IpNet;
use ixward_protection::machine::{Application, Refused};
use ixward_rules::{Action, Rule, RuleSet};

use crate::world::{NTP, PREFIX, WIDE, World, application, net};

const UDP: &str = "rules: [{protocol: udp, action: drop}]";

fn named(rules: &str, prefix: &str) -> Application {
    Application { prefixes: vec![net(prefix)], ..application(rules, 3600) }
}

#[test]
fn the_smallest_announced_prefix_is_protected_and_nested_ones_merge() {
    for (destinations, due) in [
        (&["198.18.1.7"][..], &[PREFIX][..]),
        (&["198.18.2.7"], &[WIDE]),
        (&["198.18.1.7", "198.18.2.7"], &[WIDE]),
        (&["198.18.1.7", "198.18.9.0/25"], &[PREFIX, "198.18.9.0/24"]),
        (&["198.18.0.0/16"], &[WIDE, "198.18.9.0/24"]),
        (&["0.0.0.0/0"], &[WIDE, "198.18.9.0/24"]),
    ] {
        let mut world = World::new(1);
        world.announced.extend(["198.18.9.0/24", "203.0.113.0/24"].map(net));
        let rules: String = destinations.iter().map(|it| format!("\n- {{destination: {it}, action: drop}}")).collect();
        let due: Vec<_> = due.iter().copied().map(net).collect();
        assert_eq!(world.apply(application(&format!("rules:{rules}"), 60)), Ok(due));
    }
}

#[test]
fn each_refusal_names_its_cause_and_changes_nothing() {
    let to = |destination| {
        format!("rules: [{{action: pass, protocol: tcp}}, {{name: x, destination: '{destination}', action: drop}}]")
    };
    let mut world = World::new(1);
    for (application, cause) in [
        (application(&to("203.0.113.9"), 60), "rule 2 (x) on line 1 is for 203.0.113.9/32, which is outside"),
        (named(&to("2001:db8::/32"), PREFIX), "rule 2 (x) on line 1 is for 2001:db8::/32, which is outside"),
        (
            application(&to("198.18.9.9"), 60),
            "rule 2 (x) on line 1 is for addresses that this member does not announce",
        ),
        (named(UDP, "198.18.0.0/15"), "198.18.0.0/15 is outside"),
        (named(UDP, "198.18.1.7/24"), "write 198.18.1.0/24"),
        (application("rules: []", 60), "name one with --prefix"),
        (Application { reserve: f64::NAN, ..application(NTP, 60) }, "the reserve"),
    ] {
        let refusal = world.apply(application).unwrap_err().to_string();
        assert!(refusal.contains(cause) && world.contracts().is_empty(), "{refusal}");
    }
    assert_eq!(world.apply(named(&to("198.18.9.9"), "198.18.9.0/24")), Ok(vec![net("198.18.9.0/24")]));
    let host = net("198.18.9.9/32");
    assert_eq!(world.stop(&[host], false), Err(Refused::Inside(host, net("198.18.9.0/24"))));
}

#[test]
fn rules_for_a_part_replace_that_parts_own_and_reach_no_further() {
    let mut world = World::new(1);
    let both = "rules: [{destination: 198.18.1.7, action: drop}, {destination: 198.18.2.7, action: drop}]";
    world.apply(application(both, 60)).unwrap();
    assert_eq!(world.apply(named(UDP, PREFIX)), Ok(vec![net(WIDE)]));
    let destinations = |world: &World| world.rules().rules().iter().flat_map(|it| it.destination).collect::<Vec<_>>();
    world.run(5);
    assert_eq!(destinations(&world), [PREFIX, "198.18.2.7/32"].map(net));
    world.run_with(100, |world| assert_eq!(world.steered_to(), Some(0)));
    assert_eq!(destinations(&world), [net(PREFIX)]);
}

#[test]
fn a_contract_widens_without_a_gap_and_outlasts_a_wider_one_that_is_refused() {
    let mut world = World::filtering(1);
    world.placement.limit = Some(1);
    let two = "rules: [{protocol: udp, action: drop}, {destination: 198.18.2.7, action: drop}]";
    assert_eq!(world.apply(application(two, 3600)), Ok(vec![net(WIDE)]));
    world.run_with(60, |world| assert_eq!(world.steered_to(), Some(0)));
    world.placement.limit = None;
    world.run_with(60, |world| assert_eq!(world.steered_to(), Some(0)));
    assert_eq!(world.rosters.keys().collect::<Vec<_>>(), [&net(WIDE)]);
    assert_eq!((world.contracts().len(), world.rules().rules().len()), (1, 2));
}

#[test]
fn a_merged_contract_keeps_its_rules_for_the_routers_that_still_send_to_it() {
    let mut world = World::filtering(2);
    world.placement.draining = Some(0);
    world.apply(named(UDP, WIDE)).unwrap();
    world.run_with(70, |world| {
        assert!(world.steered_to().is_some());
        assert!(
            world.instances.iter().flat_map(|it| it.slices.values()).all(|(rules, _)| !rules.set.rules().is_empty())
        );
    });
    assert_eq!((world.contracts().len(), world.steered_to()), (1, Some(1)));
}

#[test]
fn a_file_of_150_000_rules_is_divided_among_its_prefixes() {
    let mut world = World::new(1);
    world.announced = net("198.18.0.0/16").subnets(22).unwrap().collect();
    let rule = |number: u32| Rule {
        source: Some(IpNet::from(std::net::IpAddr::from((0x0a00_0000 + number).to_be_bytes()))),
        destination: Some(net(&format!("198.18.{}.{}/32", number % 256, number / 256 % 256))),
        action: Action::Drop,
        ..Rule::default()
    };
    let rules = RuleSet::new((0..150_000).map(rule).collect()).unwrap();
    assert_eq!(world.apply(Application { rules, ..Application::default() }).unwrap().len(), 64);
    assert_eq!(world.contracts().iter().map(|contract| contract.applied_rules).sum::<u32>(), 150_000);
}

#[test]
fn applying_what_is_in_force_to_a_wider_prefix_keeps_a_parts_rules() {
    let mut world = World::new(1);
    world.apply(Application { reserve: 5e8, ..named(UDP, PREFIX) }).unwrap();
    let in_force = world.machine.book().in_force(net(WIDE)).unwrap().unwrap();
    assert_eq!(in_force.reserve.to_string(), "500000000");
    assert!(world.machine.book().in_force(net("198.18.9.0/24")).unwrap().is_none());

    world.apply(Application { rules: in_force.rules, ..named(UDP, WIDE) }).unwrap();
    let kept = world.machine.book().in_force(net(WIDE)).unwrap().unwrap().rules;
    assert_eq!(kept.rules().iter().map(|rule| rule.destination).collect::<Vec<_>>(), [Some(net(PREFIX))]);
}
