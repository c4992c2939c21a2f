//! A plain strongSwan gateway with its own user-space ESP, to test and measure surelinks against.

use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use ipnet::IpNet;
use ixward_sandbox::{Daemon, Namespace, eventually, output};

/// The DER of an Ed25519 SubjectPublicKeyInfo, up to the key (RFC 8410 4).
const PUBLIC_KEY_PREFIX: [u8; 12] = [0x30, 0x2a, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x03, 0x21, 0x00];

/// A gateway's one connection.
pub struct StockLink<'a> {
    /// Its address. It listens on port 4500.
    pub local: IpAddr,
    /// The other end.
    pub remote: SocketAddr,
    /// Its prefixes. The host needs an address in each, or strongSwan adds no route.
    pub own: &'a [IpNet],
    /// The other end's prefixes.
    pub peer: &'a [IpNet],
    /// Its Ed25519 key, as PKCS#8 version 1 in DER.
    pub secret_key: &'a [u8],
    /// The public half of that.
    pub public_key: [u8; 32],
    /// The other end's key.
    pub peer_key: [u8; 32],
}

/// Debian's charon-systemd with kernel-libipsec, which `.ci/install stock-peer` installs. Killed when dropped.
pub struct StockPeer {
    folder: PathBuf,
    daemon: Daemon,
}

impl StockPeer {
    /// Makes `folder`, and returns once the gateway would answer. It does not connect by itself.
    pub fn start(host: &Namespace, folder: &Path, link: &StockLink) -> Result<Self> {
        let public = |key: &[u8; 32]| [PUBLIC_KEY_PREFIX.as_slice(), key].concat();
        for (name, contents) in [
            ("strongswan.conf", settings(folder).into_bytes()),
            ("swanctl.conf", connection(link).into_bytes()),
            ("private/gateway.key", link.secret_key.to_vec()),
            ("pubkey/gateway.pub", public(&link.public_key)),
            ("pubkey/member.pub", public(&link.peer_key)),
        ] {
            let file = folder.join(name);
            file.parent().map(fs::create_dir_all).transpose()?;
            fs::write(&file, contents).with_context(|| format!("cannot write {}", file.display()))?;
        }
        // Debian's AppArmor profile ties the installed program to the system daemon's files and socket.
        fs::copy("/usr/sbin/swanctl", folder.join("swanctl")).context("no swanctl: run `.ci/install stock-peer`")?;

        let mut charon = host.command("/usr/sbin/charon-systemd");
        charon.env("STRONGSWAN_CONF", folder.join("strongswan.conf"));
        let peer = Self { folder: folder.into(), daemon: Daemon::spawn(&mut charon, &folder.join("charon.log"))? };
        eventually("the stock peer to start", || peer.swanctl("--load-all"))?;
        Ok(peer)
    }

    /// Connects, and waits for the SAs.
    pub fn initiate(&self) -> Result<()> {
        self.swanctl("--initiate --child surelink --timeout 60").map(drop)
    }

    /// Runs swanctl with these arguments. The connection and its child are both named `surelink`.
    pub fn swanctl(&self, arguments: &str) -> Result<String> {
        let mut swanctl = Command::new(self.folder.join("swanctl"));
        swanctl.env("STRONGSWAN_CONF", self.folder.join("strongswan.conf")).env("SWANCTL_DIR", &self.folder);
        output(swanctl.args(arguments.split(' ')))
    }

    /// All that it has logged.
    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.folder.join("charon.log"))?)
    }

    /// The daemon's process.
    pub fn id(&self) -> u32 {
        self.daemon.0.id()
    }
}

fn settings(folder: &Path) -> String {
    let (socket, crypto) = (folder.join("vici"), "random nonce openssl pem pkcs1 pkcs8 pubkey");
    let socket = socket.display();
    format!(
        "charon-systemd {{
            load = {crypto} kdf kernel-libipsec kernel-netlink socket-default vici
            retransmit_timeout = 0.5
            retransmit_base = 1
            retransmit_tries = 60
            journal {{
                default = -1
            }}
            filelog {{
                stderr {{
                    default = 1
                    enc = 0
                    net = 0
                }}
            }}
            plugins {{
                vici {{
                    socket = unix://{socket}
                }}
            }}
        }}
        swanctl {{
            load = {crypto}
            socket = unix://{socket}
        }}\n"
    )
}

/// As in docs/surelink-keying.md.
fn connection(link: &StockLink) -> String {
    let list = |prefixes: &[IpNet]| prefixes.iter().map(IpNet::to_string).collect::<Vec<_>>().join(", ");
    let (local, remote, port, own, peer) =
        (link.local, link.remote.ip(), link.remote.port(), list(link.own), list(link.peer));
    format!(
        "connections {{
            surelink {{
                version = 2
                local_addrs = {local}
                remote_addrs = {remote}
                local_port = 4500
                remote_port = {port}
                encap = yes
                mobike = no
                dpd_delay = 10s
                proposals = aes256gcm16-prfsha256-x25519
                local {{
                    auth = pubkey
                    pubkeys = gateway.pub
                }}
                remote {{
                    auth = pubkey
                    pubkeys = member.pub
                }}
                children {{
                    surelink {{
                        local_ts = {own}
                        remote_ts = {peer}
                        esp_proposals = aes128gcm16-x25519
                    }}
                }}
            }}
        }}\n"
    )
}
