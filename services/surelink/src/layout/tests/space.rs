use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

#[test]
fn set_operations_agree_with_a_scan_at_both_ends_of_both_families() {
    let mut random = StdRng::seed_from_u64(7);
    for universe in nets("0.0.0.0/26 255.255.255.192/26 ::/122 ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffc0/122") {
        let addresses: Vec<_> = universe.subnets(universe.max_prefix_len()).unwrap().map(|it| it.addr()).collect();
        for _ in 0..200 {
            let mut draw = || -> Vec<IpNet> {
                let count = random.random_range(0..8);
                let prefix = |_| {
                    let length = random.random_range(universe.prefix_len() + 1..=universe.max_prefix_len());
                    IpNet::new_assert(addresses[random.random_range(0..addresses.len())], length).trunc()
                };
                (0..count).map(prefix).collect()
            };
            let (first, second) = (draw(), draw());
            let (a, b) = (Space::of(&first), Space::of(&second));
            for address in &addresses {
                let [in_a, in_b] = [&first, &second].map(|list| list.iter().any(|prefix| prefix.contains(address)));
                let found = [a.with(&b), a.without(&b), a.within(&b)].map(|space| space.contains(*address));
                assert_eq!(found, [in_a || in_b, in_a && !in_b, in_a && in_b], "{address} in {first:?}, {second:?}");
            }
            let rest = a.without(&b);
            assert_eq!(Space::of(&rest.prefixes()), rest);
            assert!(rest.prefixes().windows(2).all(|pair| !pair[0].is_sibling(&pair[1])), "{rest:?}");
        }
    }
}

#[test]
fn holds_all_addresses() {
    let all = space("::/0 0.0.0.0/1 128.0.0.0/1");
    assert_eq!(all.prefixes(), nets("0.0.0.0/0 ::/0"));
    assert_eq!(all.without(&space("0.0.0.0/0 8000::/2")).prefixes(), nets("::/1 c000::/2"));
}
