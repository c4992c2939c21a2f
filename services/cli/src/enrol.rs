//! `ixward enrol`: giving a port's key to both operators.

use std::{
    path::{self, Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use ixward_directory::{Endpoint, PublicKey, SecretKey};
use ixward_proto::registry::{self as proto, GetStatusResponse, Operator};
use ixward_service::{DirectoryConfig, first_directory, read_key, write_key};
use ixward_transport::RegistryAddress;
use serde::Serialize;
use tokio::time::timeout;

use crate::{
    member::Port,
    output::{Output, Report, note},
    registry::{Client, Registry, Token, common_root_keys, key_bytes},
    values::word_in,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The port's secret key, which is made if the file does not exist
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The exchange's registry
    #[arg(long, value_name = "HOST:PORT", env = "IXWARD_EXCHANGE")]
    exchange: Endpoint,
    /// The CA certificates that vouch for it [default: the system's]
    #[arg(long, value_name = "FILE", env = "IXWARD_EXCHANGE_CA")]
    exchange_ca: Option<PathBuf>,
    /// The token from the exchange. IXWARD_EXCHANGE_TOKEN can hold the token itself
    #[arg(long, value_name = "FILE")]
    exchange_token_file: Option<PathBuf>,
    /// The partner's registry
    #[arg(long, value_name = "HOST:PORT", env = "IXWARD_PARTNER")]
    partner: Endpoint,
    /// The CA certificates that vouch for it [default: the system's]
    #[arg(long, value_name = "FILE", env = "IXWARD_PARTNER_CA")]
    partner_ca: Option<PathBuf>,
    /// The token from the partner. IXWARD_PARTNER_TOKEN can hold the token itself
    #[arg(long, value_name = "FILE")]
    partner_token_file: Option<PathBuf>,
    /// Put --key in the place of this enrolled key, which needs no tokens
    #[arg(long, value_name = "FILE", conflicts_with_all = ["exchange_token_file", "partner_token_file"])]
    rotate_from: Option<PathBuf>,
    /// Wait until the directory lists the key, for at most this long
    #[arg(long, value_name = "DURATION", num_args = 0..=1, default_missing_value = "2m", value_parser = humantime::parse_duration)]
    wait: Option<Duration>,
    #[command(flatten)]
    output: Output,
}

/// The dealings with one operator.
struct Application {
    operator: Operator,
    address: RegistryAddress,
    token: Option<Token>,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let [exchange, partner] = arguments.applications()?;
    let old = arguments.rotate_from.as_deref().map(read_key).transpose()?.map(Arc::new);
    let has_claim = old.is_some() || exchange.token.is_some() || partner.token.is_some();
    ensure!(has_claim || arguments.key.exists(), "give --exchange-token-file and --partner-token-file");
    let key = Arc::new(read_or_make_key(&arguments.key)?);
    ensure!(old.as_ref().is_none_or(|old| old.public() != key.public()), "--key must be a new key, not the old one");

    let outcomes = tokio::join!(exchange.submit(&key, old.as_ref()), partner.submit(&key, old.as_ref()));
    for (application, outcome) in [(&exchange, &outcomes.0), (&partner, &outcomes.1)] {
        note(&match outcome {
            Ok((port, _)) => format!("The {} has the key for {}.", application.name(), port.name()),
            Err(error) => format!("The {} does not have the key: {error:#}", application.name()),
        });
    }
    let (Ok((port, at_exchange)), Ok((other_port, at_partner))) = outcomes else {
        bail!(
            "the key needs both operators. Keep {}, and run this again once that is put right",
            arguments.key.display()
        );
    };
    ensure!(
        port.asn == other_port.asn && port.addresses.iter().any(|address| other_port.addresses.contains(address)),
        "the two tokens were for different ports, so the directory will list neither: ask the operators for new ones"
    );
    let operators = common_root_keys(&at_exchange, &at_partner)?;
    let directory = DirectoryConfig {
        exchange_key: operators.exchange,
        partner_key: operators.partner,
        file: None,
        registries: vec![exchange.address, partner.address],
        accepted: None,
    };
    if let Some(patience) = arguments.wait {
        note(&format!(
            "Version {} of the directory lists the key.",
            wait_until_listed(&directory, &key, patience).await?
        ));
    }
    note(if old.is_some() {
        "Restart the agent with the new key."
    } else {
        "Put this section in the agent's configuration. First confirm each root key with its operator, by another channel."
    });
    let listed = arguments.wait.is_some() || port.state == "listed" || other_port.state == "listed";
    let enrolled = Enrolled { public_key: key.public(), asn: port.asn, addresses: port.addresses, listed, directory };
    Ok(arguments.output.print(&enrolled)?)
}

impl Arguments {
    fn applications(&self) -> Result<[Application; 2]> {
        let application = |operator, endpoint: &Endpoint, ca: &Option<PathBuf>, file: &Option<PathBuf>, variable| {
            let address =
                RegistryAddress { endpoint: endpoint.clone(), ca: ca.as_ref().map(path::absolute).transpose()? };
            anyhow::Ok(Application { operator, address, token: Token::find(file.as_deref(), variable)? })
        };
        let both = [
            application(
                Operator::Exchange,
                &self.exchange,
                &self.exchange_ca,
                &self.exchange_token_file,
                "IXWARD_EXCHANGE_TOKEN",
            )?,
            application(
                Operator::Partner,
                &self.partner,
                &self.partner_ca,
                &self.partner_token_file,
                "IXWARD_PARTNER_TOKEN",
            )?,
        ];
        ensure!(
            self.exchange != self.partner,
            "--exchange and --partner are the same: each operator has its own registry"
        );
        // An operator that saw the other's token could enrol a key of its own with both.
        for (application, other) in both.iter().zip(both.iter().rev()) {
            let (name, other) = (application.name(), other.name());
            let swapped =
                application.token.as_ref().is_some_and(|token| token.parts().0.starts_with(&format!("{other}-")));
            ensure!(!swapped, "the token given for the {name} is the {other}'s, so nothing was sent");
            let (host, made_for) =
                (application.address.endpoint.host(), application.token.as_ref().and_then(|token| token.parts().1));
            if let Some(made_for) = made_for.filter(|made_for| !made_for.eq_ignore_ascii_case(host)) {
                bail!(
                    "the {name}'s token is for the registry at {made_for}, but --{name} names {host}, so nothing was sent"
                );
            }
        }
        ensure!(
            both[0].token.is_none() || both[0].token != both[1].token,
            "the tokens are the same: each operator gives its own"
        );
        Ok(both)
    }
}

impl Application {
    fn name(&self) -> String {
        word_in(self.operator.as_str_name(), "OPERATOR_")
    }

    /// Each of the three calls is safe to repeat.
    async fn submit(&self, key: &Arc<SecretKey>, old: Option<&Arc<SecretKey>>) -> Result<(Port, GetStatusResponse)> {
        let registry = Registry::open(&self.address, &key.clone().into()).await?;
        let port = if let Some(old) = old {
            let (new_key, proof) = (key_bytes(&key.public()), key.prove_rotation(&old.public()).into());
            let as_old = Registry::open(&self.address, &old.clone().into()).await?;
            as_old.ask(Client::rotate_key, proto::RotateKeyRequest { new_key, proof }).await?.port
        } else if let Some(token) = &self.token {
            registry.ask(Client::enrol, proto::EnrolRequest { token: token.parts().0.into() }).await?.port
        } else {
            let enrolment = registry.ask(Client::get_enrolment, proto::GetEnrolmentRequest {}).await;
            enrolment.with_context(|| format!("there is no --{}-token-file", self.name()))?.port
        };
        let status = registry.ask(Client::get_status, proto::GetStatusRequest {}).await?;
        ensure!(status.role() == self.operator, "{} is the other operator's registry", registry.endpoint);
        Ok((port.unwrap_or_default().into(), status))
    }
}

fn read_or_make_key(path: &Path) -> Result<SecretKey> {
    if !path.exists() {
        write_key(path, &SecretKey::generate())?;
        note(&format!("Made the key {}.", path.display()));
    }
    read_key(path)
}

/// Follows the registries as the agent will, and gives the first version that lists the key.
async fn wait_until_listed(config: &DirectoryConfig, key: &Arc<SecretKey>, patience: Duration) -> Result<u64> {
    let directory = timeout(patience, first_directory(config, key)).await.ok().with_context(|| {
        let patience = humantime::format_duration(patience);
        format!(
            "the key is enrolled, but not listed after {patience}: the operators see why with `ixward member disputes`"
        )
    })??;
    Ok(directory.version())
}

#[derive(Serialize)]
struct Enrolled {
    public_key: PublicKey,
    asn: u32,
    addresses: Vec<String>,
    listed: bool,
    directory: DirectoryConfig,
}

impl Report for Enrolled {
    fn lines(&self) -> Vec<String> {
        // A string in JSON is one in YAML too.
        let quoted = |text: String| serde_json::Value::from(text).to_string();
        let DirectoryConfig { exchange_key, partner_key, registries, .. } = &self.directory;
        let mut lines = vec![
            "directory:".into(),
            format!("  exchange-key: \"{exchange_key}\""),
            format!("  partner-key: \"{partner_key}\""),
            "  registries:".into(),
        ];
        for RegistryAddress { endpoint, ca } in registries {
            lines.push(format!("    - endpoint: \"{endpoint}\""));
            lines.extend(ca.iter().map(|ca| format!("      ca: {}", quoted(ca.display().to_string()))));
        }
        lines
    }
}
