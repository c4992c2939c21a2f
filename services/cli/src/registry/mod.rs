//! Asking a registry.

pub mod servers;
mod token;

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use ixward_directory::{Endpoint, Operators, PublicKey, SecretKey};
use ixward_proto::registry::{GetStatusResponse, registry_service_client::RegistryServiceClient};
use ixward_service::{MAX_WATCH_BYTES, read_key};
use ixward_transport::{RegistryAddress, RegistryConnection, describe};
use tonic::{
    Code, Request, Response, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::Channel,
};

pub use self::token::Token;
use crate::output::{Output, Row};

/// The most entries that a registry puts on a page.
pub const PAGE_SIZE: u32 = 1000;
/// Long enough for the largest import.
const CALL_TIMEOUT: Duration = Duration::from_secs(300);

pub type Client = RegistryServiceClient<InterceptedService<Channel, Headers>>;

/// Which registry to ask, and as whom.
#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The operator's registry
    #[arg(long, global = true, value_name = "HOST:PORT", env = "IXWARD_REGISTRY")]
    registry: Option<Endpoint>,
    /// The CA certificates that vouch for the registry [default: the system's]
    #[arg(long, global = true, value_name = "FILE", env = "IXWARD_CA")]
    ca: Option<PathBuf>,
    /// Your secret key
    #[arg(long, global = true, value_name = "FILE", env = "IXWARD_KEY")]
    key: Option<PathBuf>,
    /// Your OIDC ID token, in place of a key. IXWARD_ID_TOKEN can hold the token itself
    #[arg(long, global = true, value_name = "FILE", env = "IXWARD_ID_TOKEN_FILE")]
    id_token_file: Option<PathBuf>,
    /// The audience that the ID token must name to be sent [default: the registry's host]
    #[arg(long, global = true, value_name = "ID")]
    audience: Option<String>,
}

impl Connection {
    pub fn address(&self) -> Result<RegistryAddress> {
        let endpoint = self.registry.clone().context("name the registry with --registry or IXWARD_REGISTRY")?;
        Ok(RegistryAddress { endpoint, ca: self.ca.clone() })
    }

    pub fn identity(&self) -> Result<Identity> {
        if let Some(key) = &self.key {
            ensure!(self.id_token_file.is_none(), "there is both a key and an ID token file: use one of them");
            return Ok(Arc::new(read_key(key)?).into());
        }
        let id_token = Token::find(self.id_token_file.as_deref(), "IXWARD_ID_TOKEN")?;
        let id_token = id_token.context("say who you are with --key or --id-token-file")?;
        id_token.check_audience(self.audience.as_deref().unwrap_or(self.address()?.endpoint.host()))?;
        Ok(Identity { key: None, id_token: Some(id_token) })
    }

    pub async fn open(&self) -> Result<Registry> {
        Registry::open(&self.address()?, &self.identity()?).await
    }
}

/// What a caller shows to a registry.
pub struct Identity {
    pub key: Option<Arc<SecretKey>>,
    pub id_token: Option<Token>,
}

impl From<Arc<SecretKey>> for Identity {
    fn from(key: Arc<SecretKey>) -> Self {
        Self { key: Some(key), id_token: None }
    }
}

/// Gives each request a deadline, and the ID token if there is one.
#[derive(Clone)]
pub struct Headers(Option<AsciiMetadataValue>);

impl Interceptor for Headers {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.set_timeout(CALL_TIMEOUT);
        if let Some(bearer) = &self.0 {
            request.metadata_mut().insert("authorization", bearer.clone());
        }
        Ok(request)
    }
}

/// A call that failed through no fault of the caller's.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unanswered(pub String);

/// A connection to a registry.
pub struct Registry {
    client: Client,
    pub endpoint: Endpoint,
    pub certificate_expires: Option<SystemTime>,
}

impl Registry {
    pub async fn open(address: &RegistryAddress, identity: &Identity) -> Result<Self> {
        let RegistryConnection { channel, certificate_expires } = address.connect(identity.key.as_deref()).await?;
        let headers = Headers(identity.id_token.as_ref().map(Token::bearer).transpose()?);
        let client =
            RegistryServiceClient::with_interceptor(channel, headers).max_decoding_message_size(MAX_WATCH_BYTES);
        Ok(Self { client, endpoint: address.endpoint.clone(), certificate_expires })
    }

    /// Makes one call, as in `registry.ask(Client::get_status, GetStatusRequest {})`.
    pub async fn ask<Q, A>(
        &self,
        method: impl AsyncFnOnce(&mut Client, Q) -> Result<Response<A>, Status>,
        request: Q,
    ) -> Result<A> {
        method(&mut self.client.clone(), request)
            .await
            .map(Response::into_inner)
            .map_err(|status| self.failure(&status))
    }

    pub fn failure(&self, status: &Status) -> anyhow::Error {
        let (endpoint, reason) = (&self.endpoint, describe(status));
        match status.code() {
            Code::Unimplemented => anyhow!("{endpoint} is not a registry, or is one of an older release ({reason})"),
            Code::Unauthenticated | Code::PermissionDenied => anyhow!("{endpoint} refused: {reason}"),
            Code::InvalidArgument | Code::NotFound | Code::AlreadyExists | Code::FailedPrecondition => anyhow!(reason),
            _ => Unanswered(format!("{endpoint} did not answer: {reason}")).into(),
        }
    }
}

/// Prints a whole list. `page` takes a page token, and gives the entries and the next token.
pub async fn print_pages<Entry, R: Row + From<Entry>>(
    output: Output,
    mut page: impl AsyncFnMut(String) -> Result<(Vec<Entry>, String)>,
) -> Result<()> {
    let (mut entries, mut token) = page(String::new()).await?;
    let mut list = output.list::<R>();
    loop {
        entries.into_iter().try_for_each(|entry| list.push(entry.into()))?;
        if token.is_empty() {
            return Ok(list.finish()?);
        }
        (entries, token) = page(token).await.context("the list is incomplete")?;
    }
}

/// A key in an answer, which has no bytes where there is none.
pub fn key_in(bytes: &[u8]) -> Option<PublicKey> {
    bytes.try_into().ok()
}

/// A key for a request.
pub fn key_bytes(key: &PublicKey) -> Bytes {
    Bytes::copy_from_slice(key.as_bytes())
}

/// The newest root key of each operator that both registries know.
pub fn common_root_keys(one: &GetStatusResponse, other: &GetStatusResponse) -> Result<Operators> {
    let common = |operator, one: &[Bytes], other: &[Bytes]| {
        let key = one.iter().rfind(|key| other.contains(key)).and_then(|key| key_in(key));
        key.with_context(|| format!("the two registries have different root keys for the {operator}"))
    };
    Ok(Operators {
        exchange: common("exchange", &one.exchange_keys, &other.exchange_keys)?,
        partner: common("partner", &one.partner_keys, &other.partner_keys)?,
    })
}
