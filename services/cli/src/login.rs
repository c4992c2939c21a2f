//! `ixward login`: an OIDC ID token by the device flow (RFC 8628), which needs no browser on this machine.

use std::{
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use ureq::{Agent, Body, http::Response};

use crate::output::{Output, Report, note};

const GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
/// RFC 8628 3.2 and 3.5: the pause between polls by default, and what `slow_down` adds to it.
const PAUSE_SECONDS: u64 = 5;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Arguments {
    /// The OIDC provider that the registry believes
    #[arg(long, value_name = "URL", env = "IXWARD_ISSUER")]
    issuer: String,
    /// The CA certificates that vouch for the provider [default: the system's]
    #[arg(long, value_name = "FILE", env = "IXWARD_ISSUER_CA")]
    issuer_ca: Option<PathBuf>,
    /// A public client at the provider, whose ID is the registry's OIDC audience: usually its host name
    #[arg(long, value_name = "ID", env = "IXWARD_CLIENT_ID")]
    client_id: String,
    #[command(flatten)]
    output: Output,
}

#[derive(Deserialize)]
struct Provider {
    device_authorization_endpoint: Option<String>,
    token_endpoint: String,
}

#[derive(Deserialize)]
struct Invitation {
    device_code: String,
    user_code: String,
    verification_uri: String,
    expires_in: u64,
    interval: Option<u64>,
}

#[derive(Deserialize, Serialize)]
struct Granted {
    id_token: String,
}

/// RFC 6749 5.2.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("the provider says {error}{}", .error_description.as_ref().map(|text| format!(": {text}")).unwrap_or_default())]
struct Refusal {
    error: String,
    error_description: Option<String>,
}

pub fn run(Arguments { issuer, issuer_ca, client_id, output }: Arguments) -> Result<()> {
    let agent = agent(issuer_ca.as_deref())?;
    let discovery = format!("{}/.well-known/openid-configuration", issuer.trim().trim_end_matches('/'));
    let provider: Provider = read(agent.get(&discovery).call()).with_context(|| format!("cannot read {discovery}"))?;
    let start = provider.device_authorization_endpoint.context("the provider does not offer the device flow")?;
    let form = [("client_id", client_id.as_str()), ("scope", "openid email")];
    let invitation: Invitation = read(agent.post(start).send_form(form)).context("cannot start signing in")?;
    note(&format!("Open {} and enter the code {}", invitation.verification_uri, invitation.user_code));

    let (started, mut pause) = (Instant::now(), invitation.interval.unwrap_or(PAUSE_SECONDS).max(1));
    let form = [("client_id", client_id.as_str()), ("grant_type", GRANT), ("device_code", &invitation.device_code)];
    loop {
        ensure!(started.elapsed().as_secs().saturating_add(pause) < invitation.expires_in, "the code expired unused");
        thread::sleep(Duration::from_secs(pause));
        match read::<Granted>(agent.post(&provider.token_endpoint).send_form(form)) {
            Ok(granted) => return Ok(output.print(&granted)?),
            Err(error) => match error.downcast_ref::<Refusal>().map(|refusal| refusal.error.as_str()) {
                Some("authorization_pending") => {}
                Some("slow_down") => pause += PAUSE_SECONDS,
                _ => return Err(error.context("cannot sign in")),
            },
        }
    }
}

fn agent(ca: Option<&Path>) -> Result<Agent> {
    let tls = ixward_transport::https_settings(ca)?;
    let config = Agent::config_builder().https_only(true).http_status_as_error(false).tls_config(tls);
    Ok(config.timeout_global(Some(REQUEST_TIMEOUT)).build().into())
}

fn read<T: DeserializeOwned>(answer: Result<Response<Body>, ureq::Error>) -> Result<T> {
    let mut answer = answer?;
    let body = answer.body_mut().read_to_vec()?;
    if let Ok(refusal) = serde_json::from_slice::<Refusal>(&body) {
        bail!(refusal);
    }
    ensure!(answer.status().is_success(), "the provider says {}", answer.status());
    serde_json::from_slice(&body).context("the answer is not an OIDC provider's")
}

impl Report for Granted {
    fn lines(&self) -> Vec<String> {
        vec![self.id_token.clone()]
    }
}
