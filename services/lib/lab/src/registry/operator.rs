//! One operator's registry: its folder, CA, keys, configuration and process.

use std::fs::DirBuilder;
use std::net::IpAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use ixward_directory::{PublicKey, SecretKey, Side};
use ixward_proto::registry::registry_service_client::RegistryServiceClient;
use ixward_proto::registry::{CreateTokenRequest, GetStatusRequest, GetStatusResponse};
use ixward_service::write_key;
use ixward_transport::RegistryAddress;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustix::process::Signal;
use serde_json::{Value, json};
use tonic::transport::Channel;

use super::postgres::without_postgres_variables;
use crate::daemon::{Daemon, ReservedPort};
use crate::{domain, program, write};

const CERTIFICATE_LIFETIME: Duration = Duration::from_secs(90 * 24 * 3600);

/// One operator's `ixward-registry`.
pub struct Registry {
    /// Has its files, among them `admin.key`, and `admin.env` with the variables for that admin's `ixward` commands.
    pub folder: PathBuf,
    /// Where it is, and its CA.
    pub address: RegistryAddress,
    /// Its configuration. A change counts from the next start.
    pub config: Value,
    pub(super) root_key: PublicKey,
    pub(crate) daemon: Daemon,
    admin: SecretKey,
    _port: ReservedPort,
}

impl Registry {
    /// Makes all that does not depend on the other operator.
    pub(super) fn prepare(
        side: Side,
        lab: &Path,
        listen: IpAddr,
        route_server_asn: u32,
        database: String,
    ) -> Result<Self> {
        let folder = lab.join(format!("{}-registry", domain(side)));
        DirBuilder::new().mode(0o700).create(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let (root, admin, port) = (SecretKey::generate(), SecretKey::generate(), ReservedPort::on(listen)?);
        write_key(&folder.join("root.key"), &root)?;
        write_key(&folder.join("admin.key"), &admin)?;
        issue_certificate(&folder, domain(side), listen)?;
        let quoted =
            |name| Ok::<_, anyhow::Error>(shlex::try_quote(&folder.join(name).to_string_lossy())?.into_owned());
        let (ca, key, endpoint) = (quoted("ca.crt")?, quoted("admin.key")?, port.address.to_string());
        write(
            &folder.join("admin.env"),
            format!("export IXWARD_REGISTRY='{endpoint}' IXWARD_CA={ca} IXWARD_KEY={key}\n"),
        )?;
        Ok(Self {
            address: RegistryAddress { endpoint: endpoint.parse()?, ca: Some(folder.join("ca.crt")) },
            config: json!({
                "role": domain(side),
                "listen": endpoint,
                "database-url": database,
                "route-server-asn": route_server_asn,
                "root-key": "root.key",
                "tls": {"certificate": "tls.crt", "key": "tls.key", "ca": "ca.crt"},
                "admins": {"keys": [admin.public()]},
            }),
            root_key: root.public(),
            daemon: Daemon::new(format!("the {}'s registry", domain(side)), folder.join("registry.log")),
            folder,
            admin,
            _port: port,
        })
    }

    /// Starts a stopped registry, and waits until it answers and has its database.
    pub async fn start(&mut self) -> Result<()> {
        let config = self.folder.join("registry.yaml");
        write(&config, format!("{:#}\n", self.config))?;
        let mut command = Command::new(program("ixward-registry")?);
        without_postgres_variables(&mut command).arg("--config").arg(config);
        self.daemon.spawn(command)?;
        self.until("did not become ready", |status| status.database.as_ref().is_some_and(|database| database.ok)).await
    }

    /// Sends it SIGTERM and waits for it to end.
    pub async fn stop(&mut self) -> Result<()> {
        self.daemon.stop(Signal::TERM).await
    }

    /// A new connection as its admin.
    pub async fn admin(&self) -> Result<RegistryServiceClient<Channel>> {
        self.connect(&self.admin).await
    }

    /// A new connection as the holder of `key`.
    pub async fn connect(&self, key: &SecretKey) -> Result<RegistryServiceClient<Channel>> {
        Ok(RegistryServiceClient::new(self.address.connect(Some(key)).await?.channel))
    }

    /// A one-time token for the port with this address.
    pub async fn token(&self, address: IpAddr) -> Result<String> {
        let request = CreateTokenRequest { address: address.to_string(), lifetime_seconds: 0 };
        Ok(self.admin().await?.create_token(request).await?.into_inner().token)
    }

    /// What it tells its admin.
    pub async fn status(&self) -> Result<GetStatusResponse> {
        Ok(self.admin().await?.get_status(GetStatusRequest {}).await?.into_inner())
    }

    /// Waits until its status meets `condition`. If it never does, the error says `failure`.
    pub async fn until(&self, failure: &str, condition: impl Fn(&GetStatusResponse) -> bool) -> Result<()> {
        self.daemon.until(failure, || async { self.status().await.is_ok_and(|status| condition(&status)) }).await
    }
}

/// Writes `ca.crt` for a new CA, and `tls.crt` and `tls.key` for a server at `address`. The CA's key is not kept.
fn issue_certificate(folder: &Path, operator: &str, address: IpAddr) -> Result<()> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, format!("ixward lab: the {operator}'s CA"));
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    // The second is the name that the chart's Envoy expects.
    let names = [address.to_string(), "ixward-registry".into()];
    let (mut server, key) = (CertificateParams::new(names)?, KeyPair::generate()?);
    server.not_after = (SystemTime::now() + CERTIFICATE_LIFETIME).into();
    let server = server.signed_by(&key, &authority)?;
    let files = [
        ("ca.crt", "CERTIFICATE", authority.der().to_vec()),
        ("tls.crt", "CERTIFICATE", server.der().to_vec()),
        ("tls.key", "PRIVATE KEY", key.serialize_der()),
    ];
    files
        .into_iter()
        .try_for_each(|(name, label, der)| write(&folder.join(name), pem::encode(&pem::Pem::new(label, der))))
}
