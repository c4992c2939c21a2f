//! The bytes of a version 3 ECDSA quote, and the PCK certificate inside it.

use dcap_qvl::INTEL_QE_VENDOR_ID;
use rcgen::CustomExtension;
use sha2::{Digest, Sha256};
use yasna::{DERWriter, DERWriterSeq, models::ObjectIdentifier};

use super::{
    SimulatedEnclave, Simulator, SimulatorError,
    authority::{Key, leaf},
    collateral::{FMSPC, LEVELS, PCE_SVN, QE_PRODUCT, QE_SIGNER, QE_SVN, REVOKED_SERIAL},
};
use crate::verify::{DEBUG, MODE_64_BIT, chain::PCK_CHAIN};

const VERSION: u16 = 3;
const ECDSA_P256: u16 = 2;
const TEE_SGX: u32 = 0;
const INITIALISED: u8 = 1;
const PROVISION_KEY: u8 = 1 << 4;
const SGX_EXTENSION: [u64; 7] = [1, 2, 840, 113_741, 1, 13, 1];
const QE_AUTHENTICATION: [u8; 32] = [0; 32];

/// The fields of an enclave's report that are not left zero.
struct Report<'a> {
    cpu_svn: u8,
    attributes: u8,
    measurement: [u8; 32],
    signer: [u8; 32],
    product: u16,
    svn: u16,
    data: &'a [u8],
}

impl Report<'_> {
    fn encode(&self) -> [u8; 384] {
        let mut bytes = [0; 384];
        let mut put = |offset: usize, field: &[u8]| bytes[offset..][..field.len()].copy_from_slice(field);
        put(0, &[self.cpu_svn; 16]);
        put(48, &[INITIALISED | self.attributes]);
        put(64, &self.measurement);
        put(128, &self.signer);
        put(256, &self.product.to_le_bytes());
        put(258, &self.svn.to_le_bytes());
        put(320, self.data);
        bytes
    }
}

pub fn make(simulator: &Simulator, enclave: &SimulatedEnclave) -> Result<Vec<u8>, SimulatorError> {
    let level = LEVELS.iter().position(|(status, _)| *status == enclave.tcb_status);
    let cpu_svn = level.ok_or(SimulatorError::Status(enclave.tcb_status))? as u8;
    let (platform_key, attestation_key) = (Key::generate()?, Key::generate()?);

    let mut platform = leaf("ixward simulated SGX PCK Certificate");
    platform.serial_number = enclave.revoked.then(|| REVOKED_SERIAL.into());
    platform.custom_extensions.push(CustomExtension::from_oid_content(&SGX_EXTENSION, sgx_extension(cpu_svn)));
    let chain = simulator.chain(&[
        &simulator.platforms.certify(&platform, &platform_key)?,
        &simulator.root.certify_authority(&simulator.platforms)?,
    ]);

    let report = Report {
        cpu_svn,
        attributes: if enclave.debug { DEBUG } else { 0 } | if enclave.mode_64_bit { MODE_64_BIT } else { 0 },
        measurement: enclave.measurement.0,
        signer: [0; 32],
        product: 0,
        svn: 0,
        data: &enclave.report_data,
    };
    let qe_report = Report {
        cpu_svn,
        attributes: MODE_64_BIT | PROVISION_KEY,
        measurement: [0; 32],
        signer: QE_SIGNER,
        product: QE_PRODUCT,
        svn: QE_SVN,
        data: &Sha256::new().chain_update(attestation_key.point()).chain_update(QE_AUTHENTICATION).finalize(),
    }
    .encode();

    let signed = [
        &VERSION.to_le_bytes()[..],
        &ECDSA_P256.to_le_bytes(),
        &TEE_SGX.to_le_bytes(),
        &QE_SVN.to_le_bytes(),
        &PCE_SVN.to_le_bytes(),
        &INTEL_QE_VENDOR_ID,
        &[0; 20],
        &report.encode(),
    ]
    .concat();
    let proof = [
        &attestation_key.sign(&signed)?,
        attestation_key.point(),
        &qe_report,
        &platform_key.sign(&qe_report)?,
        &(QE_AUTHENTICATION.len() as u16).to_le_bytes(),
        &QE_AUTHENTICATION,
        &PCK_CHAIN.to_le_bytes(),
        &(chain.len() as u32).to_le_bytes(),
        chain.as_bytes(),
    ]
    .concat();
    Ok([&signed[..], &(proof.len() as u32).to_le_bytes(), &proof].concat())
}

/// The platform's ID, TCB, PCE ID, model and type.
fn sgx_extension(cpu_svn: u8) -> Vec<u8> {
    let tcb = |tcb: &mut DERWriterSeq<'_>| {
        for component in 1..=16 {
            field(tcb, &[2, component], |value| value.write_u8(cpu_svn));
        }
        field(tcb, &[2, 17], |value| value.write_u16(PCE_SVN));
        field(tcb, &[2, 18], |value| value.write_bytes(&[cpu_svn; 16]));
    };
    yasna::construct_der(|writer| {
        writer.write_sequence(|fields| {
            field(fields, &[1], |value| value.write_bytes(&[0; 16]));
            field(fields, &[2], |value| value.write_sequence(tcb));
            field(fields, &[3], |value| value.write_bytes(&[0; 2]));
            field(fields, &[4], |value| value.write_bytes(&FMSPC));
            field(fields, &[5], |value| value.write_enum(0));
        });
    })
}

fn field(fields: &mut DERWriterSeq<'_>, arcs: &[u64], value: impl FnOnce(DERWriter<'_>)) {
    fields.next().write_sequence(|pair| {
        pair.next().write_oid(&ObjectIdentifier::new([&SGX_EXTENSION, arcs].concat()));
        value(pair.next());
    });
}
