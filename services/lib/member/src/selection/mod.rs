//! Taking part in SELECT-BEST. Nothing here connects or reads the table unless a server says that it selects.

mod streams;
mod survey;

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::OptionFuture;
use ixward_directory::PairId;
use ixward_selection::agent::Voter;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{sleep, sleep_until},
};
use tracing::warn;

use self::streams::Streams;
use crate::{connection::Dialler, state::Shared};

/// Surveys take at most one part in this many of the agent's time.
const SURVEY_SHARE: u32 = 100;
/// The pause between surveys until an epoch's length is known.
const FIRST_SURVEY_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(2);

/// One agent's part in the epochs.
pub(crate) struct Selection {
    shared: Arc<Shared>,
    voter: Mutex<Voter>,
    heard: Notify,
}

impl Selection {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, voter: Mutex::default(), heard: Notify::new() }
    }

    pub(crate) fn answers(&self) -> u64 {
        self.voter.lock().answers()
    }

    /// Runs until the member leaves.
    pub(crate) async fn run(self: Arc<Self>, dialler: Dialler) {
        let mut leaving = dialler.leaving.clone();
        tokio::select! {
            _ = leaving.wait_for(|leaving| *leaving) => {}
            _ = self.keep_voting(dialler) => {}
            _ = self.keep_surveying() => {}
            _ = self.keep_choices_current() => {}
        }
    }

    async fn selecting_pair(&self) -> Option<PairId> {
        *self.shared.selecting.subscribe().wait_for(Option::is_some).await.ok()?
    }

    async fn keep_voting(&self, dialler: Dialler) {
        let (mut selecting, mut logged) = (self.shared.selecting.subscribe(), None);
        while let Some(pair) = self.selecting_pair().await {
            let answers = self.answers();
            tokio::select! {
                Err(reason) = self.vote(&dialler, pair) => {
                    if self.answers() > answers || logged.as_ref() != Some(&reason) {
                        warn!(reason, "cannot take part in load-aware selection; trying again");
                        logged = Some(reason);
                    }
                }
                _ = selecting.wait_for(|now| *now != Some(pair)) => {}
            }
            // Jitter keeps a whole exchange from returning at once.
            sleep(LONGEST_RETRY.mul_f64(rand::random_range(0.25..1.0))).await;
        }
    }

    async fn vote(&self, dialler: &Dialler, pair: PairId) -> Result<Infallible, String> {
        let mut streams = Streams::open(dialler, pair).await?;
        loop {
            let (side, response) = streams.next().await?;
            let shares = self.voter.lock().receive(side, response, Instant::now(), &mut rand::rng());
            match shares.map_err(|fault| format!("server {side}: {fault}"))? {
                Some(shares) => streams.send(shares)?,
                None => self.heard.notify_one(),
            }
        }
    }

    async fn keep_surveying(&self) {
        let mut synchronised = self.shared.synchronised.subscribe();
        while self.selecting_pair().await.is_some() && synchronised.wait_for(|is| *is).await.is_ok() {
            let (survey, cost) = survey::take(&self.shared).await;
            self.voter.lock().set_survey(survey);
            let epoch = self.voter.lock().epoch_length();
            sleep(epoch.unwrap_or(FIRST_SURVEY_PAUSE).max(cost * SURVEY_SHARE)).await;
        }
    }

    async fn keep_choices_current(&self) {
        loop {
            let lapse = self.voter.lock().next_lapse();
            tokio::select! {
                Some(()) = OptionFuture::from(lapse.map(|lapse| sleep_until(lapse.into()))) => {}
                () = self.heard.notified() => {}
            }
            self.voter.lock().expire(Instant::now());
            let choices = self.voter.lock().choices();
            let state = &mut *self.shared.state.lock();
            state.agent.set_choices(choices);
            self.shared.publish(state);
        }
    }
}
