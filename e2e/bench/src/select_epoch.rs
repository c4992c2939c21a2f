//! `select-epoch`: one epoch of SELECT-BEST on two real route servers, from its call to its last answer.

use std::{cmp::Reverse, net::Ipv4Addr, time::Instant};

use anyhow::{Context, Result, bail, ensure};
use futures::{SinkExt, StreamExt, TryStreamExt, channel::mpsc, future::try_join_all, stream};
use ixward_directory::{Position, Side};
use ixward_lab::{Exchange, Layout, Port};
use ixward_proto::routes::{
    EpochAnswer, EpochCall, PortLoad, ReportLoadRequest, SelectRequest, SelectResponse, SelectionHello, epoch_answer,
    load_service_client::LoadServiceClient, select_request, select_response,
    selection_service_client::SelectionServiceClient,
};
use ixward_selection::{
    PROTOCOL_VERSION,
    ballot::{self, Ballot, Ranking},
};
use rand::{RngExt, seq::index};
use tempfile::TempDir;
use tonic::Streaming;

use crate::{figure::Figure, usage};

const RANKINGS: usize = 16;
const TIED: usize = 3;
/// No rests, so that the wall time is the work's. This is the shortest period that gives ballots their full time.
const CONFIG: &str = "selection: {period: 10s, busy-percent: 100}";
/// A utilisation in each of the default classes.
const UTILISATIONS: [f64; 4] = [0.3, 0.65, 0.8, 0.95];
/// For 750 members. It grows with their square.
const TARGET_CPU_SECONDS: f64 = 7.0;
const PARALLEL_CONNECTIONS: usize = 16;

pub async fn run(members: usize) -> Result<Vec<Figure>> {
    println!("select-epoch: {members} members, {RANKINGS} rankings each");
    let folder = TempDir::with_prefix_in("ixward-", "/tmp")?;
    let layout = Layout::new(64496, (0..members).map(port).collect::<Vec<_>>(), Ipv4Addr::LOCALHOST.into());
    let layout = Layout { server_config: [CONFIG; 2].map(str::to_owned), ..layout };
    let exchange = Exchange::start_with(folder.path(), layout).await?;
    let cpu = exchange.supervise(measure(&exchange, members)).await??;
    let target = TARGET_CPU_SECONDS * (members as f64 / 750.0).powi(2);
    Ok(vec![Figure::cost("select-epoch", cpu, target, "cpu_s", "ixward's own target, stated")])
}

async fn measure(exchange: &Exchange, members: usize) -> Result<f64> {
    let ballots: Vec<_> = (0..members).map(|_| random_ballot(members)).collect();
    let classes: Vec<_> = (0..members).map(|_| rand::random_range(0..UTILISATIONS.len())).collect();
    report_load(exchange, &classes).await?;
    let agents = stream::iter(0..members).map(|index| Agent::connect(exchange, index));
    let mut agents: Vec<_> = agents.buffered(PARALLEL_CONNECTIONS).try_collect().await?;

    // An agent that connects last is called only to epochs to which all others are.
    agents[0] = Agent::connect(exchange, 0).await?;
    let call = agents[0].common_call().await?;
    let (started, before) = (Instant::now(), usage(exchange)?);
    let votes = agents.iter_mut().zip(&ballots).map(|(agent, ballot)| agent.vote(call, ballot));
    let winners = try_join_all(votes).await?;
    let (wall, after) = (started.elapsed(), usage(exchange)?);

    for (member, winners) in winners.iter().enumerate() {
        ensure!(*winners == expected(member, &ballots, &classes), "member {member} has a wrong winner");
    }
    println!("  {wall:.2?} of wall time; every answer is correct");
    let mut total = 0.0;
    for (side, (before, after)) in Side::BOTH.into_iter().zip(before.iter().zip(after)) {
        let (cpu, sent) = (after.cpu_seconds - before.cpu_seconds, (after.written - before.written) / 1e6);
        println!("  server {side}: {cpu:.2} s of CPU, {sent:.0} MB sent, {:.0} MiB at its peak", after.peak_mib);
        total += cpu;
    }
    Ok(total)
}

fn port(index: usize) -> Port {
    let address = Ipv4Addr::from(0xc612_0001 + index as u32);
    Port { asn: 200_000 + index as u32, name: String::new(), addresses: vec![address.into()] }
}

fn random_ballot(members: usize) -> Ballot {
    let mut rng = rand::rng();
    let exports = (0..members as Position).filter(|_| rng.random_bool(0.8)).collect();
    let rankings = (0..RANKINGS).map(|_| {
        let mut tied: Vec<_> = index::sample(&mut rng, members, TIED).iter().map(|port| port as Position).collect();
        let current = tied[0];
        tied.sort_unstable();
        Ranking { tied, current }
    });
    Ballot { exports, rankings: rankings.collect() }
}

fn expected(member: usize, ballots: &[Ballot], classes: &[usize]) -> Vec<Option<Position>> {
    let own = member as Position;
    let exporters =
        (0..).zip(ballots).filter(|(port, ballot)| *port != own && ballot.exports.binary_search(&own).is_ok());
    let exporters: Vec<_> = exporters.map(|(port, _)| port).collect();
    let winner = |Ranking { tied, current }: &Ranking| {
        let score = |port: &Position| (Reverse(tied.contains(port)), classes[*port as usize], Reverse(port == current));
        exporters.iter().copied().min_by_key(score)
    };
    ballots[member].rankings.iter().map(winner).collect()
}

async fn report_load(exchange: &Exchange, classes: &[usize]) -> Result<()> {
    let ports = classes.iter().enumerate().map(|(index, &class)| PortLoad {
        address: port(index).addresses[0].to_string(),
        utilisation: UTILISATIONS[class],
    });
    let mut client = LoadServiceClient::new(ixward_transport::connect_local(&exchange.server_socket(Side::A)).await?);
    Ok(client.report_load(ReportLoadRequest { ports: ports.collect() }).await.map(drop)?)
}

/// A member's two selection streams, with no routes behind them.
struct Agent([(mpsc::Sender<select_request::Kind>, Streaming<SelectResponse>); 2]);

impl Agent {
    async fn connect(exchange: &Exchange, index: usize) -> Result<Self> {
        let open = async |side| {
            let (key, directory) = (exchange.member_key(index), exchange.directory());
            let channel = ixward_transport::connect(&key, directory.pairs()[0].server(side)).await?;
            let (mut requests, queued) = mpsc::channel(1);
            let hello = SelectionHello { protocol_version: PROTOCOL_VERSION, instance: 0 };
            requests.try_send(select_request::Kind::Hello(hello))?;
            let queued = queued.map(|kind| SelectRequest { kind: Some(kind) });
            anyhow::Ok((requests, SelectionServiceClient::new(channel).select(queued).await?.into_inner()))
        };
        Ok(Self([open(Side::A).await?, open(Side::B).await?]))
    }

    async fn next(&mut self, side: Side) -> Result<select_response::Kind> {
        let response = self.0[side.index()].1.message().await?;
        response.and_then(|response| response.kind).with_context(|| format!("server {side} closed a stream"))
    }

    /// The stream to B is the younger, so A has made or will make the same call.
    async fn common_call(&mut self) -> Result<EpochCall> {
        let select_response::Kind::Call(call) = self.next(Side::B).await? else { bail!("an answer came unasked") };
        while !matches!(self.next(Side::A).await?, select_response::Kind::Call(own) if own.epoch == call.epoch) {}
        Ok(call)
    }

    async fn vote(&mut self, call: EpochCall, ballot: &Ballot) -> Result<Vec<Option<Position>>> {
        let layout = ballot::Layout::of(&call)?;
        let shares = ballot.split(call.epoch, layout, &mut rand::rng());
        for ((requests, _), share) in self.0.iter_mut().zip(shares) {
            requests.send(select_request::Kind::Ballot(share)).await?;
        }
        let (a, b) = (self.half(Side::A, call).await?, self.half(Side::B, call).await?);
        Ok(layout.winners([&a, &b])?)
    }

    async fn half(&mut self, side: Side, call: EpochCall) -> Result<bytes::Bytes> {
        loop {
            match self.next(side).await? {
                select_response::Kind::Answer(EpochAnswer {
                    kind: Some(epoch_answer::Kind::Winners(half)), ..
                }) => {
                    return Ok(half);
                }
                select_response::Kind::Call(other) if other.epoch <= call.epoch => {}
                _ => bail!("a ballot missed its epoch: the machine is too busy"),
            }
        }
    }
}

/// What the kernel has counted for a server.
struct Usage {
    cpu_seconds: f64,
    written: f64,
    peak_mib: f64,
}

fn usage(exchange: &Exchange) -> Result<[Usage; 2]> {
    let [a, b] = Side::BOTH.map(|side| {
        let pid = exchange.server_pid(side).context("a server has ended")?;
        anyhow::Ok(Usage {
            cpu_seconds: usage::cpu(pid)?,
            written: usage::written(pid)?,
            peak_mib: usage::peak_memory(pid)?,
        })
    });
    Ok([a?, b?])
}
