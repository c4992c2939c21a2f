//! Keeping up with one cache, across connections (RFC 8210 6).

use std::{convert::Infallible, sync::Arc, time::Duration};

use anyhow::Result;
use ixward_directory::Endpoint;
use prometheus_client::metrics::counter::Counter;
use rpki::rtr::payload::Timing;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tracing::{info, warn};

use crate::{
    Config,
    metrics::Metrics,
    records::Records,
    session::{Answer, Session},
};

/// The least time between two queries, and the first pause after a failure.
const PAUSE: Duration = Duration::from_secs(1);
/// The Retry Interval of a cache that has not yet named one, as its validator may be about to finish its first run.
const FIRST_RETRY: Duration = Duration::from_secs(30);

/// What is known of one cache.
#[derive(Clone, Default)]
pub struct Feed {
    pub connected: bool,
    pub data: Option<Data>,
}

#[derive(Clone)]
pub struct Data {
    /// The same allocation for as long as the contents are the same.
    pub records: Arc<Records>,
    /// Unless the cache answers again before.
    pub expires: Instant,
    /// Unless the records change before. StayRTR goes on serving a stale file, and raises its serial for no change.
    pub freezes: Instant,
}

pub struct Cache {
    config: Config,
    index: usize,
    feeds: watch::Sender<Vec<Feed>>,
    failures: Counter,
    retry: Duration,
    backoff: Duration,
}

impl Cache {
    pub fn new(config: Config, index: usize, feeds: watch::Sender<Vec<Feed>>, metrics: &Metrics) -> Self {
        let failures = metrics.failures(&config.caches()[index]);
        Self { config, index, feeds, failures, retry: FIRST_RETRY, backoff: PAUSE }
    }

    pub async fn follow(mut self) {
        loop {
            let Err(error) = self.converse().await;
            let pause = self.backoff.min(self.retry);
            warn!(cache = %self.endpoint(), "RPKI cache failed, trying again in {pause:?}: {error:#}");
            self.failures.inc();
            self.feeds.send_modify(|feeds| feeds[self.index].connected = false);
            sleep(pause).await;
            self.backoff = pause * 2;
        }
    }

    fn endpoint(&self) -> &Endpoint {
        &self.config.caches()[self.index]
    }

    async fn converse(&mut self) -> Result<Infallible> {
        let mut session = Session::open(self.endpoint()).await?;
        let mut answer = session.query().await?;
        let (roas, aspas) = (answer.records.roas.len(), answer.records.aspas.len());
        info!(cache = %self.endpoint(), version = session.version(), roas, aspas, "loaded an RPKI cache");
        loop {
            let refresh = self.accept(answer);
            sleep(PAUSE).await;
            // Only now, so that a cache that hangs up after each answer is not asked for everything every second.
            session.wait(refresh.saturating_sub(PAUSE)).await?;
            self.backoff = PAUSE;
            answer = session.query().await?;
        }
    }

    /// Reports an answer, and returns the time until the next query.
    fn accept(&mut self, Answer { records, timing }: Answer) -> Duration {
        let Timing { refresh, retry, expire } = timing.unwrap_or_default();
        let within = |seconds: u32, least, most| Duration::from_secs(seconds.clamp(least, most).into());
        let expire = self.config.expire_after().unwrap_or(within(expire, 600, 172_800));
        self.retry = within(retry, 1, 7200);

        let now = Instant::now();
        let earlier = self.feeds.borrow()[self.index].data.clone();
        let data = match earlier.filter(|earlier| earlier.records == records) {
            Some(unchanged) => Data { expires: now + expire, ..unchanged },
            None => Data { records, expires: now + expire, freezes: now + self.config.frozen_after() },
        };
        self.feeds.send_modify(|feeds| feeds[self.index] = Feed { connected: true, data: Some(data) });
        within(refresh, 1, 86_400).min(expire / 2)
    }
}
