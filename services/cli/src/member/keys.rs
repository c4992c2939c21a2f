//! `ixward member token` and `ixward member revoke`.

use std::{net::IpAddr, time::Duration};

use anyhow::{Result, ensure};
use ixward_directory::PublicKey;
use ixward_proto::registry::{self as proto, revoke_key_request::Target};
use serde::Serialize;

use super::Port;
use crate::{
    output::{Output, Report, note},
    registry::{Client, Registry, key_bytes, key_in},
    values::time_in,
};

#[derive(clap::Args)]
pub struct Token {
    /// Any of the port's addresses
    address: IpAddr,
    /// How long the token can be used, up to 30 days
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = humantime::parse_duration)]
    valid_for: Duration,
    /// The host name by which members reach this registry [default: the one in --registry]
    #[arg(long)]
    host: Option<String>,
}

impl Token {
    pub async fn run(self, registry: &Registry, output: Output) -> Result<()> {
        let lifetime_seconds = self.valid_for.as_secs().try_into().unwrap_or(u32::MAX);
        ensure!(lifetime_seconds > 0, "--valid-for is under a second");
        let request = proto::CreateTokenRequest { address: self.address.to_string(), lifetime_seconds };
        let answer = registry.ask(Client::create_token, request).await?;
        let issued = Issued {
            token: format!("{}@{}", answer.token, self.host.as_deref().unwrap_or(registry.endpoint.host()).trim()),
            expires: time_in(answer.expires),
            port: answer.port.unwrap_or_default().into(),
        };
        note(&format!("This token enrols one key for {} until {}.", issued.port.name(), issued.expires));
        Ok(output.print(&issued)?)
    }
}

#[derive(Serialize)]
struct Issued {
    token: String,
    expires: String,
    port: Port,
}

impl Report for Issued {
    fn lines(&self) -> Vec<String> {
        vec![self.token.clone()]
    }
}

#[derive(clap::Args)]
pub struct Revoke {
    /// A public key, or an address of the port whose key it is
    #[arg(value_name = "KEY_OR_ADDRESS", value_parser = parse_target)]
    target: Target,
    /// Why, for the audit log
    #[arg(long)]
    reason: Option<String>,
}

fn parse_target(text: &str) -> Result<Target, &'static str> {
    let address = text.trim().parse().map(|address: IpAddr| Target::Address(address.to_string()));
    address
        .or_else(|_| text.parse().map(|key| Target::Key(key_bytes(&key))))
        .map_err(|_| "expected a public key or an IP address")
}

impl Revoke {
    pub async fn run(self, registry: &Registry, output: Output) -> Result<()> {
        let request = proto::RevokeKeyRequest { target: Some(self.target), reason: self.reason.unwrap_or_default() };
        let keys = registry.ask(Client::revoke_key, request).await?.keys;
        Ok(output.print(&Revoked { revoked: keys.iter().filter_map(|key| key_in(key)).collect() })?)
    }
}

#[derive(Serialize)]
struct Revoked {
    revoked: Vec<PublicKey>,
}

impl Report for Revoked {
    fn lines(&self) -> Vec<String> {
        self.revoked.iter().map(|key| format!("Revoked {key}")).collect()
    }
}
