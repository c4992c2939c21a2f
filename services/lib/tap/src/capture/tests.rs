use ixward_audit::{Auditor, Cause, Instance, Outcome, Report, Role, Scope, SigningKey, Tally, Terms};
use ixward_packet::capture::Writer;
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::*;
use crate::fixtures::*;

const CLOCK_ERROR: Duration = ms(20);

const fn ms(milliseconds: u32) -> Duration {
    Duration::from_millis(milliseconds as u64)
}

/// Packet `n` leaves the enclave at `n` ms, and the capture's clock is 15 ms ahead.
fn file(numbers: impl IntoIterator<Item = u32>, snap_length: usize) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Writer::new(&mut file, Format::default()).expect("memory");
    for number in numbers {
        let mut bytes = frame(FILTER, MEMBER, &[], &packet(number, 100));
        let length = bytes.len() as u32;
        bytes.truncate(snap_length);
        writer.write(&capture::Frame { time: ms(number + 15), link: 1, length, bytes }).expect("memory");
    }
    writer.finish().expect("memory");
    file
}

/// Judges the window between reports at 100 and 900 ms.
fn audit(file: &[u8], exact: bool) -> Result<Outcome, Error> {
    let mut capture = Capture::open(file, port(Role::Victim), CLOCK_ERROR, exact)?;
    let key = SigningKey::from_bytes(&[1; 32]);
    let instance = Instance { key: key.verifying_key().to_bytes(), mac: FILTER };
    let (scope, rules) = (Scope { prefix: prefix(), neighbour: None }, [0; 32]);
    let (roster, attestation) = (vec![instance], Vec::new());
    let terms = Terms { scope, roster, attestation, loss_budget: 0.0, max_delay: ms(1), deadline: ms(5) };
    let mut auditor = Auditor::new(terms, rules).expect("valid terms");
    let (mut rng, mut enclave) = (StdRng::seed_from_u64(1), Tally::new(Role::Victim, 1));
    let mut round = |passed: std::ops::Range<u32>| {
        let (request, asked) = (auditor.request(&mut rng), ms(passed.end));
        passed.for_each(|number| enclave.add(0, &[&packet(number, 100)]));
        enclave = enclave.with_keys(&request.keys);
        let (nonce, counters) = (request.nonce, enclave.snapshot());
        let report = Report { instance, nonce, scope, rules, rule_changes: 0, counters, totals: None };

        capture.watch(prefix(), &[FILTER], &request.keys);
        let mut round = auditor.open(&request, capture.snapshot(prefix(), asked - CLOCK_ERROR)?);
        round.answer(report.sign(&key), asked);
        let after = capture.snapshot(prefix(), round.close_at() + CLOCK_ERROR)?;
        Ok::<_, Error>(auditor.close(round, after).0.outcome)
    };
    round(0..100)?;
    round(100..900)
}

#[test]
fn a_capture_verifies_and_accuses_only_if_exact() {
    assert!(matches!(audit(&file(0..1000, 9000), false), Ok(Outcome::Verified(found)) if found.packets == 800));
    let lossy = file((0..1000).filter(|number| number % 100 != 50), 9000);
    assert!(matches!(audit(&lossy, true), Ok(Outcome::Violated(found)) if found.lost > 0));
    assert!(matches!(audit(&lossy, false), Ok(Outcome::Unverified(Cause::InexactTap))));
}

#[test]
fn a_capture_that_would_mislead_is_refused() {
    assert!(matches!(audit(&file(200..1000, 9000), true), Err(Error::NotCovered(_))));
    assert!(matches!(audit(&file(0..800, 9000), true), Err(Error::NotCovered(_))));
    assert!(matches!(audit(&file(0..1000, 96), true), Err(Error::NotWholeFrames)));
    assert!(matches!(audit(&file((0..500).chain(400..1000), 9000), true), Err(Error::Disordered(_))));
}
