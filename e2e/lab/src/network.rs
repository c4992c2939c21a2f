//! The peering LAN: a bridge with no route out, and a network namespace for each host on it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{panic, thread};

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_directory::Mac;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::process::{Daemon, output};

/// A host's number on the LAN: `n` has 192.0.2.n and 2001:db8::n.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Station(pub u8);

impl Station {
    /// The sandbox's own namespace, which has the bridge and the route servers.
    pub const HUB: Self = Self(254);
    /// The next hop of blackhole routes. No host has it.
    pub const BLACKHOLE: Self = Self(252);
    /// The classic route server that routers and the gateway peer with.
    pub const CLASSIC: Self = Self(250);
    /// The gateway.
    pub const GATEWAY: Self = Self(240);

    /// The filter instance with this index.
    pub const fn filter(index: usize) -> Self {
        Self(200 + index as u8)
    }

    /// The LAN's prefixes, IPv4 first.
    pub fn lans() -> [IpNet; 2] {
        [IpNet::new_assert(Self(0).ipv4().into(), 24), IpNet::new_assert(Self(0).ipv6().into(), 64)]
    }

    /// Its IPv4 address.
    pub fn ipv4(self) -> Ipv4Addr {
        Ipv4Addr::new(192, 0, 2, self.0)
    }

    /// Its IPv6 address, whose last digits read as the IPv4 one's do.
    pub fn ipv6(self) -> Ipv6Addr {
        let digits = [self.0 / 100, self.0 / 10 % 10, self.0 % 10];
        Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, digits.iter().fold(0, |all, &digit| all << 4 | u16::from(digit)))
    }

    /// Both addresses, IPv4 first.
    pub fn addresses(self) -> [IpAddr; 2] {
        [self.ipv4().into(), self.ipv6().into()]
    }

    /// Its address in the family of `prefix`.
    pub fn address_for(self, prefix: IpNet) -> IpAddr {
        self.addresses()[usize::from(prefix.addr().is_ipv6())]
    }

    /// The one MAC that its port may use.
    pub fn mac(self) -> Mac {
        Mac([2, 0, 0, 0, 0, self.0])
    }

    /// The exchange's end of its cable, in the sandbox's own namespace.
    pub fn port(self) -> String {
        format!("port{}", self.0)
    }

    /// Has the exchange drop the frames from its port that meet a condition of nftables.
    pub fn drop_frames(self, condition: &str) -> Result<()> {
        let port = self.port();
        let chain = format!("type filter hook ingress device {port} priority 0; {condition} drop;");
        output(Command::new("nft").arg(format!("table netdev {port} {{ chain ingress {{ {chain} }}; }}"))).map(drop)
    }

    /// Puts its port on the bridge, for one MAC alone, as an exchange does.
    pub(crate) fn admit(self) -> Result<()> {
        self.drop_frames(&format!("ether saddr != {}", self.mac()))?;
        output(Command::new("ip").args(["link", "set", &self.port(), "master", "lan", "up"])).map(drop)
    }

    /// Gives its addresses to the sandbox's own namespace, for a station that this process plays.
    pub fn add_to_hub(self) -> Result<()> {
        self.configure("lan", || Command::new("ip"))
    }

    /// Brings `link` up, without the seconds that duplicate address detection takes.
    fn configure(self, link: &str, ip: impl Fn() -> Command) -> Result<()> {
        let steps = [
            "link set lo up".to_owned(),
            format!("link set {link} addrgenmode none"),
            format!("link set {link} up"),
            format!("address add {}/24 dev {link}", self.ipv4()),
            format!("address add {}/64 dev {link} nodad", self.ipv6()),
            format!("address add fe80::{}/64 dev {link} nodad", self.0),
        ];
        steps.iter().try_for_each(|step| output(ip().args(step.split(' '))).map(drop))
    }
}

/// Makes the bridge in the current namespace, which must be a sandbox's.
pub fn create_lan() -> Result<()> {
    // Without an address of its own, a bridge changes it as ports are added.
    output(Command::new("ip").args("link add lan address 02:00:00:00:00:fe type bridge mcast_snooping 0".split(' ')))?;
    Station::HUB.add_to_hub()
}

/// A network namespace with one link to the LAN.
#[derive(Clone)]
pub struct Host {
    /// Its place on the LAN.
    pub station: Station,
    /// An idle process, whose namespace this is.
    keeper: Arc<Daemon>,
}

impl Host {
    pub(crate) fn attach(station: Station) -> Result<Self> {
        let mut keeper = Command::new("unshare");
        let mut keeper = Daemon(keeper.args(["--net", "cat"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        // An echo shows that `cat` runs, and so that the namespace exists.
        let (input, echo) = keeper.0.stdin.as_mut().zip(keeper.0.stdout.as_mut()).context("no pipes to cat")?;
        input.write_all(&[0]).and_then(|()| echo.read_exact(&mut [0])).context("cannot make a network namespace")?;

        let host = Self { station, keeper: keeper.into() };
        host.cable(&station.port(), &format!("eth0 address {}", station.mac()))?;
        station.admit()?;
        // FRR advertises the LAN once it uses IPv6 next hops for IPv4, and a host would then take another address.
        host.run("echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_ra")?;
        station.configure("eth0", || host.command("ip"))?;
        Ok(host)
    }

    fn cable(&self, hub_end: &str, own_end: &str) -> Result<()> {
        let cable = format!("link add {hub_end} type veth peer {own_end} netns {}", self.keeper.0.id());
        output(Command::new("ip").args(cable.split(' '))).map(drop)
    }

    /// Adds a link to the hub that is not on the LAN, and gives the address whose traffic takes it.
    pub(crate) fn add_control_path(&self) -> Result<Ipv4Addr> {
        let number = self.station.0;
        let (link, [hub, own]) = (format!("control{number}"), [1, 2].map(|end| Ipv4Addr::new(10, 0, number, end)));
        self.cable(&link, "eth1")?;
        output(
            Command::new("sh").args(["-ec", &format!("ip address add {hub}/30 dev {link}; ip link set {link} up")]),
        )?;
        self.run(&format!(
            "ip address add {own}/30 dev eth1; ip link set eth1 up
             ip route add default via {hub} table 100; ip rule add from {own} table 100"
        ))?;
        Ok(own)
    }

    /// Gives the host one more address, which is not on the LAN.
    pub fn add_address(&self, address: IpAddr) -> Result<()> {
        self.run(&format!("ip address replace {address} dev lo")).map(drop)
    }

    /// Where the host's kernel sends packets for an address.
    pub fn next_hop(&self, address: IpAddr) -> Result<IpAddr> {
        let routes: serde_json::Value = serde_json::from_str(&self.run(&format!("ip -json route get {address}"))?)?;
        Ok(routes[0]["gateway"].as_str().with_context(|| format!("no next hop in {routes}"))?.parse()?)
    }

    /// Runs a shell script on this host.
    pub fn run(&self, script: &str) -> Result<String> {
        output(self.command("sh").args(["-ec", script]))
    }

    /// Opens a socket on this host. It stays there, whichever thread uses it.
    pub(crate) fn open<T: Send>(&self, socket: impl FnOnce() -> io::Result<T> + Send) -> Result<T> {
        let namespace = File::open(format!("/proc/{}/ns/net", self.keeper.0.id()))?;
        let visit = || {
            move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
            socket()
        };
        Ok(thread::scope(|scope| scope.spawn(visit).join()).unwrap_or_else(|cause| panic::resume_unwind(cause))?)
    }

    /// One of the host's network counters, such as `TcpPassiveOpens`.
    pub fn counter(&self, name: &str) -> Result<u64> {
        let listing = output(self.command("nstat").args(["--ignore", "--noupdate", "--zeros", name]))?;
        let value = listing.split_whitespace().skip_while(|&word| word != name).nth(1);
        Ok(value.with_context(|| format!("the kernel has no counter {name}"))?.parse()?)
    }

    /// A command that runs on this host.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command.arg("--net").arg(format!("--target={}", self.keeper.0.id())).arg(program);
        command
    }
}
