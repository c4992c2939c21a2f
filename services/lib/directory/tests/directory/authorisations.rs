use std::net::IpAddr;

use ipnet::IpNet;
use ixward_directory::{Authorisation, PrefixRange};
use proptest::prelude::*;

use crate::{draft, roster, seeded};

/// Few bits vary, so that prefixes nest all the time.
fn prefix() -> impl Strategy<Value = IpNet> {
    (any::<bool>(), any::<u8>(), 0..=9u8).prop_map(|(is_ipv4, bits, length)| {
        let ipv6 = [u16::from(bits) << 8, 0, 0, 0, 0, 0, 0, 0];
        IpNet::new_assert(if is_ipv4 { IpAddr::from([bits, 0, 0, 0]) } else { ipv6.into() }, length).trunc()
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn the_search_for_covering_ranges_equals_a_scan(listed in prop::collection::vec((prefix(), 9..11u8), 0..60), wanted in prefix()) {
        let mut prefixes: Vec<_> = listed.into_iter().map(|(prefix, max_length)| PrefixRange { prefix, min_length: 9, max_length }).collect();
        let mut roster = roster([1]);
        roster.authorisations = vec![Authorisation { asn: 7, prefixes: prefixes.clone(), origins: vec![9, 3, 7], ..Default::default() }];
        let directory = draft(roster, None);
        let authorisation = directory.authorisation(7).unwrap();
        prefixes.retain(|range| range.prefix.contains(&wanted));
        prefixes.sort_by(|a, b| b.cmp(a));
        prop_assert_eq!(authorisation.covering(&wanted).copied().collect::<Vec<_>>(), prefixes);
        prop_assert_eq!([3, 4, 9].map(|asn| authorisation.has_origin(asn)), [true, false, true]);
    }

    #[test]
    fn whatever_reads_as_a_range_is_valid_and_reads_back(text in r"(10\.0\.0\.[01]|::)/[0-9]{1,3}[\^+0-9-]{0,6}") {
        if let Ok(range) = PrefixRange::try_from(text) {
            prop_assert_eq!(PrefixRange::try_from(range.to_string()), Ok(range));
            let mut roster = roster([1]);
            roster.authorisations = vec![Authorisation { asn: 7, prefixes: vec![range], ..Default::default() }];
            prop_assert_eq!(roster.validate(), Ok(()));
        }
    }
}

#[test]
fn ranges_are_read_as_in_rpsl() {
    let read = |operator| {
        PrefixRange::try_from(format!("10.0.0.0/8{operator}")).ok().map(|range| (range.min_length, range.max_length))
    };
    assert_eq!(["", "^+", "^-", "^16", "^16-24"].map(read), [(8, 8), (8, 32), (9, 32), (16, 16), (16, 24)].map(Some));
    assert_eq!(["^", "^7", "^24-16", "^16-33", " le 24"].map(read), [None; 5]);
}
