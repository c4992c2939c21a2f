//! `ixward check`: diagnoses an installation from where it is run. It changes nothing, and opens no route session.

mod directory;
mod findings;
mod local;
mod registry;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use ixward_directory::{Endpoint, Operators, PublicKey};
use ixward_service::{DirectoryConfig, Source, load_config, read_directory, read_key};
use ixward_transport::RegistryAddress;
use serde::{Deserialize, de::IgnoredAny};
use tokio::time::timeout;

use self::findings::{Findings, Outcome};
use crate::{
    output::Output,
    registry::{Connection, Identity, Unanswered},
    socket::{AGENT_SOCKET, SERVER_SOCKET},
};

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Arguments {
    /// An agent's or route server's configuration, which gives the key, registries, root keys and socket
    #[arg(long, value_name = "FILE", conflicts_with = "other_registry")]
    config: Option<PathBuf>,
    /// The other operator's registry, to compare with --registry. It is never shown your ID token
    #[arg(long, value_name = "HOST:PORT")]
    other_registry: Option<Endpoint>,
    /// The CA certificates that vouch for the other registry [default: the system's]
    #[arg(long, value_name = "FILE", requires = "other_registry")]
    other_ca: Option<PathBuf>,
    /// The socket of an agent or route server on this machine
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

/// The part of a service's configuration that matters here.
#[derive(Deserialize)]
struct ServiceConfig {
    key: PathBuf,
    directory: DirectoryConfig,
    socket: Option<PathBuf>,
    /// Only an agent has this.
    bgp: Option<IgnoredAny>,
}

/// What to look at.
#[derive(Default)]
struct Plan {
    registries: Vec<registry::Visit>,
    file: Option<PathBuf>,
    /// The configured service's root keys and own key.
    service: Option<(Operators, PublicKey)>,
    socket: Option<PathBuf>,
}

impl Plan {
    fn for_service(path: &Path) -> Result<Self> {
        let (config, base) = (load_config::<ServiceConfig>(path)?, path.parent().unwrap_or(Path::new("")));
        let key = Arc::new(read_key(&base.join(config.key))?);
        let default_socket = if config.bgp.is_some() { AGENT_SOCKET } else { SERVER_SOCKET };
        let mut plan = Self {
            service: Some((config.directory.operators(), key.public())),
            socket: Some(base.join(config.socket.unwrap_or(default_socket.into()))),
            ..Self::default()
        };
        let visit = |address| registry::Visit { address, identity: key.clone().into(), as_stranger: false };
        match config.directory.source(base)? {
            Source::File(file) => plan.file = Some(file),
            Source::Registries(addresses) => plan.registries = addresses.into_iter().map(visit).collect(),
        }
        Ok(plan)
    }

    fn for_user(arguments: &Arguments) -> Result<Self> {
        let address = arguments.connection.address().context("there is no --config")?;
        let identity = arguments.connection.identity()?;
        // Whoever sees an ID token can use it, and the other operator is not trusted with that.
        let other = arguments.other_registry.clone().map(|endpoint| registry::Visit {
            address: RegistryAddress { endpoint, ca: arguments.other_ca.clone() },
            identity: Identity { key: identity.key.clone(), id_token: None },
            as_stranger: true,
        });
        let own = registry::Visit { address, identity, as_stranger: false };
        Ok(Self { registries: [own].into_iter().chain(other).collect(), ..Self::default() })
    }
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let plan = arguments.config.as_deref().map_or_else(|| Plan::for_user(&arguments), Plan::for_service)?;
    let mut findings = Findings::new();
    let (mut statuses, mut files) = (Vec::new(), Vec::new());
    for visit in &plan.registries {
        if let Some((status, file)) = visit.check(&mut findings).await {
            statuses.push(status);
            files.extend(file.map(|file| (visit.address.endpoint.to_string(), file)));
        }
    }
    if let [one, other] = statuses.as_slice() {
        registry::compare(&mut findings, one, other);
    }

    findings.begin("Directory");
    if let Some(path) = &plan.file {
        let file = findings.require("file", read_directory(path), "Get the signed directory from an operator.");
        files.extend(file.map(|file| (path.display().to_string(), file)));
    }
    let operators =
        plan.service.map(|(operators, _)| operators).or_else(|| registry::first_root_keys(statuses.first()?));
    let directory = operators.and_then(|operators| directory::verify(&mut findings, &operators, &files));
    if let Some(directory) = &directory {
        if let Some((_, key)) = &plan.service {
            directory::find_key(&mut findings, directory, key);
        }
        directory::reach_servers(&mut findings, directory).await;
    }
    match arguments.socket.or(plan.socket) {
        Some(socket) => local::check(&mut findings, &socket, directory.map(|directory| directory.version())).await,
        None => {
            let hint = "Run this beside either of them, with --config or --socket.";
            findings.flag("pairing", Outcome::Skipped, "only a route server or an agent can tell", hint);
        }
    }

    arguments.output.conclude(&findings, findings.verdict())
}

/// Keeps one silent service from holding up the other checks.
async fn in_time<T>(asking: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(PATIENCE, asking).await.ok().ok_or_else(|| Unanswered(format!("no answer in {PATIENCE:?}")))?
}
