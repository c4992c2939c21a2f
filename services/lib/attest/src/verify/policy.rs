//! Which enclaves and platforms a verifier accepts.

use std::{fmt, str::FromStr};

use hex::FromHex;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use x509_cert::{Certificate, der::Decode};

use super::{Attested, Refusal, TcbStatus};

/// The statuses that an SGX platform can have, but for `Revoked`.
const ACCEPTABLE: [TcbStatus; 6] = [
    TcbStatus::UpToDate,
    TcbStatus::SWHardeningNeeded,
    TcbStatus::ConfigurationNeeded,
    TcbStatus::ConfigurationAndSWHardeningNeeded,
    TcbStatus::OutOfDate,
    TcbStatus::OutOfDateConfigurationNeeded,
];

/// A verifier's settings. The default accepts nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Policy {
    /// The builds of the enclave that are allowed.
    pub measurements: Vec<Measurement>,
    /// Accepted besides `UpToDate`.
    #[serde(deserialize_with = "statuses")]
    pub tcb_statuses: Vec<TcbStatus>,
    /// Every advisory that applies to the platform must be among these.
    #[serde(deserialize_with = "advisories")]
    pub advisories: Vec<String>,
    /// Refuses collateral from an earlier round of Intel's ratings, even before it expires.
    pub min_tcb_evaluation: u32,
    /// Trusted in place of Intel's root. Every result is then marked as simulated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_root: Option<TestRoot>,
}

impl Policy {
    pub(super) fn judge(&self, Attested { measurement, tcb, .. }: &Attested) -> Result<(), Refusal> {
        if self.measurements.is_empty() {
            return Err(Refusal::NoMeasurements(*measurement));
        }
        if !self.measurements.contains(measurement) {
            return Err(Refusal::Measurement(*measurement));
        }
        if tcb.evaluation < self.min_tcb_evaluation {
            return Err(Refusal::OldEvaluation { found: tcb.evaluation, least: self.min_tcb_evaluation });
        }
        let advisories: Vec<_> = tcb.advisories.iter().filter(|id| !self.advisories.contains(id)).cloned().collect();
        if tcb.status != TcbStatus::UpToDate && !self.tcb_statuses.contains(&tcb.status) {
            return Err(Refusal::TcbStatus { status: tcb.status, advisories });
        }
        if advisories.is_empty() { Ok(()) } else { Err(Refusal::Advisories(advisories)) }
    }
}

fn statuses<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<TcbStatus>, D::Error> {
    let names = ACCEPTABLE.map(|status| status.to_string());
    let parse = |text: &String| match names.iter().position(|name| name.eq_ignore_ascii_case(text.trim())) {
        Some(index) => Ok(ACCEPTABLE[index]),
        None => Err(D::Error::custom(format!("{text:?} is no TCB status that can be accepted: {}", names.join(", ")))),
    };
    Vec::deserialize(deserializer)?.iter().map(parse).collect()
}

fn advisories<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let parse = |text: &String| {
        let id = text.trim().to_ascii_uppercase();
        let is_one = id.starts_with("INTEL-") && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_one.then_some(id).ok_or_else(|| D::Error::custom(format!("{text:?} is no advisory like INTEL-SA-00615")))
    };
    Vec::deserialize(deserializer)?.iter().map(parse).collect()
}

/// MRENCLAVE: the SHA-256 of an enclave's `.sgxs` file. As text it is hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Measurement(pub [u8; 32]);

impl FromStr for Measurement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bytes = FromHex::from_hex(text.trim());
        bytes.map(Self).map_err(|_| format!("{text:?} is no measurement, which has 64 hexadecimal digits"))
    }
}

impl TryFrom<String> for Measurement {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Measurement> for String {
    fn from(measurement: Measurement) -> Self {
        measurement.to_string()
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The root certificate of a simulator. As text it is PEM.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TestRoot(pub(crate) Vec<u8>);

impl TestRoot {
    pub(crate) fn der(&self) -> &[u8] {
        &self.0
    }
}

impl TryFrom<String> for TestRoot {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let der = pem::parse(text).map(pem::Pem::into_contents).ok().filter(|der| Certificate::from_der(der).is_ok());
        der.map(Self).ok_or("a test root must be the text of a certificate, from -----BEGIN CERTIFICATE----- on")
    }
}

impl From<TestRoot> for String {
    fn from(root: TestRoot) -> Self {
        to_pem("CERTIFICATE", root.der())
    }
}

pub(crate) fn to_pem(tag: &str, der: &[u8]) -> String {
    pem::encode_config(&pem::Pem::new(tag, der), pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF))
}
