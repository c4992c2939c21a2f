//! Whether a quote is authentic. dcap-qvl decides, and the rest finds out why it said no.

use std::time::SystemTime;

use dcap_qvl::{QuoteClaims, QuotePolicy, intel, quote::Quote, verify::QuoteVerifier};
use x509_cert::{Certificate, der::Decode};

use super::{Collateral, Refusal, TestRoot, refusal::printable, unix_seconds};

/// A quote with its three certificates has under 5 KiB.
const MAX_QUOTE_BYTES: usize = 16 << 10;
/// The type of certification data that is a PCK certificate chain.
pub(crate) const PCK_CHAIN: u16 = 5;
const INTEL_ROOT: &str = "CN=Intel SGX Root CA";

/// The certificates in a quote, the platform's first. They are not verified.
pub(crate) fn certificates(quote: &[u8]) -> Result<Vec<Vec<u8>>, Refusal> {
    Refusal::check_size("quote", quote.len(), MAX_QUOTE_BYTES)?;
    let quote = Quote::parse(quote).map_err(|error| Refusal::malformed("quote", error))?;
    if !quote.report.is_sgx() {
        return Err(Refusal::NotSgx);
    }
    if quote.inner_cert_type() != PCK_CHAIN {
        return Err(Refusal::NoCertificate);
    }
    intel::extract_cert_chain(&quote).map_err(|error| Refusal::malformed("quote", error))
}

/// Checks every signature, date and revocation list, but applies no policy.
pub(crate) fn authenticate(
    quote: &[u8],
    collateral: &Collateral,
    test_root: Option<&TestRoot>,
    now: SystemTime,
) -> Result<QuoteClaims, Refusal> {
    let (now, chain) = (unix_seconds(now), certificates(quote)?);
    check_named_root(&chain, test_root)?;
    collateral.check(now)?;
    let verifier = test_root.map_or_else(QuoteVerifier::new_prod, |root| QuoteVerifier::new(root.der().to_vec()));
    // Debug enclaves get a refusal of their own from the caller.
    let verifier = verifier.allow_debug(true);
    verifier.verify_with_policy(quote, collateral, now, &QuotePolicy::claims_only(now)).map_err(|error| {
        // The library's errors are text, so tests hold these matches in place.
        let reason = format!("{error:#}");
        if reason.ends_with("CertRevoked") || reason == "TCB status is invalid: Revoked" {
            Refusal::Revoked
        } else if reason.contains("CrlExpired") || reason.contains("CertExpired") {
            Refusal::stale("a revocation list or certificate has expired".into(), now)
        } else {
            Refusal::NotAuthentic(printable(&reason))
        }
    })
}

/// The quote's copy of its root is never trusted. It only tells a forgery from a quote that is meant for another root.
fn check_named_root(chain: &[Vec<u8>], test_root: Option<&TestRoot>) -> Result<(), Refusal> {
    let named = chain.last().ok_or(Refusal::NoCertificate)?;
    match test_root {
        Some(root) if root.der() == named => Ok(()),
        Some(_) => Err(Refusal::OtherRoot),
        None => {
            let named = Certificate::from_der(named).map_err(|error| Refusal::malformed("quote", error))?;
            let is_intel = named.tbs_certificate().subject().to_string().contains(INTEL_ROOT);
            if is_intel { Ok(()) } else { Err(Refusal::Simulated) }
        }
    }
}
