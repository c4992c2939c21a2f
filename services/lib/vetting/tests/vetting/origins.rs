//! The ROA table against a linear scan.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use ixward_vetting::{Roa, Roas, Validity};
use proptest::{collection::vec, prelude::*};

use crate::{plain, seeded};

/// Only a few bits vary, at both ends and around the 16th, so that prefixes often nest and meet.
fn prefix() -> impl Strategy<Value = IpNet> {
    let lengths = prop::sample::select(vec![0, 1, 2, 14, 15, 16, 17, 18, 31, 32]);
    (any::<bool>(), any::<bool>(), any::<u32>(), lengths).prop_map(|(ipv6, inverted, bits, length)| {
        let bits = bits & 0x8003_8001 ^ if inverted { u32::MAX } else { 0 };
        let (address, length): (IpAddr, _) = if ipv6 {
            let wide = u128::from(bits) << 96 | u128::from(bits);
            (Ipv6Addr::from(wide).into(), if length > 30 { length + 96 } else { length })
        } else {
            (Ipv4Addr::from(bits).into(), length)
        };
        IpNet::new(address, length).unwrap().trunc()
    })
}

fn roa() -> impl Strategy<Value = Roa> {
    (prefix(), prop::sample::select(vec![0, 1, 3, 128]), 0..4u32).prop_map(|(prefix, more, asn)| Roa {
        prefix,
        max_length: prefix.prefix_len().saturating_add(more).min(prefix.max_prefix_len()),
        asn,
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_table_agrees_with_a_scan(roas in vec(roa(), 0..60), routes in vec((prefix(), 0..5u32), 100)) {
        let table: Roas = roas.iter().copied().collect();
        for (prefix, origin) in routes {
            prop_assert_eq!(table.validity(&prefix, origin), plain::validity(&roas, &prefix, origin), "{}", prefix);
        }
    }
}

#[test]
fn no_roas_cover_nothing() {
    for prefix in ["0.0.0.0/0", "255.255.255.255/32", "ffff::/16"] {
        assert_eq!(Roas::default().validity(&prefix.parse().unwrap(), 1), Validity::NotFound);
    }
}
