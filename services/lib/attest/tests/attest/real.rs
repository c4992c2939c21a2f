use std::time::{Duration, UNIX_EPOCH};

use ixward_attest::{Policy, Refusal, TcbStatus};

use crate::{Case, DAY, MEASUREMENT, assert_says, simulator, sound};

#[test]
fn the_real_quote_verifies_at_its_time() {
    let Some(case) = Case::real() else { return };
    let attested = case.verify().unwrap();
    assert!(!attested.simulated);
    assert_eq!(attested.report_data, case.quote[368..432]);
    assert_eq!(attested.tcb.status, TcbStatus::ConfigurationAndSWHardeningNeeded);
    assert_eq!(attested.tcb.advisories, ["INTEL-SA-00289", "INTEL-SA-00615"]);
    assert_eq!(attested.tcb.evaluation, 17);
    assert_says(attested, "SGX enclave");
}

#[test]
fn the_real_quote_is_refused_before_and_after() {
    let Some(case) = Case::real() else { return };
    let (expires, second) = (case.verify().unwrap().expires, Duration::from_secs(1));
    assert!(case.at(expires - second).verify().is_ok());
    assert_says(case.at(expires + second).verify().unwrap_err(), "it expired at 2025-07-19T10:01:18Z");
    assert!(matches!(case.at(UNIX_EPOCH + DAY * 9_000_000).verify(), Err(Refusal::Stale { .. })));
    for early in [case.time - 30 * DAY, UNIX_EPOCH - DAY] {
        assert_says(case.at(early).verify().unwrap_err(), "issued at 2025-06-19T10:56:11Z");
    }
}

#[test]
fn the_defaults_refuse_its_measurement_and_then_its_platform() {
    let Some(mut case) = Case::real() else { return };
    let measurement = case.policy.measurements[0];
    case.policy = Policy::default();
    assert_eq!(case.verify(), Err(Refusal::NoMeasurements(measurement)));
    assert_says(case.verify().unwrap_err(), "set `measurements`");
    case.policy.measurements.push(MEASUREMENT);
    assert_eq!(case.verify(), Err(Refusal::Measurement(measurement)));
    case.policy.measurements.push(measurement);
    assert_says(
        case.verify().unwrap_err(),
        "adding ConfigurationAndSWHardeningNeeded to `tcb-statuses` and INTEL-SA-00289, INTEL-SA-00615 to `advisories`",
    );
}

#[test]
fn a_test_root_replaces_intels() {
    let Some(mut case) = Case::real() else { return };
    case.policy.test_root = Some(simulator().root());
    assert_eq!(case.verify(), Err(Refusal::OtherRoot));
}

#[test]
fn real_and_simulated_parts_do_not_mix() {
    let Some(real) = Case::real() else { return };
    let simulator = simulator();
    let forged = Case { collateral: simulator.collateral(real.time).unwrap(), ..real.clone() };
    assert!(matches!(forged.verify(), Err(Refusal::NotAuthentic(_))));

    // A simulated quote that ends its chain with Intel's root.
    const CHAIN: usize = 1052;
    let mut quote = simulator.quote(&sound()).unwrap();
    quote.extend(real.collateral.tcb_info_issuer_chain.as_bytes());
    for start in [436, CHAIN] {
        let length = (quote.len() - start) as u32;
        quote[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }
    assert_says(Case { quote, ..real }.verify().unwrap_err(), "UnknownIssuer");
}
