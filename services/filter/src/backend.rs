//! Where the enclave runs, and who vouches for it.

use std::path::{Path, PathBuf};
use std::{process::Command, time::SystemTime};

use anyhow::{Result, ensure};
use ixward_attest::{Binding, CollateralCache, Evidence, PccsConfig, Simulator};
use ixward_proto::placement::Enclave as EnclaveKind;

use crate::{config, enclave::Enclave, members::Attester, sgx, simulated};

pub enum Backend {
    Sgx { image: PathBuf, pccs: PccsConfig, collateral: PathBuf, base: PathBuf },
    Simulated(Box<Simulator>),
}

impl Backend {
    pub fn read(config: &config::Backend, base: &Path) -> Result<Self> {
        Ok(match config {
            config::Backend::Sgx(config::Sgx { image, pccs, collateral }) => {
                let image = base.join(image);
                ensure!(image.is_file(), "enclave.sgx.image: {} is not a file", image.display());
                Self::Sgx { image, pccs: pccs.clone(), collateral: base.join(collateral), base: base.into() }
            }
            config::Backend::Simulated { authority } => {
                Self::Simulated(simulated::read_authority(&base.join(authority))?.into())
            }
        })
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Sgx { .. } => "sgx",
            Self::Simulated(_) => "simulated",
        }
    }

    pub fn kind(&self) -> EnclaveKind {
        match self {
            Self::Sgx { .. } => EnclaveKind::Sgx,
            Self::Simulated(_) => EnclaveKind::Simulated,
        }
    }

    pub fn command(&self) -> Result<Command> {
        match self {
            Self::Sgx { image, .. } => sgx::command(image),
            Self::Simulated(_) => simulated::command(),
        }
    }

    pub async fn attester(self, enclave: &Enclave, binding: Binding) -> Result<Attester> {
        Ok(match self {
            Self::Sgx { pccs, collateral, base, .. } => {
                let quote = sgx::quote(enclave).await?;
                let cache = CollateralCache::open(&pccs, &base, collateral, None)?;
                let evidence = move || -> Result<_> {
                    let collateral = cache.get(&quote, SystemTime::now())?;
                    Ok(Evidence { binding, quote: quote.clone(), collateral })
                };
                // Fetched now, so that the first member under attack does not need the PCCS.
                evidence()?;
                Box::new(evidence)
            }
            Self::Simulated(simulator) => Box::new(move || simulated::evidence(&simulator, binding)),
        })
    }
}
