//! A FlowSpec route: a byte for its family, an extended community, and its NLRI.

use std::time::{Duration, Instant};

use ixward_bgp::{Family, FlowChange, FlowCommunities};
use ixward_flowspec::{Flow, Table, merge};
use ixward_rules::RuleSet;

/// RFC 8955 4.1.
const MAX_NLRI: usize = 4095;

pub fn check(data: &[u8]) -> bool {
    let Some((&[choice, action @ ..], nlri)) = data.split_first_chunk::<9>() else { return false };
    let family = if choice & 1 == 0 { Family::Ipv4 } else { Family::Ipv6 };
    let nlri = &nlri[..nlri.len().min(MAX_NLRI)];
    let mut tables = [Table::new("router".into(), Duration::ZERO)];
    let communities = FlowCommunities { extended: vec![action], ipv6: Vec::new() };
    tables[0].apply(family, FlowChange::Announced(vec![nlri.to_vec()], communities), Instant::now());

    assert!(merge(&tables, |_| false).0.is_empty(), "a flow needs no authorisation");
    let (mut wanted, refused) = merge(&tables, |_| true);
    assert!(Flow::decode(family, nlri).is_ok() || refused.len() == 1, "a malformed flow is not reported");
    let Some(flow) = wanted.pop() else { return false };
    assert_eq!(Family::of(&flow.destination), family);
    assert!(!flow.rules.is_empty() && flow.rules.iter().all(|rule| rule.destination == Some(flow.destination)));
    let set = RuleSet::new(flow.rules).expect("a flow's rules are valid");
    assert_eq!(RuleSet::decode(&set.encode()), Ok(set), "an enclave reads other rules");
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let (discard, limit) = ([0x80, 6, 0, 0, 0, 0, 0, 0], [0x80, 0x0c, 0, 0, 0x44, 0x7a, 0, 0]);
    let (v4, v6) = ([1, 24, 192, 0, 2], [1, 32, 0, 0x20, 1, 0x0d, 0xb8]);
    vec![
        // TCP with SYN, from or to ports 137 to 139 or 8080.
        [&[0][..], &discard, &v4, &[3, 0x81, 6, 4, 0x03, 137, 0x45, 139, 0x91, 0x1f, 0x90, 9, 0x81, 2]].concat(),
        // Fragments of over 100 bytes.
        [&[0][..], &limit, &v4, &[10, 0x82, 100, 12, 0x80, 2]].concat(),
        // Echo requests from one network.
        [&[1][..], &discard, &v6, &[2, 16, 0, 0x3f, 0xff, 3, 0x81, 58, 7, 0x81, 128]].concat(),
    ]
}
