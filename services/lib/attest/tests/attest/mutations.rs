//! Damaged quotes and collateral.

use ixward_attest::Collateral;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{Case, simulator, sound};

/// Where the PEM of a quote's certificates starts.
const CHAIN: usize = 1052;

fn cases() -> impl Iterator<Item = Case> {
    [Case::simulated(&simulator(), &sound())].into_iter().chain(Case::real())
}

/// Flips a bit, removes or repeats a stretch, or cuts the end off.
fn mutate(bytes: &[u8], rng: &mut StdRng) -> Vec<u8> {
    let (mut bytes, start) = (bytes.to_vec(), rng.random_range(0..bytes.len()));
    let end = (start + rng.random_range(1..20)).min(bytes.len());
    match rng.random_range(0..6) {
        0 => drop(bytes.drain(start..end)),
        1 => drop(bytes.splice(start..start, bytes[start..end].to_vec())),
        2 => bytes.truncate(start),
        _ => bytes[start] ^= 1 << rng.random_range(0..7),
    }
    bytes
}

fn mutate_text(text: &mut String, rng: &mut StdRng) {
    *text = String::from_utf8(mutate(text.as_bytes(), rng)).unwrap();
}

/// The certificates that verification relies on. A chain's last is a copy of the root, which it has already.
fn first_certificates(chain: &[u8], count: usize) -> Vec<Vec<u8>> {
    pem::parse_many(chain).unwrap().into_iter().take(count).map(pem::Pem::into_contents).collect()
}

#[test]
fn no_byte_before_the_certificates_can_change() {
    let mut rng = StdRng::seed_from_u64(1);
    for case in cases() {
        assert!(case.verify().is_ok());
        for offset in 0..CHAIN {
            let mut mutant = case.clone();
            mutant.quote[offset] ^= 1 << rng.random_range(0..8);
            // A shorter length for the chain may cut off no more than the copy of the root, or padding.
            let is_chain_length = offset >= CHAIN - 4;
            assert!(mutant.verify().is_err() || is_chain_length && mutant.verify() == case.verify(), "byte {offset}");
        }
    }
}

#[test]
fn a_mutated_quote_verifies_only_if_nothing_signed_has_changed() {
    let mut rng = StdRng::seed_from_u64(2);
    for case in cases() {
        let expected = case.verify().unwrap();
        for round in 0..1500 {
            let mutant = Case { quote: mutate(&case.quote, &mut rng), ..case.clone() };
            let Ok(attested) = mutant.verify() else { continue };
            assert_eq!(attested, expected, "round {round}");
            assert_eq!(mutant.quote[..CHAIN - 4], case.quote[..CHAIN - 4], "round {round}");
            let [ours, theirs] = [&case, &mutant].map(|case| first_certificates(&case.quote[CHAIN..], 2));
            assert_eq!(ours, theirs, "round {round}");
        }
    }
}

#[test]
fn mutated_collateral_verifies_only_if_nothing_signed_has_changed() {
    let signed = |collateral: &Collateral| {
        let chains = [&collateral.tcb_info_issuer_chain, &collateral.qe_identity_issuer_chain];
        let rest = Collateral {
            tcb_info_issuer_chain: String::new(),
            qe_identity_issuer_chain: String::new(),
            ..collateral.clone()
        };
        (rest, chains.map(|chain| first_certificates(chain.as_bytes(), 1)))
    };
    let mut rng = StdRng::seed_from_u64(3);
    for case in cases() {
        let expected = case.verify().unwrap();
        for round in 0..2400 {
            let mut mutant = case.clone();
            let parts = &mut mutant.collateral;
            match round % 8 {
                0 => parts.root_ca_crl = mutate(&parts.root_ca_crl, &mut rng),
                1 => parts.pck_crl = mutate(&parts.pck_crl, &mut rng),
                2 => parts.tcb_info_signature = mutate(&parts.tcb_info_signature, &mut rng),
                3 => parts.qe_identity_signature = mutate(&parts.qe_identity_signature, &mut rng),
                4 => mutate_text(&mut parts.tcb_info, &mut rng),
                5 => mutate_text(&mut parts.qe_identity, &mut rng),
                6 => mutate_text(&mut parts.tcb_info_issuer_chain, &mut rng),
                _ => mutate_text(&mut parts.qe_identity_issuer_chain, &mut rng),
            }
            let Ok(attested) = mutant.verify() else { continue };
            assert_eq!(attested, expected, "round {round}");
            assert_eq!(signed(&mutant.collateral), signed(&case.collateral), "round {round}");
        }
    }
}
