//! The program, with its files and its two members.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::time::{Duration, SystemTime};
use std::{fs, net::TcpStream, path::Path};

use ixward_audit::Role;
use ixward_directory::{
    Authorisation, Directory, Enrolment, FilterFleet, FilterHost, Mac, RootKeys, Roster, SecretKey, Server, ServerPair,
    SignedDirectory,
};
use ixward_filter_client::{Grpc, Session, Trust};
use ixward_transport::ControlPath;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tonic::transport::Channel;

use crate::network::{NEIGHBOUR, VICTIM, eventually};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_ixward-filter");
const LISTEN: &str = "127.0.0.1:7443";
const ADDRESSES: [&str; 2] = ["192.0.2.3", "2001:db8:ffff::3"];
const MONITORING: &str = "127.0.0.1:9100";

pub struct Instance {
    folder: TempDir,
    process: Child,
    host: Server,
    trust: Trust,
    roots: [SecretKey; 2],
    members: [SecretKey; 2],
    directory: Directory,
}

fn roster(members: &[SecretKey; 2], host: &Server) -> Roster {
    let servers = ["a.example.net:7179", "b.example.net:7179"]
        .map(|endpoint| Server { key: SecretKey::generate().public(), endpoint: endpoint.into() });
    let enrol = |(key, mac): (&SecretKey, [u8; 6])| Enrolment {
        asn: 64500 + u32::from(mac[5]),
        name: String::new(),
        key: key.public(),
        addresses: vec![[192, 0, 2, mac[5]].into()],
        macs: vec![Mac(mac)],
        gateway: false,
        surelink_endpoints: Vec::new(),
    };
    let prefixes = ["203.0.113.0/24", "2001:db8:1::/48"].map(|text| text.to_string().try_into().unwrap()).into();
    Roster {
        route_server_asn: 64496,
        pairs: vec![ServerPair { id: 0, servers }],
        members: members.iter().zip([VICTIM, NEIGHBOUR]).map(enrol).collect(),
        authorisations: vec![Authorisation { asn: 64501, prefixes, ..Authorisation::default() }],
        filter_fleet: Some(FilterFleet {
            placement: Server { key: SecretKey::generate().public(), endpoint: "127.0.0.1:7444".into() },
            hosts: vec![FilterHost { server: host.clone(), addresses: ADDRESSES.map(|it| it.parse().unwrap()).into() }],
        }),
        ..Roster::default()
    }
}

fn publish(folder: &Path, roster: Roster, previous: Option<&Directory>, roots: &[SecretKey; 2]) -> Directory {
    let directory = Directory::draft(roster, previous, SystemTime::now() + Duration::from_secs(30 * 86_400)).unwrap();
    let mut file = SignedDirectory::new(&directory);
    roots.iter().for_each(|key| file.sign(key));
    ixward_service::write_directory(&folder.join("directory"), &file).unwrap();
    directory
}

impl Instance {
    /// `more` is added to the configuration.
    pub fn start(more: &str) -> Self {
        Self::start_with(&format!("addresses: {ADDRESSES:?}\n{more}"), &[])
    }

    /// As a fleet runs it: its addresses, and placement's endpoint, are the directory's.
    pub fn start_listed() -> Self {
        Self::start_with("placement: {gigabits-per-second: 1}\n", &["--advertise", LISTEN])
    }

    fn start_with(more: &str, arguments: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let [roots, members] = [(); 2].map(|()| [(); 2].map(|()| SecretKey::generate()));
        let key = SecretKey::generate();
        let host = Server { key: key.public(), endpoint: LISTEN.into() };
        let directory = publish(folder.path(), roster(&members, &host), None, &roots);
        ixward_service::write_key(&folder.path().join("host.key"), &key).unwrap();
        let made =
            Command::new(PROGRAM).arg("new-simulator").arg(folder.path().join("simulator.pem")).output().unwrap();
        let [exchange, partner] = roots.each_ref().map(SecretKey::public);
        // These members know of a rotation that the instance has not seen, and of one from before it started.
        let other = SecretKey::generate().public();
        let operators = RootKeys { exchange: vec![exchange, other], partner: vec![other, partner] };
        let trust = Trust { policy: serde_json::from_slice(&made.stdout).unwrap(), operators };
        let config = format!(
            "key: host.key\nlisten: {LISTEN}\nmonitoring: {MONITORING}\n\
             directory: {{file: directory, exchange-key: '{exchange}', partner-key: '{partner}'}}\n\
             port: {{virtual: 'net_af_packet0,iface=filter,qpairs=2', queues: 2}}\n\
             enclave:\n  simulated:\n    authority: simulator.pem\n{more}"
        );
        fs::write(folder.path().join("filter.yaml"), config).unwrap();
        let mut command = Command::new(PROGRAM);
        command.arg("--config").arg(folder.path().join("filter.yaml")).env("RUNTIME_DIRECTORY", folder.path());
        Self { process: command.args(arguments).spawn().unwrap(), folder, host, trust, roots, members, directory }
    }

    pub async fn connect(&self, role: Role) -> Session<Grpc> {
        let key = &self.members[usize::from(role == Role::Neighbour)];
        let connect =
            async || ixward_filter_client::connect(ControlPath::default(), &self.host, &self.trust, key).await.ok();
        let connection = eventually("the instance", connect).await;
        assert_eq!(connection.addresses.len(), 2);
        connection.session
    }

    pub async fn channel(&self, role: Role) -> Channel {
        let key = &self.members[usize::from(role == Role::Neighbour)];
        eventually("the instance", async || ixward_transport::connect(key, &self.host).await.ok()).await
    }

    pub fn withdraw_prefixes(&self) {
        let roster = Roster { authorisations: Vec::new(), ..self.directory.roster() };
        publish(self.folder.path(), roster, Some(&self.directory), &self.roots);
    }

    /// Whether it ends with an error once the directory has no fleet.
    pub async fn fails_when_unlisted(mut self) -> bool {
        let roster = Roster { filter_fleet: None, ..self.directory.roster() };
        publish(self.folder.path(), roster, Some(&self.directory), &self.roots);
        !eventually("the instance to stop", async || self.process.try_wait().unwrap()).await.success()
    }

    pub fn metrics(&self) -> String {
        let (mut stream, mut text) = (TcpStream::connect(MONITORING).unwrap(), String::new());
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut text).unwrap();
        text
    }

    /// The sum over the queues.
    pub fn frames(&self, event: &str) -> u64 {
        let (metrics, label) = (self.metrics(), format!("event=\"{event}\"}} "));
        metrics.lines().filter_map(|line| line.split_once(&label)).map(|(_, count)| count.parse::<u64>().unwrap()).sum()
    }

    pub async fn stop(mut self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        assert!(eventually("the instance to stop", async || self.process.try_wait().unwrap()).await.success());
    }
}
