//! A light router: one BGP session, which counts the routes that it is sent and keeps none.

use std::{
    net::{Ipv4Addr, SocketAddr},
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use bytes::BytesMut;
use ixward_bgp::{AdjRibOut, Encoding, Event, Families, Session, Settings};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};

use super::table::{ROUTE_SERVER_ASN, Tally, Update, address, asn};

const READ_BYTES: usize = 256 << 10;
/// A reader that keeps up with every write makes the sender pay for a wake-up and a packet each time.
const READ_PAUSE: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Speaker {
    stream: TcpStream,
    session: Session,
    input: BytesMut,
    /// Known once the session is established.
    outbound: Option<Encoding>,
    pub tally: Tally,
}

impl Speaker {
    /// Establishes a member's session, and waits first for `server` to listen.
    pub async fn connect(member: usize, from: Ipv4Addr, server: SocketAddr) -> anyhow::Result<Self> {
        let started = Instant::now();
        let stream = loop {
            let socket = TcpSocket::new_v4()?;
            socket.bind((from, 0).into())?;
            match socket.connect(server).await {
                Ok(stream) => break stream,
                Err(error) if started.elapsed() > PATIENCE => bail!("cannot connect to {server}: {error}"),
                Err(_) => tokio::time::sleep(READ_PAUSE).await,
            }
        };
        let settings = Settings {
            local_asn: asn(member).into(),
            peer_asn: ROUTE_SERVER_ASN.into(),
            router_id: address(member),
            hold_time: 0,
            families: Families::BOTH,
            flowspec: Families::NONE,
            role: None,
            requires_role: false,
            requires_add_path: false,
            restart: None,
        };
        let session = Session::new(settings, Instant::now());
        let mut speaker = Self { stream, session, input: BytesMut::new(), outbound: None, tally: Tally::default() };
        while speaker.outbound.is_none() {
            speaker.exchange().await?;
        }
        Ok(speaker)
    }

    /// Queues the UPDATEs, which go out with [`Self::receive`].
    pub fn announce(&mut self, updates: &[&Update]) -> anyhow::Result<()> {
        let mut sent = AdjRibOut::new(self.outbound.context("the session is not established")?, true);
        for update in updates {
            let route = update.attributes();
            let written = sent.update(update.routes().map(|nlri| nlri.prefix).collect(), |_| vec![route.clone()]);
            self.session.send(written.messages, Instant::now());
        }
        Ok(())
    }

    /// Reads until it has been sent this many routes.
    pub async fn receive(&mut self, routes: usize) -> anyhow::Result<()> {
        self.flush().await?;
        while self.tally.routes < routes {
            let stuck = format!("a router is stuck at {} of {routes} routes", self.tally.routes);
            if self.exchange().await.context(stuck)? < READ_BYTES / 4 {
                tokio::time::sleep(READ_PAUSE).await;
            }
        }
        Ok(())
    }

    async fn flush(&mut self) -> anyhow::Result<()> {
        self.stream.write_all(self.session.output()).await?;
        self.session.wrote(self.session.output().len(), Instant::now());
        Ok(())
    }

    /// Reads once and answers. Gives the number of bytes read.
    async fn exchange(&mut self) -> anyhow::Result<usize> {
        self.flush().await?;
        self.input.reserve(READ_BYTES);
        let read = tokio::time::timeout(PATIENCE, self.stream.read_buf(&mut self.input)).await??;
        ensure!(read > 0, "the BGP peer hung up");
        let now = Instant::now();
        while let Some(event) = self.session.receive(&mut self.input, now)? {
            match event {
                Event::Opened(_) => self.session.confirm(now),
                Event::Established(negotiated) => self.outbound = Some(negotiated.outbound),
                Event::Update { update, .. } => {
                    ensure!(update.withdrawn.is_empty(), "the BGP peer withdrew a route");
                    for (attributes, routes) in &update.announced {
                        routes.iter().for_each(|nlri| self.tally.add(nlri.prefix, attributes));
                    }
                }
                Event::Refresh(_) => {}
            }
        }
        self.flush().await?;
        Ok(read)
    }
}
