//! Attestation, on a real quote and on simulated ones.

#![allow(clippy::unwrap_used)]

mod mock_pccs;
mod mutations;
mod pccs;
mod policy;
mod real;
mod simulated;

use std::{
    fs,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use ixward_attest::{Collateral, Measurement, Policy, SimulatedEnclave, Simulator, TcbStatus};

const MEASUREMENT: Measurement = Measurement([0xab; 32]);
const DAY: Duration = Duration::from_secs(86_400);

/// A quote with all that it takes to accept it.
#[derive(Clone)]
struct Case {
    quote: Vec<u8>,
    collateral: Collateral,
    policy: Policy,
    time: SystemTime,
}

impl Case {
    /// Made by SGX hardware, and verified here as of 1 July 2025.
    fn real() -> Option<Self> {
        let folder = ixward_lab::shared_data("sgx")?;
        let quote = fs::read(folder.join("sgx_quote")).unwrap();
        let collateral = serde_json::from_slice(&fs::read(folder.join("sgx_quote_collateral.json")).unwrap()).unwrap();
        let policy = Policy {
            measurements: vec![Measurement(quote[112..144].try_into().unwrap())],
            tcb_statuses: vec![TcbStatus::ConfigurationAndSWHardeningNeeded],
            advisories: vec!["INTEL-SA-00289".into(), "INTEL-SA-00615".into()],
            ..Policy::default()
        };
        Some(Self { quote, collateral, policy, time: UNIX_EPOCH + Duration::from_secs(1_751_328_000) })
    }

    fn simulated(simulator: &Simulator, enclave: &SimulatedEnclave) -> Self {
        let time = SystemTime::now();
        let (quote, collateral) = (simulator.quote(enclave).unwrap(), simulator.collateral(time).unwrap());
        Self { quote, collateral, policy: simulator.policy(MEASUREMENT), time }
    }

    fn verify(&self) -> Result<ixward_attest::Attested, ixward_attest::Refusal> {
        ixward_attest::verify(&self.quote, &self.collateral, &self.policy, self.time)
    }

    fn at(&self, time: SystemTime) -> Self {
        Self { time, ..self.clone() }
    }
}

fn sound() -> SimulatedEnclave {
    SimulatedEnclave::new(MEASUREMENT, [7; 64])
}

fn simulator() -> Simulator {
    Simulator::generate().unwrap()
}

#[track_caller]
fn assert_says(message: impl std::fmt::Display, words: &str) {
    let message = format!("{message:#}");
    assert!(message.contains(words), "{message:?} does not say {words:?}");
}
