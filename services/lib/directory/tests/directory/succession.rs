use std::collections::HashMap;

use ixward_directory::{Directory, Error, Position};
use proptest::{collection::vec, prelude::*};

use crate::{draft, key, member, roster, seeded};

/// The number of each member in `crate::member`, by position.
fn holders(directory: &Directory) -> Vec<Option<u32>> {
    (0..directory.width()).map(|position| directory.member(position).map(|member| member.asn - 64500)).collect()
}

#[test]
fn a_member_keeps_its_position_and_a_leaver_retires_its_own() {
    let first = draft(roster([1, 2, 3]), None);
    let second = draft(roster([4, 3, 1]), Some(&first));
    assert_eq!(holders(&second), [Some(1), None, Some(3), Some(4)]);
    let third = draft(roster([1, 2, 3]), Some(&second));
    assert_eq!(holders(&third), [Some(1), None, Some(3), None, Some(2)]);
    assert_eq!(third.version(), 3);
}

#[test]
fn a_member_is_known_by_its_as_with_its_key_or_an_address() {
    let first = draft(roster(1..=4), None);
    let mut next = roster(1..=4);
    next.members[0].key = key(11);
    next.members[1].addresses = member(12).addresses;
    (next.members[2].key, next.members[2].addresses) = (key(13), member(13).addresses);
    next.members[3].asn = member(14).asn;
    assert_eq!(holders(&draft(next, Some(&first))), [Some(1), Some(2), None, None, Some(3), Some(14)]);
}

#[test]
fn when_a_port_splits_its_key_keeps_the_position() {
    let first = draft(roster([1]), None);
    let mut next = roster([1, 1]);
    next.members[0].key = key(2);
    next.members[1].addresses = member(2).addresses;
    let second = draft(next, Some(&first));
    assert_eq!([1, 2].map(|n| second.member_by_key(&key(n)).unwrap().position), [0, 1]);
}

#[test]
fn a_directory_follows_only_its_own_past() {
    let first = draft(roster([1, 2]), None);
    let second = draft(roster([1]), Some(&first));
    assert_eq!(first.follows(&second), Err(Error::Older { version: 1, previous: 2 }));
    assert_eq!(draft(roster([2]), Some(&first)).follows(&second), Err(Error::Forked(2)));

    let third_of = |members: &[u32]| {
        let next = |previous: Option<Directory>, _| Some(draft(roster(members.to_vec()), previous.as_ref()));
        (0..3).fold(None, next).unwrap()
    };
    assert_eq!(third_of(&[1]).follows(&second), Err(Error::Narrower(2)));
    assert!(matches!(third_of(&[2, 1]).follows(&first), Err(Error::PositionReused { position: 0, .. })));
    assert!(matches!(third_of(&[1, 2]).follows(&second), Err(Error::PositionReused { position: 1, .. })));
}

proptest! {
    #![proptest_config(seeded(200))]

    /// In each version, each of eight ports is absent, stays as it was, changes its key or changes its address.
    #[test]
    fn positions_match_a_ledger_through_any_history(history in vec(vec(0..4, 8), 1..8)) {
        let mut ports: Vec<_> = (0..8).map(member).collect();
        ports.iter_mut().for_each(|port| port.asn = 64500 + port.asn % 3);
        let (mut ledger, mut width, mut fresh) = (HashMap::<usize, Position>::new(), 0, 100);
        let mut versions: Vec<Directory> = Vec::new();
        for fates in history {
            let mut next = roster([]);
            for (index, (port, fate)) in ports.iter_mut().zip(fates).enumerate() {
                fresh += 1;
                match fate {
                    0 => {
                        ledger.remove(&index);
                        continue;
                    }
                    1 => port.key = key(fresh),
                    2 => port.addresses = member(fresh).addresses,
                    _ => {}
                }
                ledger.entry(index).or_insert_with(|| {
                    width += 1;
                    width - 1
                });
                next.members.push(port.clone());
            }
            let directory = draft(next, versions.last());
            prop_assert_eq!((directory.width(), directory.members().len()), (width, ledger.len()));
            for (&index, &position) in &ledger {
                prop_assert_eq!(&directory.member(position).unwrap().enrolment(), &ports[index]);
            }
            for earlier in &versions {
                prop_assert_eq!(directory.follows(earlier), Ok(()));
            }
            versions.push(directory);
        }
    }
}
