//! Version 4 of the PCCS's API.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use percent_encoding::percent_decode;
use serde::Deserialize;
use serde_json::value::RawValue;
use ureq::{
    Agent,
    http::{HeaderMap, StatusCode, Uri},
};

use super::{Model, PccsConfig};
use crate::{Collateral, Refusal, verify::collateral::MAX_COLLATERAL_BYTES};

const API: &str = "/sgx/certification/v4";
const LONGEST_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Client {
    agent: Agent,
    url: String,
    timeout: Duration,
}

/// The signature is over the document's bytes as they were sent.
#[derive(Deserialize)]
struct Signed {
    #[serde(rename = "tcbInfo", alias = "enclaveIdentity")]
    document: Box<RawValue>,
    #[serde(with = "hex")]
    signature: Vec<u8>,
}

impl Client {
    /// It uses no proxy and follows no redirect, so it speaks to the configured host alone.
    pub fn new(config: &PccsConfig, base: &Path) -> Result<Self> {
        // Intel's own configuration file has the address with the API's path.
        let url = config.url.trim().trim_end_matches('/').trim_end_matches(API);
        let usable = |url: Uri| url.scheme_str() == Some("https") && url.query().is_none();
        ensure!(url.parse().is_ok_and(usable), "the PCCS's url must be like https://pccs.example.net:8081");
        let timeout = config.timeout;
        ensure!(!timeout.is_zero() && timeout <= LONGEST_TIMEOUT, "the PCCS's timeout must be above 0 and at most 10m");

        let tls = ixward_transport::https_settings(config.ca_file.as_ref().map(|file| base.join(file)).as_deref())?;
        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(0);
        Ok(Self { agent: agent.tls_config(tls).build().into(), url: format!("{url}{API}"), timeout })
    }

    /// The answers are not verified.
    pub fn fetch(&self, Model { fmspc, ca }: &Model) -> Result<Collateral> {
        let deadline = Instant::now() + self.timeout;
        let (tcb, tcb_info_issuer_chain) =
            self.ask(&format!("tcb?fmspc={fmspc}"), deadline, signed("TCB-Info-Issuer-Chain"))?;
        let (qe, qe_identity_issuer_chain) =
            self.ask("qe/identity", deadline, signed("SGX-Enclave-Identity-Issuer-Chain"))?;
        Ok(Collateral {
            pck_crl: self.ask(&format!("pckcrl?ca={ca}&encoding=der"), deadline, |_, body| Ok(body))?,
            root_ca_crl: self
                .ask("rootcacrl", deadline, |_, body| hex::decode(body).context("it is not hexadecimal"))?,
            tcb_info: tcb.document.get().to_owned(),
            tcb_info_signature: tcb.signature,
            tcb_info_issuer_chain,
            qe_identity: qe.document.get().to_owned(),
            qe_identity_signature: qe.signature,
            qe_identity_issuer_chain,
        })
    }

    fn ask<T>(&self, path: &str, deadline: Instant, read: impl Fn(&HeaderMap, Vec<u8>) -> Result<T>) -> Result<T> {
        let answer = self.get(path, deadline).and_then(|(headers, body)| read(&headers, body));
        answer.with_context(|| format!("the PCCS gave no usable answer to {API}/{path}"))
    }

    fn get(&self, path: &str, deadline: Instant) -> Result<(HeaderMap, Vec<u8>)> {
        let left = deadline.saturating_duration_since(Instant::now());
        let request = self.agent.get(format!("{}/{path}", self.url)).config().timeout_global(Some(left)).build();
        let (head, mut body) = request.call()?.into_parts();
        match head.status {
            StatusCode::OK => Ok((head.headers, body.with_config().limit(MAX_COLLATERAL_BYTES as u64).read_to_vec()?)),
            StatusCode::NOT_FOUND => bail!("it has no such data: check its url, and that it knows the platform"),
            status => bail!("its status is {status}"),
        }
    }
}

/// Reads a signed document, and its signer's certificates from the header of this name.
fn signed(header: &str) -> impl Fn(&HeaderMap, Vec<u8>) -> Result<(Signed, String)> {
    move |headers, body| {
        let chain = headers.get(header).ok_or_else(|| anyhow!("it lacks the header {header}"))?;
        let signed = serde_json::from_slice(&body).map_err(|error| Refusal::malformed("answer", error))?;
        Ok((signed, percent_decode(chain.as_bytes()).decode_utf8()?.into_owned()))
    }
}
