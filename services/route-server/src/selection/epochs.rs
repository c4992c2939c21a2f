//! The task that holds epochs over one link after another.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use ixward_mpc::select_best::{Shape, Shares, Winner};
use ixward_pair::Pair;
use ixward_proto::routes::{EpochAnswer, SelectionNote};
use ixward_selection::{
    load::Class,
    server::{AgentId, Clerk, Host, Poll, Terms},
};
use prost::Message;
use tracing::{info, warn};

use super::{Standing, agents::Agents, links::Links, load::Ports, metrics::Metrics};

pub struct Epochs {
    pub standing: Standing,
    pub agents: Arc<Agents>,
    pub ports: Option<Arc<Ports>>,
    pub metrics: Metrics,
}

impl Epochs {
    pub async fn run(self, terms: Terms, mut links: Links) {
        let (mut clerk, mut logged) = (Clerk::new(terms, Instant::now()), String::new());
        let mut directory = self.standing.directory.clone();
        let mut link = links.next().await;
        while let Some(pair) = link.take() {
            let partner = self.standing.partner();
            let reason = tokio::select! {
                Err(error) = self.sit(&mut clerk, pair, &mut logged) => format!("{error:#}"),
                Some(pair) = links.replacement() => {
                    link = Some(pair);
                    "server B has made a new link".to_owned()
                }
                Ok(_) = directory.wait_for(|new| partner.is_none() || self.standing.partner_in(new) != partner) => {
                    "the directory has changed the pair, or has a lower one".to_owned()
                }
            };
            self.metrics.paired.set(0);
            if reason != logged {
                warn!(reason, "selection has stopped; routes are not affected");
                logged = reason;
            }
            if link.is_none() {
                link = links.next().await;
            }
        }
    }

    async fn sit(&self, clerk: &mut Clerk, pair: Pair, logged: &mut String) -> anyhow::Result<Infallible> {
        let name = pair.epoch();
        let mut host = Linked { epochs: self, pair };
        let mut sitting = clerk.convene(&mut host, name).await?;
        info!("selecting with the other server: {}", sitting.terms);
        logged.clear();
        self.metrics.paired.set(1);
        loop {
            self.metrics.record(clerk.run_epoch(&mut host, &mut sitting).await?);
        }
    }
}

struct Linked<'a> {
    epochs: &'a Epochs,
    pair: Pair,
}

impl Host for Linked<'_> {
    type Error = anyhow::Error;

    async fn exchange(&mut self, note: SelectionNote) -> anyhow::Result<SelectionNote> {
        self.pair.send_note(note.encode_to_vec().into()).await?;
        SelectionNote::decode(self.pair.next_note().await?).context("the other server sent a malformed note")
    }

    async fn select_best(&mut self, agreement: [u8; 32], shares: Shares, shape: Shape) -> anyhow::Result<Vec<Winner>> {
        Ok(self.pair.select_best(agreement, shares, shape).await?)
    }

    async fn collect(&mut self, poll: Poll, time: Duration) -> Poll {
        self.epochs.agents.collect(poll, time).await
    }

    fn answer(&mut self, agent: AgentId, answer: EpochAnswer) {
        self.epochs.agents.answer(agent, answer);
    }

    fn width(&self) -> u32 {
        self.epochs.standing.directory.borrow().width()
    }

    fn classes(&self, width: u32) -> Option<Vec<Class>> {
        self.epochs.ports.as_ref().map(|ports| ports.classes(width))
    }

    fn now(&self) -> Instant {
        Instant::now()
    }

    async fn sleep_until(&mut self, time: Instant) {
        tokio::time::sleep_until(time.into()).await;
    }
}
