//! What the services that read a member's text share.

use std::sync::Arc;

use ixward_proto::agent::Remark;
use tokio::{sync::Mutex, task::spawn_blocking};
use tonic::Status;

/// Runs slow work away from the runtime, one piece at a time, which bounds its memory.
#[derive(Default)]
pub struct Turns(Arc<Mutex<()>>);

impl Turns {
    pub async fn take<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Status> {
        // The turn goes with the work, which outlasts a caller that gives up.
        let turn = self.0.clone().lock_owned().await;
        let done = spawn_blocking(move || (work(), turn)).await;
        done.map(|(outcome, _)| outcome).map_err(|error| Status::internal(error.to_string()))
    }
}

pub fn remark(line: Option<usize>, message: impl ToString) -> Remark {
    Remark { line: line.unwrap_or(0) as u32, message: message.to_string() }
}
