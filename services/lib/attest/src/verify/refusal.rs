//! Why an enclave is not trusted, and what would change that.

use std::fmt::Display;

use super::{Measurement, TcbStatus, date};

const MAX_REASON_CHARS: usize = 300;

/// Names in backquotes are settings of the [`Policy`](super::Policy).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Refusal {
    #[error("the {what} is malformed ({why}): get an undamaged copy")]
    Malformed { what: &'static str, why: String },
    #[error("the {what} has {size} bytes, where a real one stays far below the limit of {limit}")]
    TooLarge { what: &'static str, size: usize, limit: usize },
    #[error("the quote is from a TDX virtual machine, and only an SGX enclave is accepted")]
    NotSgx,
    #[error(
        "the quote lacks its platform's certificate: the filter's host needs Intel's quote provider library \
         (libsgx-dcap-default-qpl), set to use a PCCS that knows the platform"
    )]
    NoCertificate,
    #[error(
        "the quote is not under Intel's root, so the enclave is simulated and protects nothing: \
         to accept it in a test, set `test-root` to the simulator's certificate"
    )]
    Simulated,
    #[error(
        "the quote is not under `test-root`: set that to the certificate of the instance's simulator, \
         or remove it to accept real SGX"
    )]
    OtherRoot,
    #[error("the collateral is stale at {now}, as {why}: refresh it from the PCCS, or correct this machine's clock")]
    Stale { why: String, now: String },
    #[error("the collateral was issued at {issued}, but it is only {now}: correct this machine's clock")]
    Early { issued: String, now: String },
    #[error(
        "the quote and its collateral do not verify ({0}): one is damaged or forged, \
         or they are for different platforms, and no setting accepts that"
    )]
    NotAuthentic(String),
    #[error("the platform is revoked, and no setting accepts that: its operator has to update or replace it")]
    Revoked,
    #[error("the enclave runs in debug mode, in which its host can read and change it: launch it without debug")]
    Debug,
    #[error("the enclave was launched in 32-bit mode, in which its code means something else: launch it as 64-bit")]
    Not64Bit,
    #[error(
        "no enclave is allowed yet: set `measurements` to the MRENCLAVE of a build that you trust (this one has {0})"
    )]
    NoMeasurements(Measurement),
    #[error("the enclave's measurement {0} is not allowed: add it to `measurements` only if you trust that build")]
    Measurement(Measurement),
    #[error(
        "the collateral is from TCB evaluation {found}, and `min-tcb-evaluation` is {least}: \
         refresh it from the PCCS, or lower that"
    )]
    OldEvaluation { found: u32, least: u32 },
    #[error(
        "the platform's TCB status is {status}: its operator has to update or reconfigure it, \
         or you accept the risk by adding {status} to `tcb-statuses`{}",
        if .advisories.is_empty() { String::new() } else { format!(" and {} to `advisories`", .advisories.join(", ")) }
    )]
    TcbStatus { status: TcbStatus, advisories: Vec<String> },
    #[error(
        "the platform is affected by {}: its operator has to update or reconfigure it, \
         or you accept the risk by adding that to `advisories`",
        .0.join(", ")
    )]
    Advisories(Vec<String>),
    #[error("the quote vouches for other keys than those shown with it: someone may stand between you and the enclave")]
    OtherKeys,
    #[error(
        "the enclave trusts other operator keys than you do, and so another directory: \
         the filter and the verifier need the same keys for the exchange and its partner"
    )]
    OtherOperators,
}

impl Refusal {
    pub(crate) fn malformed(what: &'static str, why: impl Display) -> Self {
        Self::Malformed { what, why: printable(&format!("{why:#}")) }
    }

    pub(super) fn stale(why: String, now: u64) -> Self {
        Self::Stale { why, now: date(now) }
    }

    pub(super) fn check_size(what: &'static str, size: usize, limit: usize) -> Result<(), Self> {
        if size <= limit { Ok(()) } else { Err(Self::TooLarge { what, size, limit }) }
    }
}

/// A parser's error may quote the input, which must not reach a terminal as it is.
pub(super) fn printable(text: &str) -> String {
    text.chars().take(MAX_REASON_CHARS).map(|c| if c.is_ascii_graphic() { c } else { ' ' }).collect()
}
