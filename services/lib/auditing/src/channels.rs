//! Attested channels, one to each instance for all the audits that need it.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, anyhow, ensure};
use ixward_attest::{Policy, Record};
use ixward_audit::{Instance, Request, SignedReport};
use ixward_directory::SecretKey;
use ixward_filter_client::{Connection, Error, Trust, connect};
use ixward_member::Member;
use parking_lot::Mutex;
use tokio::time::timeout;

const CONNECT_TIME: Duration = Duration::from_secs(10);

/// An instance as a roster names it. A roster that lies gets a channel of its own, and disturbs no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub next_hop: IpAddr,
    pub key: [u8; 32],
    pub mac: [u8; 6],
}

impl Place {
    pub fn instance(self) -> Instance {
        Instance { key: self.key, mac: self.mac }
    }
}

struct Caller {
    member: Member,
    key: Arc<SecretKey>,
    policy: Policy,
}

pub struct Channels {
    caller: Arc<Caller>,
    open: Mutex<HashMap<Place, Weak<Channel>>>,
}

/// It closes when no audit holds it.
pub struct Channel {
    pub place: Place,
    caller: Arc<Caller>,
    /// Taken out for each call, so that a call that is given up closes it.
    connection: tokio::sync::Mutex<Option<Connection>>,
}

impl Channels {
    pub fn new(member: Member, key: Arc<SecretKey>, policy: Policy) -> Self {
        Self { caller: Arc::new(Caller { member, key, policy }), open: Mutex::default() }
    }

    pub fn to(&self, place: Place) -> Arc<Channel> {
        let mut open = self.open.lock();
        open.get(&place).and_then(Weak::upgrade).unwrap_or_else(|| {
            let channel = Arc::new(Channel { place, caller: self.caller.clone(), connection: None.into() });
            open.retain(|_, channel| channel.strong_count() > 0);
            open.insert(place, Arc::downgrade(&channel));
            channel
        })
    }
}

impl Channel {
    /// Connects, unless it is connected and the attestation has not expired.
    pub async fn attest(&self) -> Result<Record> {
        let attested = async {
            let mut held = self.connection.lock().await;
            let connection = match held.take().filter(|held| SystemTime::now() < held.session.attested().expires) {
                Some(connection) => connection,
                None => self.dial().await?,
            };
            Ok(held.insert(connection).attestation.clone())
        };
        timeout(CONNECT_TIME, attested).await.map_err(|_| anyhow!("no connection within {CONNECT_TIME:?}"))?
    }

    pub async fn report(&self, request: &Request) -> Result<SignedReport> {
        let mut held = self.connection.lock().await;
        let mut connection = held.take().context("its channel is closed")?;
        let answer = connection.session.report(request).await;
        if matches!(answer, Ok(_) | Err(Error::Refused(_))) {
            *held = Some(connection);
        }
        answer.map_err(|error| anyhow!("{error}"))
    }

    async fn dial(&self) -> Result<Connection> {
        let (Caller { member, key, policy }, next_hop) = (&*self.caller, self.place.next_hop);
        let directory = member.directory();
        let host = directory.filter_host_at(next_hop);
        let host = host.with_context(|| format!("the directory lists no filter host at {next_hop}"))?;
        let trust = Trust { policy: policy.clone(), operators: directory.root_keys().clone() };
        let connection = connect(member.control_path(), &host.server, &trust, key).await;
        let connection = connection.map_err(|error| anyhow!("{error}"))?;
        ensure!(
            connection.session.instance() == self.place.instance(),
            "{} presents another enclave than the roster's, so it was restarted or cloned",
            host.server.endpoint
        );
        Ok(connection)
    }
}
