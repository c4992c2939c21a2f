//! Stands in for an SGX platform and for Intel, with real formats under a test root.

mod authority;
mod collateral;
mod quote;

use std::time::SystemTime;

use authority::{Authority, Key};
use zeroize::Zeroizing;

use crate::{Binding, Collateral, Evidence, Measurement, Policy, TcbStatus, TestRoot, verify::policy::to_pem};

/// What a simulated quote says.
#[derive(Clone, Debug)]
pub struct SimulatedEnclave {
    /// Its MRENCLAVE.
    pub measurement: Measurement,
    /// Usually [`Binding::report_data`].
    pub report_data: [u8; 64],
    /// It was launched in debug mode.
    pub debug: bool,
    /// It was launched in 64-bit mode.
    pub mode_64_bit: bool,
    /// The rating that the collateral gives its platform.
    pub tcb_status: TcbStatus,
    /// Its platform's certificate is on the revocation list.
    pub revoked: bool,
}

impl SimulatedEnclave {
    /// A production enclave on a platform that is up to date.
    pub fn new(measurement: Measurement, report_data: [u8; 64]) -> Self {
        let tcb_status = TcbStatus::UpToDate;
        Self { measurement, report_data, debug: false, mode_64_bit: true, tcb_status, revoked: false }
    }
}

/// Why a simulator did nothing.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum SimulatorError {
    #[error("this is not a saved simulator, which is a certificate and two private keys in PEM")]
    NotSaved,
    #[error("no SGX platform has the TCB status {0}")]
    Status(TcbStatus),
    #[error("the simulator cannot issue a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("the simulator cannot sign")]
    Signature(#[from] aws_lc_rs::error::Unspecified),
}

/// A test root with its keys. Whoever holds it can make any quote that a verifier with that root accepts.
pub struct Simulator {
    root_certificate: TestRoot,
    root: Authority,
    /// Issues the platforms' certificates, and so signs the list of those that are revoked.
    platforms: Authority,
}

impl Simulator {
    /// Makes a new root.
    pub fn generate() -> Result<Self, SimulatorError> {
        let root = Authority::root(Key::generate()?);
        let root_certificate = TestRoot(root.certify_authority(&root)?);
        Ok(Self { root_certificate, root, platforms: Authority::platforms(Key::generate()?) })
    }

    /// The root's certificate and the secret keys.
    pub fn to_pem(&self) -> Zeroizing<String> {
        let [root, platforms] = [&self.root, &self.platforms].map(|ca| to_pem("PRIVATE KEY", ca.key.pkcs8()));
        Zeroizing::new([String::from(self.root()), root, platforms].concat())
    }

    /// Reads what [`Self::to_pem`] wrote.
    pub fn from_pem(text: &str) -> Result<Self, SimulatorError> {
        let blocks = pem::parse_many(text).unwrap_or_default();
        let [certificate, root, platforms] = &blocks[..] else { return Err(SimulatorError::NotSaved) };
        Ok(Self {
            root_certificate: TestRoot::try_from(certificate.to_string()).map_err(|_| SimulatorError::NotSaved)?,
            root: Authority::root(Key::from_pkcs8(root.contents())?),
            platforms: Authority::platforms(Key::from_pkcs8(platforms.contents())?),
        })
    }

    /// What a verifier has to be given. It is public.
    pub fn root(&self) -> TestRoot {
        self.root_certificate.clone()
    }

    /// The default policy, but for this root and one measurement.
    pub fn policy(&self, measurement: Measurement) -> Policy {
        Policy { measurements: vec![measurement], test_root: Some(self.root()), ..Policy::default() }
    }

    /// A version 3 quote.
    pub fn quote(&self, enclave: &SimulatedEnclave) -> Result<Vec<u8>, SimulatorError> {
        quote::make(self, enclave)
    }

    /// Collateral for every quote under this root. Like Intel's it lasts 30 days, here from an hour before `now`.
    pub fn collateral(&self, now: SystemTime) -> Result<Collateral, SimulatorError> {
        collateral::make(self, now)
    }

    /// What a sound instance would show at the time `now`.
    pub fn evidence(
        &self,
        measurement: Measurement,
        binding: Binding,
        now: SystemTime,
    ) -> Result<Evidence, SimulatorError> {
        let quote = self.quote(&SimulatedEnclave::new(measurement, binding.report_data()))?;
        Ok(Evidence { binding, quote, collateral: self.collateral(now)? })
    }

    /// The certificates in PEM, followed by the root's.
    fn chain(&self, certificates: &[&[u8]]) -> String {
        certificates.iter().chain([&self.root_certificate.der()]).map(|der| to_pem("CERTIFICATE", der)).collect()
    }
}
