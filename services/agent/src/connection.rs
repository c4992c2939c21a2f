//! One TCP connection and its BGP session. Reading, writing and timers never wait for each other.

use std::io;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use futures::future::OptionFuture;
use ixward_bgp::{Ended, Event, Session, Settings};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const READ_BYTES: usize = 64 << 10;
/// While this much output waits, no more is made, and changes coalesce in the member's table instead.
const BACKLOG_BYTES: usize = 64 << 10;
/// How long a router has to take its NOTIFICATION.
const CLOSING_TIME: Duration = Duration::from_secs(2);

/// Why a connection is over.
#[derive(Debug, thiserror::Error)]
pub enum Loss {
    #[error(transparent)]
    Notified(#[from] Ended),
    #[error("the peer closed the connection")]
    Closed,
    #[error("the connection failed: {0}")]
    Failed(#[from] io::Error),
    #[error("the peer has opened a new connection")]
    Replaced,
}

impl Loss {
    /// Whether the peer may be restarting gracefully, which a NOTIFICATION from either side rules out (RFC 4724 4).
    pub fn may_be_restart(&self) -> bool {
        !matches!(self, Self::Notified(_))
    }
}

pub struct Connection {
    stream: TcpStream,
    input: BytesMut,
    can_write: bool,
    pub session: Session,
    pub settings: Settings,
    /// Whether the agent opened it.
    pub is_dialled: bool,
    /// Whether the router's OPEN was accepted.
    pub is_confirmed: bool,
}

impl Connection {
    pub fn new(stream: TcpStream, settings: Settings, is_dialled: bool) -> Self {
        let session = Session::new(settings, Instant::now());
        Self { stream, input: BytesMut::new(), can_write: true, session, settings, is_dialled, is_confirmed: false }
    }

    /// Reads, writes or acts on a timer, once. Cancelling it loses nothing.
    pub async fn step(&mut self) -> Result<(), Loss> {
        if self.input.capacity() - self.input.len() < READ_BYTES / 2 {
            self.input.reserve(READ_BYTES);
        }
        let (mut reader, mut writer) = self.stream.split();
        let timer = self.session.deadline().map(|deadline| tokio::time::sleep_until(deadline.into()));
        let output = self.session.output();
        tokio::select! {
            count = reader.read_buf(&mut self.input) => if count? == 0 {
                return Err(Loss::Closed);
            },
            count = writer.write(output), if self.can_write && !output.is_empty() => match count {
                Ok(count) => self.session.wrote(count, Instant::now()),
                // Reading will fail too, but only after any NOTIFICATION that the peer sent before it closed.
                Err(_) => self.can_write = false,
            },
            Some(()) = OptionFuture::from(timer) => self.session.tick(Instant::now())?,
        }
        Ok(())
    }

    /// The next event in what has been read.
    pub fn next_event(&mut self) -> Result<Option<Event>, Ended> {
        self.session.receive(&mut self.input, Instant::now())
    }

    pub fn has_room(&self) -> bool {
        self.session.output().len() < BACKLOG_BYTES
    }

    /// Writes what remains, and waits for the router to close. Closing over unread input would reset the connection,
    /// and could take the NOTIFICATION with it.
    pub async fn close(mut self) {
        let closing = async {
            self.stream.write_all(self.session.output()).await?;
            self.stream.shutdown().await?;
            tokio::io::copy(&mut self.stream, &mut tokio::io::sink()).await
        };
        // Whatever goes wrong now, the connection is over.
        let _: Result<io::Result<u64>, _> = tokio::time::timeout(CLOSING_TIME, closing).await;
    }
}
