//! The contestants. Each joins two hosts of its own, over the same kind of network.

use std::any::Any;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{IpAddr, Ipv4Addr};
use std::os::unix::{fs::symlink, net::UnixStream};
use std::path::Path;
use std::process::Command;
use std::{array, fs};

use anyhow::{Context, Result, ensure};
use ixward_directory::SecretKey;
use ixward_e2e::surelink::{Plan, Site, Sites};
use ixward_lab::{StockLink, StockPeer};
use ixward_sandbox::{Daemon, Namespace, eventually, output};

const PORT: u16 = 4500;
/// The X25519 pairs of RFC 7748, section 6.1: secret, then public.
const WIREGUARD_KEYS: [[&str; 2]; 2] = [
    [
        "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a",
        "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a",
    ],
    [
        "5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb",
        "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f",
    ],
];

/// A tunnel that is up, from site 0 to site 1.
pub struct Tunnel {
    pub name: String,
    pub lab: Sites,
    /// The process that carries packets at each end.
    pub daemons: [u32; 2],
    /// Where packets come out at site 1.
    pub device: String,
    _kept: Box<dyn Any>,
}

/// Builds a lab in a hub of its own, so that several can stand side by side.
fn lab(folder: &Path, config: &str) -> Result<(Sites, Namespace)> {
    fs::create_dir(folder)?;
    // After a failure, the sandbox shows the logs that are one folder down.
    for site in ["site0", "site1"] {
        symlink(folder.join(site), folder.with_added_extension(site))?;
    }
    let (hub, plan) = (Namespace::new()?, Plan { networks: 1, config, ..Plan::default() });
    Ok((hub.open(|| Sites::prepare(folder, plan).map_err(io::Error::other))?, hub))
}

fn outside(site: &Site) -> IpAddr {
    Ipv4Addr::new(192, 0, 2, site.index as u8 + 1).into()
}

impl Tunnel {
    /// The real tunnel and monitor, with every other setting at its default.
    pub fn ixward(folder: &Path, sampling_rate: f64) -> Result<Self> {
        let (mut lab, hub) =
            lab(&folder.join(format!("ixward-{sampling_rate}")), &format!("sampling-rate: {sampling_rate}"))?;
        let mut daemons = [0; 2];
        for (site, daemon) in lab.sites.iter_mut().zip(&mut daemons) {
            site.start_tunnel()?;
            site.start_monitor()?;
            *daemon = site.tunnel.as_ref().context("the tunnel has ended")?.0.id();
        }
        lab.link()?;
        Ok(Self { name: "ixward".into(), lab, daemons, device: "surelink0".into(), _kept: Box::new(hub) })
    }

    /// With the largest MTU that the network allows. On one thread it hands nothing between cores.
    pub fn wireguard(folder: &Path, has_one_thread: bool) -> Result<Self> {
        let stem = if has_one_thread { "narrow" } else { "wide" };
        let (lab, hub) = lab(&folder.join(format!("wireguard-{stem}")), "")?;
        let start = |index: usize| -> Result<Daemon> {
            let (site, other, device) = (&lab.sites[index], &lab.sites[1 - index], format!("{stem}{index}"));
            let mut command = site.host.command("wireguard");
            command.args(["--foreground", &device]).envs(has_one_thread.then_some(("GOMAXPROCS", "1")));
            let daemon = Daemon::spawn(&mut command, &site.folder.join("wireguard.log"))?;
            let socket = format!("/var/run/wireguard/{device}.sock");
            let mut control = eventually("wireguard-go", || Ok(UnixStream::connect(&socket)?))?;
            let ([secret, _], [_, public]) = (WIREGUARD_KEYS[index], WIREGUARD_KEYS[1 - index]);
            let (address, prefix) = (outside(other), other.prefixes()[0]);
            write!(control, "set=1\nprivate_key={secret}\nlisten_port={PORT}\npublic_key={public}\n")?;
            write!(control, "endpoint={address}:{PORT}\nallowed_ip={prefix}\n\n")?;
            let answer = BufReader::new(control).lines().next().transpose()?;
            ensure!(answer.as_deref() == Some("errno=0"), "wireguard-go answered {answer:?}");
            let own = site.inside()[0];
            site.host
                .run(&format!("ip link set {device} mtu 1440 up; ip route add {prefix} dev {device} src {own}"))?;
            Ok(daemon)
        };
        let processes = [start(0)?, start(1)?];
        let name = if has_one_thread { "wireguard-go, one thread" } else { "wireguard-go" }.into();
        let daemons = processes.each_ref().map(|daemon| daemon.0.id());
        Ok(Self { name, lab, daemons, device: format!("{stem}1"), _kept: Box::new((processes, hub)) })
    }

    /// strongSwan's own data plane, with our cipher. It passes nothing above its own MTU of 1,400.
    pub fn libipsec(folder: &Path) -> Result<Self> {
        let (lab, hub) = lab(&folder.join("libipsec"), "")?;
        let keys: [SecretKey; 2] = array::from_fn(|_| SecretKey::generate());
        let start = |index: usize| -> Result<StockPeer> {
            let (site, other) = (&lab.sites[index], &lab.sites[1 - index]);
            let link = StockLink {
                local: outside(site),
                remote: (outside(other), PORT).into(),
                own: &site.prefixes()[..1],
                peer: &other.prefixes()[..1],
                secret_key: &keys[index].to_pkcs8(),
                public_key: *keys[index].public().as_bytes(),
                peer_key: *keys[1 - index].public().as_bytes(),
            };
            StockPeer::start(&site.host, &site.folder, &link)
        };
        let peers = [start(0)?, start(1)?];
        peers[0].initiate()?;
        let (name, daemons) = ("strongSwan's libipsec".into(), peers.each_ref().map(StockPeer::id));
        Ok(Self { name, lab, daemons, device: "ipsec0".into(), _kept: Box::new((peers, hub)) })
    }
}

/// The version of the Go module that `wireguard` was built from.
pub fn wireguard_version() -> Result<String> {
    let build = output(Command::new("sh").args(["-ec", r#"go version -m "$(command -v wireguard)""#]));
    let build = build.context("wireguard-go is missing: run `make bench B=surelink`")?;
    let version = build.split_whitespace().skip_while(|&word| word != "mod").nth(2);
    Ok(version.context("wireguard-go does not name its module")?.into())
}
