//! Two entries, three processors and a client as processes, on a bridge whose own IP stack is the outside world.

use std::collections::HashMap;
use std::net::{IpAddr, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{fs, sync::Arc};

use anyhow::{Context, Result, ensure};
use ixward_directory::{
    Authorisation, Directory, Enrolment, PrefixRange, Roster, SecretKey, Server, ServerPair, SignedDirectory,
    SplitboxHost,
};
use ixward_sandbox::{Daemon, Namespace, eventually, output};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use serde_json::Value;

use crate::agent::Agent;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_ixward-splitbox");
pub const PARTIES: [&str; 5] = ["entry0", "entry1", "processor0", "processor1", "processor2"];
/// The first member runs the client. The second's port is the outside world.
pub const PORTS: [&str; 2] = ["192.0.2.30", "192.0.2.1"];
pub const PREFIXES: [&str; 2] = ["198.51.100.0/24", "203.0.113.0/24"];
pub const HOST: &str = "198.51.100.2";
pub const PATIENCE: Duration = Duration::from_secs(60);

const LAN: &str = "
    ip link set lo up
    ip link add lan up type bridge mcast_snooping 0
    ip address add 192.0.2.1/24 dev lan
    ethtool -K lan tx off
    echo 1 > /proc/sys/net/ipv4/conf/all/arp_ignore
    index=0
    for port in entry0 entry1 processor0 processor1 processor2 outside; do
        # DPDK numbers a port's fanout group pid ^ ifindex, which must differ between processes.
        index=$((index + 4096))
        ip link add name $port index $index up type veth peer name $port-port
        ethtool -K $port-port tx off
        echo 1 > /proc/sys/net/ipv4/conf/$port/rp_filter
        ip link set $port-port master lan up
    done
";

pub struct Site {
    pub folder: PathBuf,
    pub members: [Arc<SecretKey>; 2],
    pub directory: Directory,
    pub agent: Agent,
    operators: [SecretKey; 2],
    hosts: Namespace,
    running: HashMap<String, Daemon>,
}

fn number(party: &str) -> u8 {
    PARTIES.iter().position(|name| *name == party).expect("it is a party") as u8
}

pub fn endpoint(party: &str) -> String {
    format!("127.0.0.1:710{}", number(party))
}

pub fn party_at(listed: &str) -> &'static str {
    PARTIES.into_iter().find(|party| endpoint(party) == listed).expect("it is listed")
}

pub fn address(party: &str) -> IpAddr {
    [192, 0, 2, 10 + number(party)].into()
}

pub fn shell(script: &str) -> Result<String> {
    output(Command::new("sh").args(["-ec", script]))
}

impl Site {
    /// It lists these parties, and starts nothing.
    pub fn new(folder: &Path, parties: &[&str]) -> Result<Self> {
        let (folder, hosts) = (folder.join("site"), Namespace::new()?);
        fs::create_dir(&folder)?;
        shell(LAN)?;
        hosts.cable("inside up", "eth0")?;
        hosts.run(&format!(
            "ip link set eth0 up; ethtool -K eth0 tx off; ip address add {HOST}/24 dev eth0
             ip route add default via 198.51.100.1"
        ))?;
        let (operators, members) = ([(); 2].map(|()| SecretKey::generate()), [(); 2].map(|()| SecretKey::generate()));
        ixward_service::write_key(&folder.join("client.key"), &members[0])?;
        let server = |port| Server { key: SecretKey::generate().public(), endpoint: format!("127.0.0.1:{port}") };
        let pairs = vec![ServerPair { id: 0, servers: [7179, 7180].map(server) }];
        let mut roster =
            Roster { route_server_asn: 64496, pairs, peering_lans: vec!["192.0.2.0/24".parse()?], ..Roster::default() };
        for (index, asn) in [64500, 64501].into_iter().enumerate() {
            let (key, addresses, prefix) =
                (members[index].public(), vec![PORTS[index].parse()?], PREFIXES[index].parse()?);
            let (name, macs, gateway, surelink_endpoints) = Default::default();
            roster.members.push(Enrolment { asn, name, key, addresses, macs, gateway, surelink_endpoints });
            let prefixes = vec![PrefixRange { prefix, min_length: 24, max_length: 24 }];
            roster.authorisations.push(Authorisation { asn, prefixes, origins: vec![asn], ..Authorisation::default() });
        }
        for party in parties {
            let key = SecretKey::generate();
            ixward_service::write_key(&folder.join(format!("{party}.key")), &key)?;
            let server = Server { key: key.public(), endpoint: endpoint(party) };
            let hosts =
                if party.starts_with("entry") { &mut roster.splitbox_entries } else { &mut roster.splitbox_processors };
            hosts.push(SplitboxHost { server, addresses: vec![address(party)] });
        }
        let (directory, agent) =
            (publish(&folder, &operators, roster, None)?, Agent::start(&folder.join("agent.sock"))?);
        let (members, running) = (members.map(Arc::new), HashMap::new());
        Ok(Self { folder, members, directory, agent, operators, hosts, running })
    }

    pub fn amend(&mut self, change: impl FnOnce(&mut Roster)) -> Result<()> {
        let mut roster = self.directory.roster();
        change(&mut roster);
        self.directory = publish(&self.folder, &self.operators, roster, Some(&self.directory))?;
        Ok(())
    }

    /// Writes the file of a party or of `client`, with more settings, and gives the command that runs it.
    pub fn command(&self, name: &str, settings: &str) -> Result<Command> {
        let [exchange, partner] = self.operators.each_ref().map(SecretKey::public);
        let port = |number, name| format!("{{virtual: 'net_af_packet{number},iface={name},framecnt=2048'}}");
        let own = match name {
            "client" => format!(
                "state: state\nsocket: client.sock\nagent-socket: agent.sock\nprefixes: [{}]\n\
                 outside: {{port: {}, addresses: [{}/24]}}\ninside: {{port: {}, addresses: [198.51.100.1/24]}}",
                PREFIXES[0],
                port(0, "outside"),
                PORTS[0],
                port(1, "inside"),
            ),
            _ => format!(
                "listen: {}\nmonitoring: 127.0.0.1:910{}\nport: {}",
                endpoint(name),
                number(name),
                port(0, name)
            ),
        };
        let keys = format!("exchange-key: '{exchange}', partner-key: '{partner}'");
        let directory = format!("directory: {{{keys}, file: directory.bin, accepted: {name}.accepted}}");
        let (path, mut command) = (self.folder.join(format!("{name}.yaml")), Command::new(PROGRAM));
        fs::write(&path, format!("key: {name}.key\n{directory}\n{own}\n{settings}\n"))?;
        command.arg(name.trim_end_matches(char::is_numeric)).arg("--config").arg(path);
        Ok(command)
    }

    /// Returns once each is ready.
    pub fn start(&mut self, names: &[&str], settings: &str) -> Result<()> {
        let log = |name| self.folder.join(format!("{name}.log"));
        let starts = |name| fs::read_to_string(log(name)).unwrap_or_default().matches(" is ready").count();
        let before: Vec<_> = names.iter().map(starts).collect();
        for name in names {
            let daemon = Daemon::spawn(&mut self.command(name, settings)?, &log(name))?;
            self.running.insert(name.to_string(), daemon);
        }
        eventually("the programs to start", || {
            ensure!(names.iter().zip(&before).all(|(name, before)| starts(name) > *before), "not yet");
            Ok(())
        })
    }

    pub fn stop(&mut self, name: &str, signal: Signal) -> Result<()> {
        self.running.remove(name).context("it does not run")?.stop(signal)
    }

    /// Holds every thread of a program still while `work` runs.
    pub fn freezing(&self, name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let pid = Pid::from_child(&self.running.get(name).context("it does not run")?.0);
        kill_process(pid, Signal::STOP)?;
        waitpid(Some(pid), WaitOptions::UNTRACED)?;
        work().and(Ok(kill_process(pid, Signal::CONT)?))
    }

    /// Runs `ixward splitbox`.
    pub fn ask(&self, arguments: &str) -> Result<String> {
        let mut command = Command::new(Path::new(PROGRAM).with_file_name("ixward"));
        command.arg("splitbox").args(arguments.split(' ')).args(["--socket", "client.sock"]);
        output(command.current_dir(&self.folder))
    }

    pub fn apply(&self, rules: &str) -> Result<String> {
        fs::write(self.folder.join("rules.yaml"), rules)?;
        self.ask("apply rules.yaml")
    }

    pub fn status(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.ask("status --output json")?)?)
    }

    pub fn until(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        eventually(what, || {
            let status = self.status()?;
            ensure!(holds(&status), "{status:#}");
            Ok(status)
        })
    }

    pub fn metric(&self, party: &str, name: &str) -> Result<u64> {
        use std::io::{Read, Write};
        let (mut stream, mut page) =
            (std::net::TcpStream::connect(format!("127.0.0.1:910{}", number(party)))?, String::new());
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
        stream.read_to_string(&mut page)?;
        let value = page.lines().find_map(|line| line.strip_prefix(&format!("ixward_splitbox_{name} ")));
        Ok(value.with_context(|| format!("no {name} in {page}"))?.parse()?)
    }

    /// A socket of the protected host.
    pub fn listen(&self, port: u16) -> Result<UdpSocket> {
        let socket = self.hosts.open(|| UdpSocket::bind((HOST, port)))?;
        socket.set_read_timeout(Some(PATIENCE))?;
        Ok(socket)
    }
}

fn publish(
    folder: &Path,
    operators: &[SecretKey; 2],
    roster: Roster,
    previous: Option<&Directory>,
) -> Result<Directory> {
    let directory = Directory::draft(roster, previous, SystemTime::now() + Duration::from_secs(30 * 86_400))?;
    let mut signed = SignedDirectory::new(&directory);
    operators.iter().for_each(|key| signed.sign(key));
    ixward_service::write_directory(&folder.join("directory.bin"), &signed)?;
    Ok(directory)
}
