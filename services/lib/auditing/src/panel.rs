//! The instances of one roster, asked together.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::anyhow;
use futures::future::{join_all, try_join_all};
use ixward_attest::Record;
use ixward_audit::{Instance, Mac, Request, SignedReport};
use ixward_tap::now;
use tokio::time::{sleep, timeout};

use crate::channels::{Channel, Channels, Place};

/// An instance, and what went wrong with it.
pub type Failure = (Mac, anyhow::Error);

pub struct Panel(Vec<Arc<Channel>>);

/// What one request brought.
#[derive(Default)]
pub struct Answers {
    pub reports: Vec<(Duration, SignedReport)>,
    /// In the roster's order.
    pub failures: Vec<Failure>,
}

impl Panel {
    pub fn new(channels: &Channels, places: &BTreeSet<Place>) -> Self {
        Self(places.iter().map(|place| channels.to(*place)).collect())
    }

    pub fn instances(&self) -> Vec<Instance> {
        self.0.iter().map(|channel| channel.place.instance()).collect()
    }

    pub fn macs(&self) -> Vec<Mac> {
        self.0.iter().map(|channel| channel.place.mac).collect()
    }

    /// Opens the channels that are closed, and returns what vouches for each instance.
    pub async fn attest(&self) -> Result<Vec<Record>, Failure> {
        try_join_all(self.0.iter().map(|it| async { it.attest().await.map_err(|why| (it.place.mac, why)) })).await
    }

    /// Sends the request at `start`, and waits for answers until `deadline`.
    pub async fn ask(&self, request: &Request, start: Duration, deadline: Duration) -> Answers {
        sleep_until(start).await;
        let asked = self.0.iter().map(|channel| async {
            let report = timeout(deadline.saturating_sub(now()), channel.report(request)).await;
            (channel.place.mac, now(), report.unwrap_or_else(|_| Err(anyhow!("no answer by the deadline"))))
        });
        let mut answers = Answers::default();
        for (mac, time, report) in join_all(asked).await {
            match report {
                Ok(report) => answers.reports.push((time, report)),
                Err(why) => answers.failures.push((mac, why)),
            }
        }
        answers
    }
}

/// The time is on the tap's clock.
pub async fn sleep_until(time: Duration) {
    sleep(time.saturating_sub(now())).await;
}
