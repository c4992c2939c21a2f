//! A BGP peer with no decision process: it sends what it is told, and keeps what it hears.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io::{BufReader, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use ipnet::IpNet;
use ixward_bgp::{AsnWidth, Attributes, Encoding, Family, Nlri, Update};
use parking_lot::{Mutex, MutexGuard};
use socket2::{Domain, Socket, Type};

use crate::wire::{self, HEADER_BYTES, KEEPALIVE, NOTIFICATION, OPEN, UPDATE};

const OPENING_TIME: Duration = Duration::from_secs(30);
const KEEPALIVE_TIME: Duration = Duration::from_secs(5);

/// What a speaker says of itself.
pub struct Greeting {
    /// Its ASN.
    pub asn: u32,
    /// Its BGP identifier.
    pub id: Ipv4Addr,
    /// The families of the session.
    pub families: Vec<Family>,
    /// Whether it asks for every path (RFC 7911), which the other end must then offer.
    pub add_path: bool,
}

/// All that a speaker has been sent.
#[derive(Default)]
pub struct Heard {
    /// The routes that stand.
    pub routes: BTreeMap<Nlri, Attributes>,
    /// The prefix of each route that stood and was withdrawn, oldest first.
    pub withdrawn: Vec<IpNet>,
    ended: Option<String>,
}

/// A BGP session, which lasts until it is dropped.
pub struct Speaker {
    output: Arc<Mutex<TcpStream>>,
    heard: Arc<Mutex<Heard>>,
}

impl Speaker {
    /// Opens a session from an address of the current namespace.
    pub fn connect(from: IpAddr, to: SocketAddr, greeting: &Greeting) -> Result<Self> {
        let socket = Socket::new(Domain::for_address(to), Type::STREAM, None)?;
        socket.bind(&SocketAddr::new(from, 0).into())?;
        socket.connect_timeout(&to.into(), OPENING_TIME)?;
        let mut input = BufReader::new(TcpStream::from(socket.try_clone()?));
        let speaker = Self { output: Arc::new(Mutex::new(socket.into())), heard: Arc::default() };

        input.get_ref().set_read_timeout(Some(OPENING_TIME))?;
        for (kind, body) in [(OPEN, wire::open(greeting)), (KEEPALIVE, Vec::new())] {
            speaker.send(kind, &body)?;
            let (answer, _) = read(&mut input)?;
            ensure!(answer == kind, "{to} sent a message of type {answer}, not {kind}");
        }
        input.get_ref().set_read_timeout(None)?;

        let (output, heard) = (speaker.output.clone(), speaker.heard.clone());
        let encoding = Encoding::recorded(AsnWidth::Four, greeting.add_path);
        thread::spawn(move || {
            let Err(cause) = listen(&mut input, &output, encoding, &heard);
            heard.lock().ended = Some(format!("the session from {from} to {to} ended: {cause:#}"));
        });
        Ok(speaker)
    }

    /// Announces a route, in place of any earlier one for its prefix.
    pub fn announce(&self, prefix: IpNet, attributes: &Attributes) -> Result<()> {
        self.send(UPDATE, &wire::announcement(prefix, attributes))
    }

    /// Withdraws a prefix.
    pub fn withdraw(&self, prefix: IpNet) -> Result<()> {
        self.send(UPDATE, &wire::withdrawal(prefix))
    }

    /// What it has been sent. It reads nothing more while this is held. Fails once the session has ended.
    pub fn heard(&self) -> Result<MutexGuard<'_, Heard>> {
        let heard = self.heard.lock();
        if let Some(cause) = &heard.ended {
            bail!("{cause}");
        }
        Ok(heard)
    }

    fn send(&self, kind: u8, body: &[u8]) -> Result<()> {
        Ok(self.output.lock().write_all(&wire::message(kind, body))?)
    }
}

impl Drop for Speaker {
    fn drop(&mut self) {
        let _ = self.output.lock().shutdown(Shutdown::Both);
    }
}

fn listen(
    input: &mut impl Read,
    output: &Mutex<TcpStream>,
    encoding: Encoding,
    heard: &Mutex<Heard>,
) -> Result<Infallible> {
    let mut answered = Instant::now();
    loop {
        // The other end sends something in each third of the hold time, so that can serve as the timer.
        if answered.elapsed() > KEEPALIVE_TIME {
            output.lock().write_all(&wire::message(KEEPALIVE, &[]))?;
            answered = Instant::now();
        }
        let (UPDATE, body) = read(input)? else { continue };
        let update = Update::decode(&body, encoding)?;
        ensure!(update.faults.is_empty(), "a malformed UPDATE: {:?}", update.faults);
        let heard = &mut *heard.lock();
        let stood = update.withdrawn.iter().filter(|nlri| heard.routes.remove(nlri).is_some());
        heard.withdrawn.extend(stood.map(|nlri| nlri.prefix));
        for (attributes, routes) in update.announced {
            heard.routes.extend(routes.into_iter().map(|nlri| (nlri, attributes.clone())));
        }
    }
}

/// The type and the body of the next message.
fn read(input: &mut impl Read) -> Result<(u8, Vec<u8>)> {
    let mut header = [0; HEADER_BYTES];
    input.read_exact(&mut header)?;
    let [.., high, low, kind] = header;
    let mut body = vec![0; usize::from(u16::from_be_bytes([high, low])).saturating_sub(HEADER_BYTES)];
    input.read_exact(&mut body)?;
    ensure!(kind != NOTIFICATION, "NOTIFICATION {body:?}");
    Ok((kind, body))
}
