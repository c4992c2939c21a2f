//! What Intel publishes about a model of platform, and a quote is judged against.

use std::{ops::Range, time::SystemTime};

use dcap_qvl::QuoteCollateralV3;
use serde::{Deserialize, Serialize};

use super::{Refusal, date, unix_seconds};

/// Intel's has under 20 KiB. This leaves room for 10,000 revoked platforms.
pub(crate) const MAX_COLLATERAL_BYTES: usize = 512 << 10;
const SIGNATURE_BYTES: usize = 64;

/// All of it is signed under the root, so it needs no trusted carrier. As JSON it has dcap-qvl's layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Collateral {
    /// The root's revocation list, in DER.
    #[serde(with = "hex")]
    pub root_ca_crl: Vec<u8>,
    /// The list of revoked platforms, in DER.
    #[serde(with = "hex")]
    pub pck_crl: Vec<u8>,
    /// The rating of each level of microcode: JSON, exactly as it was signed.
    pub tcb_info: String,
    /// ECDSA's r and s.
    #[serde(with = "hex")]
    pub tcb_info_signature: Vec<u8>,
    /// The signer's certificate and the root's, in PEM.
    pub tcb_info_issuer_chain: String,
    /// The identity of the quoting enclave: JSON, exactly as it was signed.
    pub qe_identity: String,
    /// ECDSA's r and s.
    #[serde(with = "hex")]
    pub qe_identity_signature: Vec<u8>,
    /// The signer's certificate and the root's, in PEM.
    pub qe_identity_issuer_chain: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Dates {
    #[serde(with = "humantime_serde")]
    issue_date: SystemTime,
    #[serde(with = "humantime_serde")]
    next_update: SystemTime,
}

impl Collateral {
    /// Checks the sizes, and the dates that it claims.
    pub(super) fn check(&self, now: u64) -> Result<(), Refusal> {
        let texts = [&self.tcb_info, &self.tcb_info_issuer_chain, &self.qe_identity, &self.qe_identity_issuer_chain];
        let binaries = [&self.root_ca_crl, &self.pck_crl, &self.tcb_info_signature, &self.qe_identity_signature];
        let size = texts.map(String::len).iter().chain(&binaries.map(Vec::len)).sum();
        Refusal::check_size("collateral", size, MAX_COLLATERAL_BYTES)?;
        if [self.tcb_info_signature.len(), self.qe_identity_signature.len()] != [SIGNATURE_BYTES; 2] {
            return Err(Refusal::malformed("collateral", "a signature has the wrong length"));
        }

        let valid = self.validity()?;
        if now < valid.start {
            return Err(Refusal::Early { issued: date(valid.start), now: date(now) });
        }
        if now > valid.end {
            return Err(Refusal::stale(format!("it expired at {}", date(valid.end)), now));
        }
        Ok(())
    }

    /// When both documents claim to hold, in seconds since 1970. The revocation lists have dates of their own.
    pub(crate) fn validity(&self) -> Result<Range<u64>, Refusal> {
        let (tcb, qe) = (dates("TCB info", &self.tcb_info)?, dates("QE identity", &self.qe_identity)?);
        Ok(tcb.start.max(qe.start)..tcb.end.min(qe.end))
    }
}

fn dates(name: &'static str, json: &str) -> Result<Range<u64>, Refusal> {
    let dates: Dates = serde_json::from_str(json).map_err(|error| Refusal::malformed(name, error))?;
    Ok(unix_seconds(dates.issue_date)..unix_seconds(dates.next_update))
}

impl From<&Collateral> for QuoteCollateralV3 {
    fn from(collateral: &Collateral) -> Self {
        let own = collateral.clone();
        Self {
            root_ca_crl: own.root_ca_crl,
            pck_crl: own.pck_crl,
            tcb_info: own.tcb_info,
            tcb_info_signature: own.tcb_info_signature,
            tcb_info_issuer_chain: own.tcb_info_issuer_chain,
            qe_identity: own.qe_identity,
            qe_identity_signature: own.qe_identity_signature,
            qe_identity_issuer_chain: own.qe_identity_issuer_chain,
            // The quote has the platform's certificate, and that of the CA which signs the list.
            pck_crl_issuer_chain: String::new(),
            pck_certificate_chain: None,
        }
    }
}
