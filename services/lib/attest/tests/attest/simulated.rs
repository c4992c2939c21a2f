use std::time::SystemTime;

use ixward_attest::{
    Binding, Evidence, Measurement, OperatorKeys, Record, Refusal, SimulatedEnclave, Simulator, TcbStatus,
};

use crate::{Case, DAY, MEASUREMENT, assert_says, simulator, sound};

const OPERATORS: OperatorKeys = OperatorKeys { exchange: [1; 32], partner: [2; 32] };
const BINDING: Binding = Binding { channel_key: [3; 32], report_key: [4; 32], operators: OPERATORS };

#[test]
fn a_simulated_quote_needs_its_own_root_and_is_marked() {
    let mut case = Case::simulated(&simulator(), &sound());
    let attested = case.verify().unwrap();
    assert_eq!((attested.measurement, attested.report_data, attested.simulated), (MEASUREMENT, [7; 64], true));
    assert_says(attested, "simulated enclave abab");
    case.policy.test_root = None;
    assert_eq!(case.verify(), Err(Refusal::Simulated));
    case.policy.test_root = Some(simulator().root());
    assert_eq!(case.verify(), Err(Refusal::OtherRoot));
}

#[test]
fn unsound_enclaves_are_refused_by_name() {
    let (simulator, other) = (simulator(), Measurement([1; 32]));
    for (enclave, refusal) in [
        (SimulatedEnclave { debug: true, ..sound() }, Refusal::Debug),
        (SimulatedEnclave { mode_64_bit: false, ..sound() }, Refusal::Not64Bit),
        (SimulatedEnclave { measurement: other, ..sound() }, Refusal::Measurement(other)),
        (SimulatedEnclave { revoked: true, ..sound() }, Refusal::Revoked),
        (SimulatedEnclave { tcb_status: TcbStatus::Revoked, ..sound() }, Refusal::Revoked),
    ] {
        let mut case = Case::simulated(&simulator, &enclave);
        case.policy.tcb_statuses.push(TcbStatus::Revoked);
        assert_eq!(case.verify(), Err(refusal));
    }
}

#[test]
fn a_weaker_platform_needs_its_status_and_each_advisory_accepted() {
    use TcbStatus::*;
    let simulator = simulator();
    for tcb_status in [
        SWHardeningNeeded,
        ConfigurationNeeded,
        ConfigurationAndSWHardeningNeeded,
        OutOfDate,
        OutOfDateConfigurationNeeded,
    ] {
        let mut case = Case::simulated(&simulator, &SimulatedEnclave { tcb_status, ..sound() });
        let Err(Refusal::TcbStatus { status, mut advisories }) = case.verify() else { panic!("{tcb_status}") };
        assert_eq!(status, tcb_status);
        case.policy.tcb_statuses.push(status);
        while !advisories.is_empty() {
            assert_eq!(case.verify(), Err(Refusal::Advisories(advisories.clone())));
            case.policy.advisories.extend(advisories.pop());
        }
        assert_eq!(case.verify().unwrap().tcb.status, tcb_status);
    }
}

#[test]
fn an_earlier_evaluation_can_be_refused() {
    let mut case = Case::simulated(&simulator(), &sound());
    case.policy.min_tcb_evaluation = 1;
    assert!(case.verify().is_ok());
    case.policy.min_tcb_evaluation = 2;
    assert_eq!(case.verify(), Err(Refusal::OldEvaluation { found: 1, least: 2 }));
}

#[test]
fn one_stale_part_spoils_the_collateral() {
    let simulator = simulator();
    let fresh = Case::simulated(&simulator, &sound());
    let old = simulator.collateral(fresh.time - 31 * DAY).unwrap();
    let mut cases = [(); 4].map(|()| fresh.clone());
    cases[0].collateral.root_ca_crl = old.root_ca_crl;
    cases[1].collateral.pck_crl = old.pck_crl;
    let tcb = &mut cases[2].collateral;
    (tcb.tcb_info, tcb.tcb_info_signature) = (old.tcb_info, old.tcb_info_signature);
    tcb.tcb_info_issuer_chain = old.tcb_info_issuer_chain;
    let qe = &mut cases[3].collateral;
    (qe.qe_identity, qe.qe_identity_signature) = (old.qe_identity, old.qe_identity_signature);
    qe.qe_identity_issuer_chain = old.qe_identity_issuer_chain;
    for case in cases {
        assert_says(case.verify().unwrap_err(), "the collateral is stale");
    }
}

#[test]
fn the_roots_list_cannot_stand_in_for_the_list_of_revoked_platforms() {
    let mut case = Case::simulated(&simulator(), &SimulatedEnclave { revoked: true, ..sound() });
    case.collateral.pck_crl = case.collateral.root_ca_crl.clone();
    assert!(matches!(case.verify(), Err(Refusal::NotAuthentic(_))));
}

#[test]
fn a_quote_without_its_certificate_says_what_the_host_lacks() {
    let mut case = Case::simulated(&simulator(), &sound());
    const ENCRYPTED_PLATFORM_ID: u8 = 3;
    case.quote[1046] = ENCRYPTED_PLATFORM_ID;
    assert_eq!(case.verify(), Err(Refusal::NoCertificate));
}

#[test]
fn copies_of_a_simulator_work_together() {
    let original = simulator();
    let saved = original.to_pem();
    let copy = Simulator::from_pem(&format!("\u{feff}{}", saved.replace('\n', "\r\n"))).unwrap();
    let case = Case { quote: copy.quote(&sound()).unwrap(), ..Case::simulated(&original, &sound()) };
    assert!(case.verify().is_ok());
    for text in ["", &String::from(original.root()), &saved[..saved.len() - 40]] {
        assert_says(Simulator::from_pem(text).err().unwrap(), "not a saved simulator");
    }
}

#[test]
fn evidence_binds_every_key() {
    let (simulator, now) = (simulator(), SystemTime::now());
    let (evidence, policy) = (simulator.evidence(MEASUREMENT, BINDING, now).unwrap(), simulator.policy(MEASUREMENT));
    assert!(Evidence::decode(&evidence.encode()).unwrap().verify(&policy, &OPERATORS, now).is_ok());

    let strangers = [
        OperatorKeys { exchange: [9; 32], ..OPERATORS },
        OperatorKeys { partner: [9; 32], ..OPERATORS },
        OperatorKeys { exchange: OPERATORS.partner, partner: OPERATORS.exchange },
    ];
    let others = [Binding { channel_key: [9; 32], ..BINDING }, Binding { report_key: [9; 32], ..BINDING }];
    for binding in others.into_iter().chain(strangers.map(|operators| Binding { operators, ..BINDING })) {
        let claimed = Evidence { binding, ..evidence.clone() };
        assert_eq!(claimed.verify(&policy, &binding.operators, now), Err(Refusal::OtherKeys));
    }
    for operators in strangers {
        assert_eq!(evidence.verify(&policy, &operators, now), Err(Refusal::OtherOperators));
    }
}

#[test]
fn a_record_verifies_after_its_collateral_has_expired() {
    let (simulator, now) = (simulator(), SystemTime::now());
    let (time, policy) = (now - 400 * DAY, simulator.policy(MEASUREMENT));
    let stored = Record { time, evidence: simulator.evidence(MEASUREMENT, BINDING, time).unwrap() };
    let record: Record = serde_json::from_slice(&serde_json::to_vec(&stored).unwrap()).unwrap();
    assert_eq!(record.time, time);
    assert!(record.verify(&policy, &OPERATORS).is_ok());
    assert!(matches!(record.evidence.verify(&policy, &OPERATORS, now), Err(Refusal::Stale { .. })));
}

#[test]
fn oversized_input_is_refused() {
    let case = Case::simulated(&simulator(), &sound());
    let (mut long_quote, mut long_list) = (case.clone(), case);
    long_quote.quote.resize(17 << 10, 0);
    long_list.collateral.pck_crl.resize(512 << 10, 0);
    assert!(matches!(long_quote.verify(), Err(Refusal::TooLarge { what: "quote", .. })));
    assert!(matches!(long_list.verify(), Err(Refusal::TooLarge { what: "collateral", .. })));
    assert!(matches!(Evidence::decode(&vec![b' '; 2 << 20]), Err(Refusal::TooLarge { .. })));
}

#[test]
fn a_refusal_carries_no_control_characters_from_its_input() {
    let mut case = Case::simulated(&simulator(), &sound());
    let status = format!(r"\u001b[2J\n{}", "x".repeat(5000));
    case.collateral.tcb_info = case.collateral.tcb_info.replace("UpToDate", &status);
    let message = case.verify().unwrap_err().to_string();
    assert!(message.contains("[2J") && message.len() < 600 && !message.contains(char::is_control), "{message:?}");
}
