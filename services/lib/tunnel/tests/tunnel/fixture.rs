//! Ends on two bridges: network 0 is IPv4, and network 1 is IPv6.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_sandbox::{Namespace, eventually, output};
use ixward_tunnel::*;
use parking_lot::Mutex;
use rand::{Rng, SeedableRng, rngs::StdRng};

pub const PATIENCE: Duration = Duration::from_secs(60);
pub const LINK: LinkId = 7;

/// End `n` holds 10.`n`.0.0/16 and 2001:db8:`n`::/48.
pub struct End {
    pub host: Namespace,
    pub options: Options,
    pub inside: [IpAddr; 2],
    pub outside: [SocketAddr; 2],
}

pub struct Running {
    pub plane: Plane,
    pub events: Mutex<Receiver<Event>>,
}

pub fn ends<const N: usize>() -> Result<[End; N]> {
    let bridges = "for n in 0 1; do ip link add net$n up type bridge mcast_snooping 0; done";
    output(Command::new("sh").args(["-ec", bridges]))?;
    let ends = (1..=N as u8).map(End::new).collect::<Result<Vec<_>>>()?;
    ends.try_into().ok().context("too few ends")
}

impl End {
    fn new(number: u8) -> Result<Self> {
        let v6 = |group, host| IpAddr::from(Ipv6Addr::new(0x2001, 0xdb8, group, 0, 0, 0, 0, host));
        let inside = [Ipv4Addr::new(10, number, 0, 1).into(), v6(number.into(), 1)];
        let outside = [Ipv4Addr::new(192, 0, 2, number).into(), v6(0xffff, number.into())].map(|ip| (ip, 4500).into());
        let options = Options { threads: 3, endpoints: outside.map(Endpoint::from).into(), ..Options::default() };
        let end = Self { host: Namespace::new()?, options, inside, outside };
        for network in 0..2 {
            let port = format!("port{number}-{network}");
            end.host.cable(&port, &format!("net{network}"))?;
            output(Command::new("ip").args(["link", "set", &port, "master", &format!("net{network}"), "up"]))?;
        }
        let ([inside4, inside6], [outside4, outside6]) = (inside, outside.map(|address| address.ip()));
        end.host.run(&format!(
            "echo 0 >/proc/sys/net/ipv6/conf/net1/accept_dad
             for link in lo net0 net1; do ip link set $link up; done
             ip address add {inside4} dev lo; ip address add {inside6} dev lo nodad
             ip address add {outside4}/24 dev net0; ip address add {outside6}/64 dev net1 nodad
             until [ $(ip link show | grep -c 'state UP') = 2 ]; do sleep 0.02; done"
        ))?;
        Ok(end)
    }

    pub fn prefixes_with(&self, peer: &Self) -> Prefixes {
        let of = |end: &Self| end.inside.iter().zip([16, 48]).map(|(&ip, bits)| IpNet::new_assert(ip, bits)).collect();
        Prefixes { own: of(self), peer: of(peer) }
    }

    pub fn inside<T: Send>(&self, call: impl FnOnce() -> Result<T, Error> + Send) -> Result<T> {
        self.host.open(|| call().map_err(io::Error::other))
    }

    pub fn routes(&self) -> Routes {
        Routes::new(&self.options, Routes::TABLE, Routes::PRIORITY)
    }

    pub fn start(&self) -> Result<Running> {
        let (sender, events) = mpsc::channel();
        let plane = self.inside(|| Plane::start(self.options.clone(), move |event| _ = sender.send(event)))?;
        Ok(Running { plane, events: events.into() })
    }

    /// With routes, and a measured link that has no path yet.
    pub fn start_with(&self, peer: &Self) -> Result<Running> {
        let (running, prefixes) = (self.start()?, self.prefixes_with(peer));
        self.inside(|| self.routes().set(&prefixes))?;
        running.plane.add_link(LINK, Link { prefixes, sampling_rate: Some(0.02) })?;
        Ok(running)
    }

    /// The path's number is the network's.
    pub fn add_path(&self, running: &Running, network: usize, to: &Self, via: Option<Via>) -> Result<()> {
        let path = Path { local: self.outside[network], remote: to.outside[network], via, mtu: 1500 };
        self.inside(|| running.plane.add_path(LINK, network as PathId, path))
    }

    pub fn udp(&self, address: impl Into<SocketAddr>) -> Result<UdpSocket> {
        let address = address.into();
        let socket = self.host.open(|| UdpSocket::bind(address))?;
        socket.set_read_timeout(Some(PATIENCE))?;
        Ok(socket)
    }
}

impl Running {
    pub fn path(&self, id: PathId) -> Result<PathStatus> {
        let paths = self.plane.link_status(LINK).context("no link")?.paths;
        paths.into_iter().find(|path| path.id == id).context("no path")
    }

    pub fn link_drops(&self, reason: Reason) -> u64 {
        self.plane.link_status(LINK).map_or(0, |link| link.drops.get(reason))
    }

    pub fn event(&self) -> Result<Event> {
        Ok(self.events.lock().recv_timeout(PATIENCE)?)
    }

    /// A sample in which all that was sent before the call is settled.
    pub fn settled(&self, id: PathId) -> Result<Sample> {
        let sample = || self.plane.sample(id).context("no sample");
        let sent = sample()?.sent;
        eventually("the peer's reports", || {
            let sample = sample()?;
            ensure!(sample.due.iter().zip(sent).all(|(&due, sent)| due >= sent), "{sample:?}");
            Ok(sample)
        })
    }
}

/// Two ends with a keyed path on each network.
pub fn linked() -> Result<([End; 2], [Running; 2])> {
    let [a, b] = ends()?;
    let running = [a.start_with(&b)?, b.start_with(&a)?];
    for network in 0..2 {
        a.add_path(&running[0], network, &b, None)?;
        b.add_path(&running[1], network, &a, None)?;
        key(&running, network as PathId, 0x1000 * (network as u32 + 1))?;
    }
    Ok(([a, b], running))
}

/// Its key follows from its SPI.
pub fn sa(spi: u32) -> Result<Sa> {
    let key = Key::new(&spi.to_be_bytes().repeat(if spi.is_multiple_of(2) { 5 } else { 9 }))?;
    Ok(Sa { spi, key, esn: spi.is_multiple_of(2), soft: Volume::default(), hard: Volume::default() })
}

/// The first end sends with `spi`, and the second with the next.
pub fn key([a, b]: &[Running; 2], path: PathId, spi: u32) -> Result<()> {
    for (from, to, spi) in [(a, b, spi), (b, a, spi + 1)] {
        to.plane.add_sa(path, Direction::Inbound, sa(spi)?)?;
        from.plane.add_sa(path, Direction::Outbound, sa(spi)?)?;
        from.plane.send_with(path, spi)?;
    }
    Ok(())
}

pub fn reaches(what: &str, expected: u64, count: impl Fn() -> Result<u64>) -> Result<()> {
    eventually(what, || {
        let found = count()?;
        ensure!(found >= expected, "{found} of {expected}");
        Ok(found)
    })
    .map(|found| assert_eq!(found, expected, "{what}"))
}

pub fn connect(from: &End, to: &End, family: usize) -> Result<[TcpStream; 2]> {
    let listener = to.host.open(|| TcpListener::bind((to.inside[family], 0)))?;
    let client = from.host.open(|| {
        let local = SocketAddr::new(from.inside[family], 0);
        let socket = socket2::Socket::new(socket2::Domain::for_address(local), socket2::Type::STREAM, None)?;
        socket.bind(&local.into())?;
        socket.connect_timeout(&listener.local_addr()?.into(), PATIENCE)?;
        Ok(socket.into())
    })?;
    Ok([client, listener.accept()?.0])
}

/// Sends random bytes, and checks that they arrive.
pub fn transfer([client, server]: &[TcpStream; 2], length: usize) -> Result<()> {
    let (mut sent, mut received) = (vec![0; length], vec![0; length]);
    StdRng::seed_from_u64(1).fill_bytes(&mut sent);
    server.set_read_timeout(Some(PATIENCE))?;
    client.set_write_timeout(Some(PATIENCE))?;
    thread::scope(|scope| {
        scope.spawn(|| (&mut &*client).write_all(&sent));
        (&mut &*server).read_exact(&mut received)
    })?;
    ensure!(sent == received, "the bytes have changed");
    Ok(())
}

pub fn receive(socket: &UdpSocket) -> Result<Vec<u8>> {
    let mut datagram = vec![0; 65_536];
    let length = socket.recv(&mut datagram)?;
    datagram.truncate(length);
    Ok(datagram)
}
