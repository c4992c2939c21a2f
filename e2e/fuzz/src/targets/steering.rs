//! Steering rosters.

use ixward_steering::{Entry, Roster, SignedRoster};

use crate::samples::{self, MEMBER};

pub fn check(data: &[u8]) -> bool {
    let Ok(signed) = SignedRoster::decode(data) else { return false };
    let roster = signed.roster();
    let again = roster.sign(&MEMBER).expect("what is read can be written").encode().to_vec();
    assert_eq!(again[..again.len() - 64], data[..data.len() - 64], "one roster has two encodings");
    assert_eq!(signed.is_signed_by(&MEMBER.public()), again == data, "a changed roster counts as signed");
    assert!(roster.instances.contains(roster.pick(&64500_u32.to_be_bytes())));
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let signed = |family: usize| {
        let prefix = samples::prefixes()[family];
        let entry = |next_hop| Entry { next_hop, key: [1; 32], mac: [2; 6], weight: 1 };
        let instances = vec![entry(samples::addresses()[family]), entry(prefix.addr())];
        let roster = Roster { prefix, instances, rules: [3; 32], expires: 1_800_000_000, serial: 1 };
        roster.sign(&MEMBER).expect("the roster is valid").encode().to_vec()
    };
    vec![signed(0), signed(1)]
}
