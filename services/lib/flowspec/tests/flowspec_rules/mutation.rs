//! Damaged UPDATEs never panic, and whatever rules come of them are valid.

use std::time::Instant;

use ixward_bgp::Family;
use ixward_flowspec::merge;
use ixward_rules::RuleSet;
use rand::prelude::*;

use crate::meaning::random_flow;
use crate::wire::*;

fn mutate(bytes: &mut Vec<u8>, rng: &mut StdRng) {
    let at = rng.random_range(0..bytes.len());
    match rng.random_range(0..6) {
        0 => bytes.truncate(at + 1),
        1 => bytes.insert(at, rng.random()),
        2 => bytes[at] = *[0, 1, 13, 32, 33, 127, 128, 129, 0xef, 0xf0, 0xff].choose(rng).expect("a byte"),
        _ => bytes[at] ^= 1 << rng.random_range(0..8),
    }
}

#[test]
fn a_damaged_update_gives_valid_rules_or_none() {
    let mut rng = StdRng::seed_from_u64(7606);
    let (mut accepted, mut malformed) = (0, 0);
    for family in [Family::Ipv4, Family::Ipv6].repeat(20_000) {
        let mut flow = random_flow(family, &mut rng);
        (0..rng.random_range(0..3)).for_each(|_| mutate(&mut flow, &mut rng));
        let mut body = announcement(family, &flow, "8006 0000 46160000 8007 0000 00000000");
        (0..rng.random_range(0..2)).for_each(|_| mutate(&mut body, &mut rng));

        let mut table = table("router");
        for (family, change) in decode(&body).into_iter().flat_map(|update| update.flows) {
            table.apply(family, change, Instant::now());
        }
        let (wanted, refused) = merge(&[table], |_| true);
        malformed += refused.iter().filter(|refused| refused.reason.contains("malformed")).count();
        assert!(refused.iter().all(|refused| refused.name.len() <= 320 && !refused.name.contains(char::is_control)));
        for flow in wanted {
            assert!(!flow.rules.is_empty() && flow.rules.iter().all(|rule| rule.destination == Some(flow.destination)));
            RuleSet::new(flow.rules).expect("valid rules");
            accepted += 1;
        }
    }
    assert!(accepted > 4000 && malformed > 4000, "{accepted} {malformed}");
}
