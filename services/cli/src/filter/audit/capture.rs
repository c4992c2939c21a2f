//! An audit from a capture, in place of a live tap.

use std::{
    path::PathBuf,
    slice,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use futures::{StreamExt, stream};
use ipnet::IpNet;
use ixward_proto::agent::{JudgeCaptureRequest, RecordRoundsRequest};
use serde::Serialize;
use tokio::{fs::File, io::AsyncReadExt};

use super::{
    answer, connect,
    listing::{Audit, fail_on_violation},
};
use crate::{agent::Agent, output::Report, values::fine_time_in};

const PART_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Record {
    /// An own protected prefix, or another member's
    prefix: IpNet,
    /// How many times to ask, with the agent's `period` between them
    #[arg(long, value_name = "COUNT", default_value_t = 4)]
    rounds: u32,
    #[command(flatten)]
    agent: Agent,
}

#[derive(clap::Args)]
pub struct Judge {
    /// The prefix that was recorded
    prefix: IpNet,
    /// Whole Ethernet frames from the port, from before the recording until after it
    file: PathBuf,
    /// The most by which the capture's clock differs from the agent's
    #[arg(long, value_name = "TIME", default_value = "100ms", value_parser = humantime::parse_duration)]
    clock_error: Duration,
    /// No frame was dropped or merged. Without this, a capture can verify but not accuse
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    agent: Agent,
}

#[derive(Serialize)]
struct Recorded {
    start: String,
    end: String,
}

impl Report for Recorded {
    fn lines(&self) -> Vec<String> {
        vec![format!("Recorded. The capture needs a frame from before {} and one from after {}", self.start, self.end)]
    }
}

pub async fn record(Record { prefix, rounds, agent }: Record) -> Result<()> {
    let request = RecordRoundsRequest { prefix: prefix.to_string(), rounds };
    let span = answer(&agent, connect(&agent).await?.record_rounds(request).await)?;
    Ok(agent.output.print(&Recorded { start: fine_time_in(span.start_ms), end: fine_time_in(span.end_ms) })?)
}

pub async fn judge(Judge { prefix, file, clock_error, exact, agent }: Judge) -> Result<()> {
    let clock_error_ms = clock_error.as_micros().div_ceil(1000).try_into().context("the clock error is too long")?;
    let first = JudgeCaptureRequest { prefix: prefix.to_string(), clock_error_ms, exact, ..Default::default() };
    let input = File::open(&file).await.with_context(|| format!("cannot read {}", file.display()))?;
    let failure = Arc::new(OnceLock::new());
    let parts = stream::unfold((input, failure.clone()), |(mut input, failure)| async move {
        let mut part = Vec::with_capacity(PART_BYTES);
        let length = input.read_buf(&mut part).await.map_err(|error| failure.set(error)).ok()?;
        (length > 0).then(|| (JudgeCaptureRequest { part: part.into(), ..Default::default() }, (input, failure)))
    });
    let judged = connect(&agent).await?.judge_capture(stream::iter([first]).chain(parts)).await;
    if let Some(error) = failure.get() {
        bail!("cannot read {}: {error}", file.display());
    }
    let judged = answer(&agent, judged).with_context(|| format!("cannot judge {}", file.display()))?;
    let audit = Audit::from(judged.audit.unwrap_or_default());
    agent.output.conclude(&audit, fail_on_violation(slice::from_ref(&audit)))
}
