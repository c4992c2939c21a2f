//! Two hosts, and between them a router that can drop IKE.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use ipnet::IpNet;
use ixward_sandbox::{Namespace, output};

/// For nftables: the non-ESP marker, and with it the exchange type CREATE_CHILD_SA.
pub const IKE: &str = "meta l4proto udp @th,64,32 0";
pub const REKEYS: &str = "meta l4proto udp @th,64,32 0 @th,240,8 36";
/// IKE's flag of that name.
pub const RESPONSES: &str = "@th,248,8 and 0x20 == 0x20";

pub struct Identity {
    pub secret: Vec<u8>,
    pub public: [u8; 32],
    pub public_der: Vec<u8>,
}

impl Identity {
    pub fn new() -> Result<Self> {
        let pair = Ed25519KeyPair::generate()?;
        let (secret, public) = (pair.to_pkcs8v1()?.as_ref().into(), pair.public_key());
        Ok(Self { secret, public: public.as_ref().try_into()?, public_der: public.as_der()?.as_ref().into() })
    }
}

pub struct Host {
    pub number: u8,
    pub namespace: Namespace,
    pub identity: Identity,
    pub folder: PathBuf,
}

impl Host {
    fn new(number: u8, folder: &Path) -> Result<Self> {
        let (namespace, folder) = (Namespace::new()?, folder.join(format!("host{number}")));
        std::fs::create_dir(&folder)?;
        namespace.cable(&format!("host{number}"), "uplink")?;
        router(&format!("ip address add 10.0.{number}.1/24 dev host{number}; ip link set host{number} up"))?;
        namespace.run(&format!(
            "ip link set lo up; ip link set uplink up
            ip address add 10.0.{number}.2/24 dev uplink; ip address add 10.0.{number}.3/24 dev uplink
            ip route add 10.0.0.0/16 via 10.0.{number}.1
            ip address add 10.{number}.0.1 dev lo; ip address add 2001:db8:{number}::1 dev lo"
        ))?;
        Ok(Self { number, namespace, identity: Identity::new()?, folder })
    }

    /// Its end of path 0 or 1.
    pub fn endpoint(&self, path: u32) -> SocketAddr {
        ([10, 0, self.number, 2 + path as u8], 4500).into()
    }

    /// Its addresses inside the tunnel.
    pub fn inner(&self) -> [String; 2] {
        [format!("10.{}.0.1", self.number), format!("2001:db8:{}::1", self.number)]
    }

    pub fn prefixes(&self) -> Result<Vec<IpNet>> {
        Ok(vec![format!("10.{}.0.0/24", self.number).parse()?, format!("2001:db8:{}::/48", self.number).parse()?])
    }
}

/// Host 1 has the lower key, so it is the one that picks between two IKE SAs.
pub fn hosts(folder: &Path) -> Result<[Host; 2]> {
    let _ = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).try_init();
    router("nft 'add table ip test; add chain ip test forward { type filter hook forward priority 0; }'")?;
    forward(true)?;
    let [mut first, mut second] = [Host::new(1, folder)?, Host::new(2, folder)?];
    if first.identity.public > second.identity.public {
        std::mem::swap(&mut first.identity, &mut second.identity);
    }
    Ok([first, second])
}

pub fn forward(on: bool) -> Result<()> {
    Ok(std::fs::write("/proc/sys/net/ipv4/ip_forward", u8::from(on).to_string())?)
}

/// Drops the matching packets that a host sends.
pub fn block(from: &Host, packets: &str) -> Result<()> {
    router(&format!("nft add rule ip test forward iifname host{} {packets} counter drop", from.number)).map(drop)
}

/// How many packets of a host's have been dropped.
pub fn blocked(from: &Host) -> Result<u64> {
    let rules = router("nft list chain ip test forward")?;
    let rule = rules.lines().find(|rule| rule.contains(&format!("host{}", from.number))).context("no such rule")?;
    Ok(rule.split_whitespace().skip_while(|&word| word != "packets").nth(1).context("no counter")?.parse()?)
}

pub fn unblock() -> Result<()> {
    router("nft flush chain ip test forward").map(drop)
}

/// Leaves ESP alone, and lets no rekey through meanwhile.
pub fn replace_rules(add: impl FnOnce() -> Result<()>) -> Result<()> {
    router(&format!(
        "nft 'add chain ip test hold {{ type filter hook forward priority -1; }}; add rule ip test hold {REKEYS} drop'"
    ))?;
    unblock().and_then(|()| add())?;
    router("nft flush chain ip test hold").map(drop)
}

pub fn router(script: &str) -> Result<String> {
    output(Command::new("sh").args(["-ec", script]))
}
