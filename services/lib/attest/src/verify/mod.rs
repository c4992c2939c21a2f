//! Judging a quote. Nothing here does I/O or reads a clock.

pub(crate) mod chain;
pub(crate) mod collateral;
pub(crate) mod evidence;
pub(crate) mod policy;
mod refusal;

use std::{
    fmt,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use chain::authenticate;
pub use collateral::Collateral;
pub use dcap_qvl::TcbStatus;
pub use evidence::{Evidence, Record};
pub use policy::{Measurement, Policy, TestRoot};
pub use refusal::Refusal;

/// Bits of the first byte of ATTRIBUTES (Intel SDM, volume 3D). The host sets them, and MRENCLAVE does not cover them.
pub(crate) const DEBUG: u8 = 1 << 1;
pub(crate) const MODE_64_BIT: u8 = 1 << 2;

/// What an accepted quote proves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attested {
    /// The code that runs.
    pub measurement: Measurement,
    /// What that code said. [`Evidence::verify`] compares it with a [`Binding`](crate::Binding).
    pub report_data: [u8; 64],
    /// The state of the platform.
    pub tcb: Tcb,
    /// It was verified under a test root, and so proves nothing about hardware.
    pub simulated: bool,
    /// When the first part of the collateral expires.
    pub expires: SystemTime,
}

/// How Intel rates a platform's trusted computing base: its microcode, firmware and quoting enclave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tcb {
    /// The rating.
    pub status: TcbStatus,
    /// The security advisories behind it.
    pub advisories: Vec<String>,
    /// Counts Intel's rounds of rating.
    pub evaluation: u32,
}

impl fmt::Display for Attested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.simulated { "simulated" } else { "SGX" };
        write!(f, "{kind} enclave {}, TCB {}", self.measurement, self.tcb.status)
    }
}

/// Checks that a version 3 quote is authentic at the time `now`, and that the policy accepts what it says.
///
/// Both the quote and the collateral may come from an adversary.
pub fn verify(quote: &[u8], collateral: &Collateral, policy: &Policy, now: SystemTime) -> Result<Attested, Refusal> {
    let claims = authenticate(quote, collateral, policy.test_root.as_ref(), now)?;
    let report = claims.report.as_sgx().ok_or(Refusal::NotSgx)?;
    if report.attributes[0] & DEBUG != 0 {
        return Err(Refusal::Debug);
    }
    if report.attributes[0] & MODE_64_BIT == 0 {
        return Err(Refusal::Not64Bit);
    }
    let tcb = claims.tcb;
    let attested = Attested {
        measurement: Measurement(report.mr_enclave),
        report_data: report.report_data,
        tcb: Tcb { status: tcb.status, advisories: tcb.advisory_ids, evaluation: tcb.eval_data_number },
        simulated: policy.test_root.is_some(),
        expires: UNIX_EPOCH + Duration::from_secs(claims.earliest_expiration_date),
    };
    policy.judge(&attested)?;
    Ok(attested)
}

/// Seconds since 1970, within the years that a certificate and RFC 3339 can name.
pub(crate) fn unix_seconds(time: SystemTime) -> u64 {
    const END_OF_9999: u64 = 253_402_300_799;
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().min(END_OF_9999)
}

pub(crate) fn date(seconds: u64) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds)).to_string()
}
