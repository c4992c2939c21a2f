//! Having the agent steer.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ixward_proto::agent::{SteerRequest, Steering, UnsteerRequest, steering_service_client::SteeringServiceClient};
use ixward_transport::{connect_local, describe};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tonic::{Code, Status};

use super::driver::Event;
use super::machine::{Steered, Wish};

/// Each call renews a lease, and repairs an agent that has lost its state.
const INTERVAL: Duration = Duration::from_secs(1);
const UNSETTLED_INTERVAL: Duration = Duration::from_millis(100);
const LEASE_SECONDS: u32 = 5;
const CALL_LIMIT: Duration = Duration::from_secs(5);

pub struct Steerer {
    /// With none, the member routes to the entry by itself.
    pub socket: Option<PathBuf>,
    pub is_leased: bool,
}

impl Steerer {
    /// One call at a time, so that the agent ends with the latest wish.
    pub async fn run(self, mut wishes: watch::Receiver<Wish>, events: mpsc::Sender<Event>) {
        loop {
            let (wish, mut interval) = (wishes.borrow_and_update().clone(), INTERVAL);
            if wish != Wish::Nothing {
                let outcome = self.ask(&wish).await;
                if matches!(outcome, Steered::Taken { is_settled: false, .. }) {
                    interval = UNSETTLED_INTERVAL;
                }
                _ = events.send(Event::Steered(wish, outcome)).await;
            }
            if let Ok(Err(_)) = timeout(interval, wishes.changed()).await {
                return;
            }
        }
    }

    async fn ask(&self, wish: &Wish) -> Steered {
        let done = Steered::Taken { is_settled: true, problem: None };
        let Some(socket) = &self.socket else { return done };
        let late = |_| Err(Status::deadline_exceeded("it does not answer"));
        match timeout(CALL_LIMIT, self.call(socket, wish)).await.unwrap_or_else(late) {
            Ok(None) => done,
            Ok(Some(Steering { settled, prefixes, .. })) => {
                let troubled = prefixes.iter().find(|it| !it.problem.is_empty());
                Steered::Taken {
                    is_settled: settled,
                    problem: troubled.map(|it| format!("{}: {}", it.prefix, it.problem)),
                }
            }
            Err(status) if matches!(status.code(), Code::InvalidArgument | Code::FailedPrecondition) => {
                Steered::Refused(format!("the agent refuses the steering: {}", describe(&status)))
            }
            Err(status) => Steered::Unreachable(format!("the agent cannot change the steering: {}", describe(&status))),
        }
    }

    async fn call(&self, socket: &Path, wish: &Wish) -> Result<Option<Steering>, Status> {
        let channel = connect_local(socket).await.map_err(|error| Status::unavailable(error.to_string()))?;
        let mut agent = SteeringServiceClient::new(channel);
        let Wish::Steer { entry, prefixes } = wish else { return agent.unsteer(UnsteerRequest {}).await.map(|_| None) };
        let request = SteerRequest {
            prefixes: prefixes.iter().map(ToString::to_string).collect(),
            entry: entry.clone(),
            lease_seconds: if self.is_leased { LEASE_SECONDS } else { 0 },
        };
        Ok(agent.steer(request).await?.into_inner().steering)
    }
}
