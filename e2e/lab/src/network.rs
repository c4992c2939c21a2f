//! The peering LAN: a bridge with no route out, and a network namespace for each host on it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::Deref;
use std::process::Command;

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_directory::Mac;
use ixward_sandbox::{Namespace, output};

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

    /// The SplitBox entry with this index.
    pub const fn entry(index: usize) -> Self {
        Self(210 + index as u8)
    }

    /// The SplitBox processor with this index.
    pub const fn processor(index: usize) -> Self {
        Self(220 + index as u8)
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
    namespace: Namespace,
}

impl Deref for Host {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.namespace
    }
}

impl Host {
    pub(crate) fn attach(station: Station) -> Result<Self> {
        let host = Self { station, namespace: Namespace::new()? };
        host.cable(&station.port(), &format!("eth0 address {}", station.mac()))?;
        station.admit()?;
        // FRR advertises the LAN once it uses IPv6 next hops for IPv4, and a host would then take another address.
        host.run("echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_ra")?;
        station.configure("eth0", || host.command("ip"))?;
        Ok(host)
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

    /// Where the host's kernel sends packets for an address.
    pub fn next_hop(&self, address: IpAddr) -> Result<IpAddr> {
        let routes: serde_json::Value = serde_json::from_str(&self.run(&format!("ip -json route get {address}"))?)?;
        Ok(routes[0]["gateway"].as_str().with_context(|| format!("no next hop in {routes}"))?.parse()?)
    }
}
