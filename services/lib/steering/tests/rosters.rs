//! A roster's encoding, and the choice of an instance.

#![cfg(test)]

use std::net::{IpAddr, Ipv6Addr};

use ixward_directory::SecretKey;
use ixward_steering::{Entry, Invalid, MAX_INSTANCES, Roster, SignedRoster};
use rand::{RngExt, SeedableRng, rngs::StdRng};

const NEIGHBOURS: usize = 20_000;

/// Instance `n` is at 192.0.2.`n`, or at the same number in IPv6.
fn roster(prefix: &str, weights: &[u16]) -> Roster {
    let entry = |(n, &weight): (u8, _)| {
        let next_hop = match prefix.contains(':') {
            true => Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, n.into()).into(),
            false => [192, 0, 2, n].into(),
        };
        Entry { next_hop, key: [n; 32], mac: [n; 6], weight }
    };
    let instances = (1..).zip(weights).map(entry).collect();
    Roster { prefix: prefix.parse().unwrap(), instances, rules: [7; 32], expires: 0x0102_0304, serial: 9 }
}

fn choices(roster: &Roster) -> Vec<IpAddr> {
    (0..NEIGHBOURS as u32).map(|asn| roster.pick(&asn.to_be_bytes()).next_hop).collect()
}

#[test]
fn a_roster_is_laid_out_as_documented() {
    let encoded = roster("203.0.113.0/24", &[258]).sign(&SecretKey::generate()).unwrap().encode();
    let times = [0, 0, 0, 0, 1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 0, 9];
    let due = [&[1, 4, 24, 203, 0, 113, 0][..], &[7; 32], &times, &[1, 192, 0, 2, 1], &[1; 38], &[1, 2]].concat();
    assert_eq!(encoded[..encoded.len() - 64], due);
}

#[test]
fn what_no_neighbour_could_follow_is_not_signed() {
    let refusal = |change: fn(&mut Roster)| {
        let mut roster = roster("203.0.113.0/24", &[1, 1]);
        change(&mut roster);
        roster.sign(&SecretKey::generate()).unwrap_err()
    };
    assert_eq!(refusal(|r| r.instances.clear()), Invalid::InstanceCount);
    assert_eq!(refusal(|r| *r = roster("::/0", &[1; MAX_INSTANCES + 1])), Invalid::InstanceCount);
    assert_eq!(refusal(|r| r.prefix = "203.0.113.1/24".parse().unwrap()), Invalid::Prefix);
    assert_eq!(refusal(|r| r.prefix = "2001:db8::/32".parse().unwrap()), Invalid::Family);
    assert_eq!(refusal(|r| r.instances[1].next_hop = r.instances[0].next_hop), Invalid::RepeatedNextHop);
    assert_eq!(refusal(|r| r.instances[1].weight = 0), Invalid::Weight);
}

#[test]
fn a_mutated_roster_is_refused_or_loses_its_signature() {
    let (key, mut rng) = (SecretKey::generate(), StdRng::seed_from_u64(1));
    for roster in [roster("203.0.113.0/24", &[1, 2]), roster("2001:db8:1::/48", &[u16::MAX; MAX_INSTANCES])] {
        let encoded = roster.sign(&key).unwrap().encode();
        let decoded = SignedRoster::decode(&encoded).unwrap();
        assert_eq!(decoded.roster(), &roster);
        assert!(decoded.is_signed_by(&key.public()) && !decoded.is_signed_by(&SecretKey::generate().public()));
        assert!((0..encoded.len()).all(|length| SignedRoster::decode(&encoded[..length]).is_err()));

        let mut read = 0;
        for _ in 0..3000 {
            let mut bytes = encoded.to_vec();
            for _ in 0..rng.random_range(1..4) {
                // The lengths and counts are at the start.
                let reach = if rng.random() { 72 } else { bytes.len() };
                let at = rng.random_range(0..reach);
                match rng.random_range(0..5) {
                    0 => bytes.insert(at, rng.random()),
                    1 => _ = bytes.remove(at),
                    2 => bytes[at] = [0, 255][rng.random_range(0..2)],
                    _ => bytes[at] ^= 1 << rng.random_range(0..8),
                }
            }
            let Ok(mutant) = SignedRoster::decode(&bytes) else { continue };
            read += 1;
            assert_eq!(mutant.is_signed_by(&key.public()), bytes == encoded);
            assert!(mutant.roster().instances.contains(mutant.roster().pick(b"seed")));
            let content = bytes.len() - 64;
            assert_eq!(mutant.roster().sign(&key).unwrap().encode()[..content], bytes[..content]);
        }
        assert!((300..2700).contains(&read), "{read} mutants were read");
    }
}

#[test]
fn neighbours_divide_by_weight() {
    let roster = roster("203.0.113.0/24", &[100, 200, 700]);
    let choices = choices(&roster);
    for entry in &roster.instances {
        let share = choices.iter().filter(|hop| **hop == entry.next_hop).count() as f64 / NEIGHBOURS as f64;
        assert!((share - f64::from(entry.weight) / 1000.0).abs() < 0.01, "{share} for {entry:?}");
    }
}

#[test]
fn a_change_to_one_instance_moves_only_its_own_neighbours() {
    let before = choices(&roster("203.0.113.0/24", &[1, 1, 1, 1]));
    for (weights, changed, least) in [(&[1, 1, 1][..], 4, 0.25), (&[1, 1, 1, 1, 1], 5, 0.2), (&[1, 3, 1, 1], 2, 0.25)] {
        let after = choices(&roster("203.0.113.0/24", weights));
        let moves: Vec<_> = before.iter().zip(after).map(|(from, to)| [*from, to]).filter(|[a, b]| a != b).collect();
        assert!(moves.iter().all(|ends| ends.contains(&[192, 0, 2, changed].into())));
        assert!((moves.len() as f64 / NEIGHBOURS as f64 - least).abs() < 0.01, "{} moved", moves.len());
    }
}

#[test]
fn only_the_prefix_next_hops_and_weights_decide() {
    let mut renewed = roster("203.0.113.0/24", &[1, 2, 3]);
    let before = choices(&renewed);
    renewed.instances.reverse();
    (renewed.instances[0].key, renewed.rules, renewed.serial, renewed.expires) = ([0; 32], [0; 32], 10, 10);
    assert_eq!(choices(&renewed), before);
    assert_ne!(choices(&roster("198.51.100.0/24", &[1, 2, 3])), before);
}
