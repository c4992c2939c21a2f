//! The same five flows, in the words of three programs.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use ixward_e2e::{eventually, output};
use serde_json::json;

use crate::scene::{Running, Scene};

pub trait Speaker {
    fn announce(&self) -> Result<()>;
    fn withdraw(&self) -> Result<()>;
}

/// From 78 on, the flow needs a length of two bytes.
fn ports(count: u16, operator: &str, separator: &str) -> String {
    (0..count).map(|index| format!("{operator}{}", 1000 + 2 * index)).collect::<Vec<_>>().join(separator)
}

/// The member's router.
pub struct Bird {
    socket: PathBuf,
    _process: Running,
}

const BIRD: &str = "
router id 10.0.0.2;
log stderr all;
flow4 table flows4;
flow6 table flows6;
protocol device {}
protocol static { ipv4; route 203.0.113.0/24 blackhole; }
protocol static { ipv6; route 2001:db8:100::/48 blackhole; }
protocol static mitigation4 {
  disabled;
  flow4;
  route flow4 { dst 203.0.113.7/32; proto 17; sport 123; length 468..1500; } { DISCARD };
  route flow4 { dst 203.0.113.8/32; dport PORTS; } { DISCARD };
  route flow4 { dst 198.51.100.0/24; } { DISCARD };
  route flow4 { dst 203.0.113.9/32; } { bgp_ext_community.add((generic, 0x8008fbf5, 1)); };
}
protocol static mitigation6 {
  disabled;
  flow6;
  route flow6 { dst 2001:db8:100::/64; next header 6; tcp flags 0x02/0x12; } {
    bgp_ext_community.add((generic, 0x80060000, 0x47f42400));
  };
}
protocol bgp agent {
  local 10.0.0.2 as 64501;
  neighbor 10.0.0.1 as 64496;
  multihop;
  strict bind;
  connect delay time 1;
  ipv4 { import all; export all; next hop address 192.0.2.1; };
  ipv6 { import all; export all; next hop address 2001:db8::1; };
  flow4 { import none; export all; };
  flow6 { import none; export all; };
}
";

impl Bird {
    pub fn start(scene: &Scene) -> Result<Self> {
        let (config, socket) = (scene.file("bird.conf"), scene.file("bird.ctl"));
        let text = BIRD.replace("DISCARD", "bgp_ext_community.add((generic, 0x80060000, 0));");
        fs::write(&config, text.replace("PORTS", &ports(100, "", ", ")))?;
        let mut command = Command::new("bird");
        Ok(Self {
            _process: scene.spawn("bird", command.arg("-f").arg("-c").arg(config).arg("-s").arg(&socket))?,
            socket,
        })
    }

    fn switch(&self, verb: &str) -> Result<()> {
        let mut command = Command::new("birdc");
        command.arg("-s").arg(&self.socket).args([verb, "\"mitigation*\""]);
        eventually("BIRD to answer", || output(&mut command)).map(drop)
    }
}

impl Speaker for Bird {
    fn announce(&self) -> Result<()> {
        self.switch("enable")
    }

    fn withdraw(&self) -> Result<()> {
        self.switch("disable")
    }
}

/// A detector in an AS of its own.
pub struct GoBgp {
    _process: Running,
}

impl GoBgp {
    pub fn start(scene: &Scene) -> Result<Self> {
        let families = ["ipv4-flowspec", "ipv6-flowspec"].map(|name| json!({"config": {"afi-safi-name": name}}));
        let config = json!({
            "global": {"config": {"as": 65001, "router-id": "10.0.0.3", "port": -1}},
            "neighbors": [{
                "config": {"neighbor-address": "10.0.0.1", "peer-as": 64496},
                "transport": {"config": {"local-address": "10.0.0.3"}},
                "timers": {"config": {"connect-retry": 1}},
                "afi-safis": families,
            }],
        });
        fs::write(scene.file("gobgpd.json"), config.to_string())?;
        let mut command = Command::new("gobgpd");
        command.args("--config-type json --log-plain --pprof-disable --api-hosts 127.0.0.1:50051".split(' '));
        Ok(Self { _process: scene.spawn("gobgpd", command.arg("--config-file").arg(scene.file("gobgpd.json")))? })
    }

    fn each(verb: &str) -> Result<()> {
        // GoBGP 3.10 writes a length of two bytes over the flow's first component.
        let long = format!("203.0.113.8/32 destination-port {} then discard", ports(77, "==", " "));
        [
            (4, "203.0.113.7/32 protocol udp source-port ==123 packet-length >=468&<=1500 then discard"),
            (4, &long),
            (4, "198.51.100.0/24 then discard"),
            (4, "203.0.113.9/32 then redirect 64501:1"),
            (6, "2001:db8:100::/64 protocol tcp tcp-flags =S&!A then rate-limit 125000"),
        ]
        .iter()
        .try_for_each(|(version, flow)| {
            let words = format!("global rib -a ipv{version}-flowspec {verb} match destination {flow}");
            eventually("GoBGP to answer", || output(Command::new("gobgp").args(words.split(' ')))).map(drop)
        })
    }
}

impl Speaker for GoBgp {
    fn announce(&self) -> Result<()> {
        Self::each("add")
    }

    fn withdraw(&self) -> Result<()> {
        Self::each("del")
    }
}

/// A detector that speaks iBGP, offers every family that it knows, and follows a file of commands.
pub struct ExaBgp {
    commands: PathBuf,
    _process: Running,
}

const EXABGP: &str = "
process commands {
  run /usr/bin/tail -n +1 -s 0.1 -f COMMANDS;
  encoder text;
}
neighbor 10.0.0.1 {
  router-id 10.0.0.4;
  local-address 10.0.0.4;
  local-as 65002;
  peer-as 65002;
  api { processes [ commands ]; }
}
";

impl ExaBgp {
    pub fn start(scene: &Scene) -> Result<Self> {
        let (config, commands) = (scene.file("exabgp.conf"), scene.file("exabgp.commands"));
        File::create(&commands)?;
        fs::write(&config, EXABGP.replace("COMMANDS", &commands.to_string_lossy()))?;
        let mut command = Command::new("exabgp");
        command.envs(["exabgp_daemon_drop", "exabgp_api_ack", "exabgp_api_cli"].map(|name| (name, "false")));
        Ok(Self { commands, _process: scene.spawn("exabgp", command.env("exabgp_daemon_user", "root").arg(config))? })
    }

    pub fn say(&self, command: &str) -> Result<()> {
        Ok(File::options().append(true).open(&self.commands)?.write_all(format!("{command}\n").as_bytes())?)
    }

    fn each(&self, verb: &str) -> Result<()> {
        let long = format!("203.0.113.8/32; destination-port [ {} ]", ports(100, "=", " "));
        [
            ("203.0.113.7/32; protocol udp; source-port =123; packet-length >=468&<=1500", "discard"),
            (&long, "discard"),
            ("198.51.100.0/24", "discard"),
            ("203.0.113.9/32", "redirect 64501:1"),
            ("2001:db8:100::/64; next-header tcp; tcp-flags [ syn&!ack ]", "rate-limit 125000"),
        ]
        .iter()
        .try_for_each(|(flow, action)| {
            self.say(&format!("{verb} flow route {{ match {{ destination {flow}; }} then {{ {action}; }} }}"))
        })
    }
}

impl Speaker for ExaBgp {
    fn announce(&self) -> Result<()> {
        self.each("announce")
    }

    fn withdraw(&self) -> Result<()> {
        self.each("withdraw")
    }
}
