//! One connection to a cache (RFC 8210 7 and 8).

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use ixward_directory::Endpoint;
use rpki::rtr::{
    payload::Timing,
    pdu::{ErrorCode, ResetQuery, SerialQuery},
    state::State,
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpStream,
    time::timeout,
};

use crate::{
    pdu::{self, Pdu},
    records::{Draft, Records},
};

const NEWEST_VERSION: u8 = 2;
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// For a whole answer, of which the largest is about 100 MB.
const ANSWER_TIME: Duration = Duration::from_secs(120);

pub struct Session {
    cache: Endpoint,
    stream: BufReader<TcpStream>,
    version: u8,
    /// Whether the cache has answered in `version`, which is then fixed.
    negotiated: bool,
    /// A Serial Notify has come since the last query.
    notified: bool,
    held: Option<(State, Arc<Records>)>,
}

/// A cache's whole data. Version 0 has no timers.
pub struct Answer {
    pub records: Arc<Records>,
    pub timing: Option<Timing>,
}

impl Session {
    pub async fn open(cache: &Endpoint) -> Result<Self> {
        let stream = connect(cache).await?;
        Ok(Self {
            cache: cache.clone(),
            stream,
            version: NEWEST_VERSION,
            negotiated: false,
            notified: false,
            held: None,
        })
    }

    pub fn version(&self) -> u8 {
        self.version
    }

    /// Asks for the changes since the last answer, or for everything.
    pub async fn query(&mut self) -> Result<Answer> {
        let answer = async {
            while !self.ask().await? {}
            self.receive().await
        };
        timeout(ANSWER_TIME, answer).await.with_context(|| format!("it did not answer within {ANSWER_TIME:?}"))?
    }

    /// Returns when the cache has news, or after `refresh`.
    pub async fn wait(&mut self, refresh: Duration) -> Result<()> {
        if self.notified || timeout(refresh, self.stream.fill_buf()).await.is_err() {
            return Ok(());
        }
        match timeout(ANSWER_TIME, pdu::read(&mut self.stream)).await.context("it stalled inside a PDU")?? {
            (_, Pdu::SerialNotify) => Ok(()),
            (_, other) => unexpected(other),
        }
    }

    /// Sends a query, and says whether data follows. If not, the next query will ask for less.
    async fn ask(&mut self) -> Result<bool> {
        self.notified = false;
        let sent = match &self.held {
            Some((state, _)) => SerialQuery::new(self.version, *state).write(&mut self.stream).await,
            None => ResetQuery::new(self.version).write(&mut self.stream).await,
        };
        sent.context("the connection ended")?;
        match self.next().await? {
            Pdu::CacheResponse => return Ok(true),
            Pdu::CacheReset if self.held.is_some() => self.held = None,
            Pdu::Error(ErrorCode::UNSUPPORTED_PROTOCOL_VERSION, _) if !self.negotiated && self.version > 0 => {
                self.version -= 1;
                self.stream = connect(&self.cache).await?;
            }
            other => return unexpected(other),
        }
        Ok(false)
    }

    async fn receive(&mut self) -> Result<Answer> {
        let (state, records) = self.held.take().unzip();
        let mut draft = Draft::new(records.unwrap_or_default());
        loop {
            match self.next().await? {
                Pdu::Roa(action, roa) => draft.change_roa(action, roa)?,
                Pdu::Aspa(action, key, providers) => draft.change_aspa(action, key, providers)?,
                Pdu::RouterKey => {}
                Pdu::EndOfData(end) => {
                    ensure!(state.is_none_or(|state| state.session() == end.session()), "it changed its session ID");
                    let records = draft.finish()?;
                    self.held = Some((end.state(), records.clone()));
                    return Ok(Answer { records, timing: end.timing() });
                }
                other => return unexpected(other),
            }
        }
    }

    /// The next PDU of an answer. A cache may answer the first query in an older version.
    async fn next(&mut self) -> Result<Pdu> {
        loop {
            match pdu::read(&mut self.stream).await? {
                (_, Pdu::SerialNotify) => self.notified = true,
                (_, error @ Pdu::Error(..)) => return Ok(error),
                (header, pdu) => {
                    let (ours, theirs) = (self.version, header.version());
                    ensure!(
                        theirs == ours || theirs < ours && !self.negotiated,
                        "it sent version {theirs}, not {ours}"
                    );
                    (self.version, self.negotiated) = (theirs, true);
                    return Ok(pdu);
                }
            }
        }
    }
}

async fn connect(cache: &Endpoint) -> Result<BufReader<TcpStream>> {
    let stream = timeout(CONNECT_TIME, TcpStream::connect(cache.as_str())).await.context("connecting timed out")?;
    Ok(BufReader::with_capacity(64 << 10, stream.context("cannot connect")?))
}

fn unexpected<T>(pdu: Pdu) -> Result<T> {
    match pdu {
        Pdu::Error(ErrorCode::NO_DATA_AVAILABLE, _) => bail!("it has no data: its validator is starting, or stale"),
        Pdu::Error(ErrorCode(code), text) => bail!("it reported error {code}: {text:?}"),
        _ => bail!("it sent a PDU out of turn"),
    }
}
