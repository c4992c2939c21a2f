//! Version 3 TCB info and version 2 QE identity, for one imaginary model of platform.

use std::time::SystemTime;

use serde_json::json;

use super::{
    Simulator, SimulatorError,
    authority::{Key, leaf},
};
use crate::{
    Collateral, TcbStatus,
    verify::{date, unix_seconds},
};

/// The family, model, stepping and platform type, which select the TCB info.
pub const FMSPC: [u8; 6] = *b"ixward";
pub const PCE_SVN: u16 = 1;
pub const QE_SIGNER: [u8; 32] = [0x51; 32];
pub const QE_PRODUCT: u16 = 1;
pub const QE_SVN: u16 = 1;
pub const REVOKED_SERIAL: u64 = 2;

/// From worst to best. A level's place is the security version that a platform needs for it.
pub const LEVELS: [(TcbStatus, &[&str]); 7] = [
    (TcbStatus::Revoked, &[]),
    (TcbStatus::OutOfDateConfigurationNeeded, &["INTEL-SA-00828", "INTEL-SA-00289"]),
    (TcbStatus::OutOfDate, &["INTEL-SA-00828"]),
    (TcbStatus::ConfigurationAndSWHardeningNeeded, &["INTEL-SA-00289", "INTEL-SA-00615"]),
    (TcbStatus::ConfigurationNeeded, &["INTEL-SA-00289"]),
    (TcbStatus::SWHardeningNeeded, &["INTEL-SA-00615"]),
    (TcbStatus::UpToDate, &[]),
];

/// For verifiers whose clocks are behind.
const BACKDATED_SECONDS: u64 = 3600;
const LIFETIME_SECONDS: u64 = 30 * 86_400;

pub fn make(simulator: &Simulator, now: SystemTime) -> Result<Collateral, SimulatorError> {
    let start = unix_seconds(now).saturating_sub(BACKDATED_SECONDS);
    let valid = start..start + LIFETIME_SECONDS;
    let (issued, expires) = (date(valid.start), date(valid.end));
    let levels = LEVELS.iter().enumerate().rev().map(|(svn, (status, advisories))| {
        let tcb = json!({ "sgxtcbcomponents": vec![json!({ "svn": svn }); 16], "pcesvn": PCE_SVN });
        json!({ "tcb": tcb, "tcbDate": issued, "tcbStatus": status, "advisoryIDs": advisories })
    });
    let tcb_info = json!({
        "id": "SGX", "version": 3, "issueDate": issued, "nextUpdate": expires, "tcbEvaluationDataNumber": 1,
        "fmspc": hex::encode_upper(FMSPC), "pceId": "0000", "tcbType": 0, "tcbLevels": levels.collect::<Vec<_>>(),
    });
    let qe_identity = json!({
        "id": "QE", "version": 2, "issueDate": issued, "nextUpdate": expires, "tcbEvaluationDataNumber": 1,
        "miscselect": "00000000", "miscselectMask": "FFFFFFFF",
        "attributes": "11000000000000000000000000000000", "attributesMask": "FBFFFFFFFFFFFFFF0000000000000000",
        "mrsigner": hex::encode_upper(QE_SIGNER), "isvprodid": QE_PRODUCT,
        "tcbLevels": [{ "tcb": { "isvsvn": QE_SVN }, "tcbDate": issued, "tcbStatus": TcbStatus::UpToDate }],
    });
    let (tcb_info, qe_identity) = (tcb_info.to_string(), qe_identity.to_string());

    let signer = Key::generate()?;
    let chain = simulator.chain(&[&simulator.root.certify(&leaf("ixward simulated SGX TCB Signing"), &signer)?]);
    Ok(Collateral {
        root_ca_crl: simulator.root.revocation_list(&[], &valid)?,
        pck_crl: simulator.platforms.revocation_list(&[REVOKED_SERIAL], &valid)?,
        tcb_info_signature: signer.sign(tcb_info.as_bytes())?,
        tcb_info,
        tcb_info_issuer_chain: chain.clone(),
        qe_identity_signature: signer.sign(qe_identity.as_bytes())?,
        qe_identity,
        qe_identity_issuer_chain: chain,
    })
}
