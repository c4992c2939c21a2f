//! The simulator's keys, certificates and revocation lists.

use std::{ops::Range, time::Duration};

use aws_lc_rs::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair},
};
use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, DnType, IsCa, Issuer, KeyIdMethod, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, RevokedCertParams, date_time_ymd,
};

use super::SimulatorError;

/// A P-256 key, as every key in DCAP is.
pub struct Key(KeyPair);

impl Key {
    pub fn generate() -> Result<Self, SimulatorError> {
        Ok(Self(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?))
    }

    pub fn from_pkcs8(der: &[u8]) -> Result<Self, SimulatorError> {
        let pair = KeyPair::from_pkcs8_der_and_sign_algo(&der.into(), &PKCS_ECDSA_P256_SHA256);
        pair.map(Self).map_err(|_| SimulatorError::NotSaved)
    }

    pub fn pkcs8(&self) -> &[u8] {
        self.0.serialized_der()
    }

    /// x and y, without SEC 1's leading tag.
    pub fn point(&self) -> &[u8] {
        &self.0.public_key_raw()[1..]
    }

    /// r and s, as quotes and collateral have them.
    pub fn sign(&self, message: &[u8]) -> Result<Vec<u8>, SimulatorError> {
        let pair = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, self.pkcs8())
            .map_err(aws_lc_rs::error::Unspecified::from)?;
        Ok(pair.sign(&SystemRandom::new(), message)?.as_ref().to_vec())
    }
}

/// A certificate that signs no others, and that lasts as long as the root.
pub fn leaf(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (date_time_ymd(2000, 1, 1), date_time_ymd(2200, 1, 1));
    params.is_ca = IsCa::ExplicitNoCa;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params
}

pub struct Authority {
    params: CertificateParams,
    pub key: Key,
}

impl Authority {
    pub fn root(key: Key) -> Self {
        Self::new("ixward simulated SGX Root CA", 1, key)
    }

    /// A PCCS is asked for the "processor" or the "platform" list, by the word in this name.
    pub fn platforms(key: Key) -> Self {
        Self::new("ixward simulated SGX PCK Processor CA", 0, key)
    }

    fn new(name: &str, authorities_below: u8, key: Key) -> Self {
        let mut params = leaf(name);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(authorities_below));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Self { params, key }
    }

    pub fn certify(&self, subject: &CertificateParams, key: &Key) -> Result<Vec<u8>, SimulatorError> {
        Ok(subject.signed_by(&key.0, &self.issuer())?.der().to_vec())
    }

    pub fn certify_authority(&self, subject: &Self) -> Result<Vec<u8>, SimulatorError> {
        self.certify(&subject.params, &subject.key)
    }

    /// `valid` is in seconds since 1970.
    pub fn revocation_list(&self, serials: &[u64], valid: &Range<u64>) -> Result<Vec<u8>, SimulatorError> {
        let [this_update, next_update] =
            [valid.start, valid.end].map(|seconds| date_time_ymd(1970, 1, 1) + Duration::from_secs(seconds));
        let entry = |&serial: &u64| RevokedCertParams {
            serial_number: serial.into(),
            revocation_time: this_update,
            reason_code: None,
            invalidity_date: None,
        };
        let list = CertificateRevocationListParams {
            this_update,
            next_update,
            crl_number: 1.into(),
            issuing_distribution_point: None,
            revoked_certs: serials.iter().map(entry).collect(),
            key_identifier_method: KeyIdMethod::Sha256,
        };
        Ok(list.signed_by(&self.issuer())?.der().to_vec())
    }

    fn issuer(&self) -> Issuer<'_, &KeyPair> {
        Issuer::from_params(&self.params, &self.key.0)
    }
}
