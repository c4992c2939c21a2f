//! A member's network behind its SplitBox client.
//!
//! ```text
//!  LAN ── router ── outside │ client │ inside ── server
//! ```

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::process::Command;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use ixward_lab::program;
use ixward_sandbox::{Namespace, eventually, output};
use serde_json::{Value, json};

use super::role::Role;
use crate::lab::Lab;

/// What a server would otherwise leave to a NIC, and DPDK's virtual ports would never do.
const NO_OFFLOADS: &str = "tx off tso off gso off gro off";

/// A client, and the one server behind it. Every link has an MTU of 1,500.
pub struct Office {
    /// The member's `ixward-splitbox client`.
    pub client: Role,
    /// It has [`Self::public`] of each prefix, and [`Self::private`].
    pub server: Namespace,
}

/// The address at an offset in a prefix, with the length of its subnet.
fn place(prefix: IpNet, offset: u16, lengths: [u8; 2]) -> IpNet {
    match prefix.addr() {
        IpAddr::V4(first) => IpNet::new_assert(Ipv4Addr::from(first.to_bits() + u32::from(offset)).into(), lengths[0]),
        IpAddr::V6(first) => IpNet::new_assert(Ipv6Addr::from(first.to_bits() + u128::from(offset)).into(), lengths[1]),
    }
}

fn inside(prefix: IpNet, host: u16) -> IpNet {
    place(prefix, host, [25, 121])
}

/// The link between the router and the client lies in the steered prefix, as it must for a member that has only one.
fn outside(prefix: IpNet, end: u16) -> IpNet {
    place(prefix, 248 + end, [30, 126])
}

/// A prefix of the same family that nobody announces.
fn hidden(prefix: IpNet) -> IpNet {
    match prefix {
        IpNet::V4(_) => IpNet::new_assert(Ipv4Addr::new(10, 2, 0, 0).into(), 24),
        IpNet::V6(_) => IpNet::new_assert(Ipv6Addr::new(0xfd00, 0, 0, 0, 0, 0, 0, 0).into(), 64),
    }
}

impl Office {
    /// The server's address in one of the member's prefixes.
    pub fn public(prefix: IpNet) -> IpAddr {
        inside(prefix, 10).addr()
    }

    /// An address there that no host has, for a rule to rewrite.
    pub fn spare(prefix: IpNet) -> IpAddr {
        inside(prefix, 20).addr()
    }

    /// The server's address in that family that only a rewrite reaches.
    pub fn private(prefix: IpNet) -> IpAddr {
        inside(hidden(prefix), 2).addr()
    }

    /// Cables it to a forwarding member's router, and starts the client for at most one prefix of each family.
    /// `settings` are further keys of its configuration.
    pub fn open(lab: &Lab, member: usize, prefixes: &[IpNet], settings: Value) -> Result<Self> {
        let router = lab.router(member);
        let folder = lab.folder.join(format!("{}-client", router.profile.name.to_lowercase()));
        let (mut client, server) = (Role::prepare("client", router.host.station.0, &folder)?, Namespace::new()?);
        for (host, link, end) in [(&*router.host, "client", "outside"), (&server, "eth0", "inside")] {
            host.run(&format!(
                "ip link add name {link} type veth peer name {end} netns {}
                 echo 0 >/proc/sys/net/ipv6/conf/{link}/accept_dad
                 ethtool -K {link} {NO_OFFLOADS}; ip link set {link} up; ip link set lo up",
                client.host.id()
            ))?;
        }
        let ports = [client.port(0, "outside")?, client.port(1, "inside")?];
        router.host.run("echo 1 >/proc/sys/net/ipv4/ip_forward; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding")?;
        for &prefix in prefixes {
            let (near, far) = (outside(prefix, 1), outside(prefix, 2).addr());
            router.host.run(&format!("ip address add {near} dev client; ip route add {prefix} via {far}"))?;
            let [public, private, gateway] = [inside(prefix, 10), inside(hidden(prefix), 2), inside(prefix, 1)];
            server.run(&format!(
                "ip address add {public} dev eth0; ip address add {private} dev eth0; ip route add default via {}",
                gateway.addr()
            ))?;
        }

        let each = |address: fn(IpNet) -> String| prefixes.iter().copied().map(address).collect::<Vec<_>>();
        let subnets = [each(|it| inside(it, 1).to_string()), each(|it| inside(hidden(it), 1).to_string())].concat();
        let mut config = json!({
            "key": router.file("agent.key"),
            "directory": lab.registries.directory_config(),
            "state": "state",
            "socket": "client.sock",
            "agent-socket": router.file("agent.sock"),
            "prefixes": prefixes,
            "outside": {
                "port": ports[0],
                "addresses": each(|it| outside(it, 2).to_string()),
                "gateways": each(|it| outside(it, 1).addr().to_string()),
            },
            "inside": {"port": ports[1], "addresses": subnets},
        });
        settings.as_object().into_iter().flatten().for_each(|(key, value)| config[key] = value.clone());
        client.configure(config)?;
        client.start()?;
        Ok(Self { client, server })
    }

    /// Runs a command of `ixward splitbox`, such as `status`, on the client's socket.
    pub fn ask(&self, command: &str) -> Result<String> {
        let mut ixward = Command::new(program("ixward")?);
        ixward.arg("splitbox").args(command.split(' ')).args(["--socket", "client.sock"]);
        output(ixward.current_dir(&self.client.folder))
    }

    /// Runs `ixward splitbox apply`, once.
    pub fn apply(&self, rules: &str) -> Result<String> {
        fs::write(self.client.folder.join("rules.yaml"), rules)?;
        self.ask("apply rules.yaml")
    }

    /// The same, and again for as long as the roles are starting or their datagrams are lost.
    pub fn insist(&self, rules: &str) -> Result<String> {
        eventually("rules to be applied", || self.apply(rules))
    }

    /// What `ixward splitbox status` says.
    pub fn status(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.ask("status --output json")?)?)
    }

    /// Waits until the client has counted at least so many drops for a reason, and gives its status.
    pub fn await_drops(&self, reason: &str, least: u64) -> Result<Value> {
        eventually(&format!("the client to count {least} drops as {reason}"), || {
            let status = self.status()?;
            ensure!(status["drops"][reason].as_u64() >= Some(least), "its status is {status:#}");
            Ok(status)
        })
    }

    /// Waits until the client is in a state, such as `serving`, and gives its status.
    pub fn await_state(&self, state: &str) -> Result<Value> {
        eventually(&format!("the client to be {state}"), || {
            let status = self.status()?;
            ensure!(status["state"] == state, "its status is {status:#}");
            Ok(status)
        })
    }
}
