//! One of the two measured processes. It writes its contact, reads its job, and writes its outputs and then its report.

use std::{
    io::Write,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use bytes::Bytes;
use ixward_directory::{PublicKey, SecretKey, Server, Side};
use ixward_pair::{Pair, Settings};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncReadExt, BufReader, stdin, stdout},
    net::TcpListener,
    time::timeout,
};
use tonic::service::Routes;

use super::{Workload, receive, send};

const LINK_TIMEOUT: Duration = Duration::from_secs(30);
/// Outputs go to the checker in lots of this size, so that small batches still run back to back.
const LOT_BYTES: usize = 8 << 20;

#[derive(Serialize, Deserialize)]
pub struct Contact {
    key: PublicKey,
    endpoint: String,
}

#[derive(Serialize, Deserialize)]
pub struct Job<W> {
    pub is_a: bool,
    pub peer: Contact,
    pub workload: W,
    /// One for each batch.
    pub seeds: Range<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    /// User and system time of all threads, less the writing of outputs to the checker.
    pub cpu: Duration,
    pub median_batch: Duration,
}

/// Does one job for the process that started this one.
pub async fn serve<W: Workload>() -> anyhow::Result<()> {
    let key = Arc::new(SecretKey::generate());
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let mut output = stdout();
    send(&mut output, &Contact { key: key.public(), endpoint: listener.local_addr()?.to_string() }).await?;
    let Job::<W> { is_a, peer, workload, seeds } = receive(&mut BufReader::new(stdin())).await?;
    let side = if is_a { Side::A } else { Side::B };
    let batches: Vec<_> = seeds.map(|seed| workload.shares(seed, side)).collect();
    let count = batches.len();

    // The clock starts before the link exists, so every OT is paid for, even those that are left in the pool.
    let cpu_before = cpu(ClockId::ProcessCPUTime)?;
    let mut pair = timeout(LINK_TIMEOUT, link(side, key, listener, peer)).await.context("no link was made")??;
    let (mut outputs, mut times, mut writing) = (Vec::new(), Vec::new(), Duration::ZERO);
    for shares in batches {
        let start = Instant::now();
        outputs.push(workload.compute(&mut pair, shares).await?);
        times.push(start.elapsed());
        if outputs.len() * workload.output_bytes() >= LOT_BYTES || times.len() == count {
            writing += write_outputs(&outputs)?;
            outputs.clear();
        }
    }
    // Neither clock stops while the other server still computes.
    pair.send_note(Bytes::new()).await?;
    pair.next_note().await?;
    let cpu = cpu(ClockId::ProcessCPUTime)? - cpu_before - writing;

    times.sort();
    send(&mut output, &Report { cpu, median_batch: times[times.len() / 2] }).await?;
    // The last note may still be queued, so this process lives until both have reported and its input is closed.
    stdin().read_to_end(&mut Vec::new()).await?;
    Ok(())
}

/// Gives the CPU time that the writing took. It blocks this thread alone, so extension goes on and is still counted.
fn write_outputs(outputs: &[Bytes]) -> anyhow::Result<Duration> {
    let before = cpu(ClockId::ThreadCPUTime)?;
    let mut pipe = std::io::stdout().lock();
    outputs.iter().try_for_each(|output| pipe.write_all(output))?;
    pipe.flush()?;
    Ok(cpu(ClockId::ThreadCPUTime)? - before)
}

async fn link(side: Side, key: Arc<SecretKey>, listener: TcpListener, peer: Contact) -> anyhow::Result<Pair> {
    if side == Side::B {
        let server = Server { key: peer.key, endpoint: peer.endpoint };
        return Ok(ixward_pair::dial(&key, &server, Settings::default()).await?);
    }
    let admit = move |key: &PublicKey| *key == peer.key;
    let (service, mut accepted) = ixward_pair::acceptor(admit, Settings::default());
    tokio::spawn(ixward_transport::serve(listener, key, admit, Routes::new(service)));
    accepted.recv().await.context("server A stopped listening")
}

fn cpu(clock: ClockId) -> anyhow::Result<Duration> {
    Ok(clock_gettime(clock).try_into()?)
}
