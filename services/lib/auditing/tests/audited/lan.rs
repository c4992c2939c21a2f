//! Three members and two instances. The test installs the rules and writes the rosters, in place of an agent.

use std::{
    fs,
    net::{IpAddr, UdpSocket},
    path::PathBuf,
    process::Command,
    sync::{Arc, Weak},
    thread,
    time::{Duration, Instant, UNIX_EPOCH},
};

use ipnet::IpNet;
use ixward_attest::Policy;
use ixward_auditing::Audits;
use ixward_filter_client::{Grpc, Session, Trust, connect};
use ixward_lab::{FilterExchange, FilterPlace, Port, Tenant, on_lan, program};
use ixward_member::Member;
use ixward_rules::{Action, Rule, RuleSet};
use ixward_steering::{Entry, Roster};
use prometheus_client::registry::Registry;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::sleep;
use tonic::service::Routes;

pub const VICTIM: usize = 0;
pub const NEIGHBOUR: usize = 1;
pub const BILATERAL: usize = 2;
pub const PREFIX: &str = "203.0.113.0/24";
/// The neighbour sends to the first two, and the bilateral member to the last.
const TARGETS: [&str; 3] = ["203.0.113.1", "203.0.113.2", "203.0.113.200"];
const PORTS: [&str; 5] = ["victim", "neighbour", "bilateral", "filter0", "filter1"];
const PATIENCE: Duration = Duration::from_secs(120);

pub fn mac(port: usize) -> [u8; 6] {
    [2, 0, 0, 0, 0, 1 + port as u8]
}

fn address(port: usize) -> IpAddr {
    [192, 0, 2, 1 + port as u8].into()
}

pub fn prefix() -> IpNet {
    PREFIX.parse().unwrap()
}

pub fn sh(script: &str) {
    assert!(Command::new("sh").args(["-ec", script]).status().unwrap().success(), "{script}");
}

pub fn in_namespace(test: impl Future<Output = ()>) {
    on_lan(&PORTS.iter().enumerate().map(|(port, name)| (*name, mac(port))).collect::<Vec<_>>(), test);
}

/// Drops UDP to port 53, and to another that tells rule sets apart.
pub fn rules(variant: u16) -> RuleSet {
    let rule = |port: u16| Rule {
        protocol: Some(17.into()),
        destination_port: Some(port.into()),
        action: Action::Drop,
        ..Rule::default()
    };
    RuleSet::new(vec![rule(53), rule(1000 + variant)]).unwrap()
}

/// Has the fabric drop the frames from a port that match an nftables expression.
pub fn cheat(port: &str, matching: &str) {
    let chain = format!("type filter hook ingress device {port}-port priority 0; {matching} drop");
    sh(&format!("nft 'table netdev cheat {{ chain cheat {{ {chain}; }}; }}'"));
}

pub fn be_honest() {
    sh("nft delete table netdev cheat");
}

pub struct Lan {
    pub exchange: FilterExchange,
    pub folder: TempDir,
    _traffic: Arc<()>,
}

pub struct Auditor {
    pub audits: Audits,
    pub member: Member,
    pub registry: Registry,
    socket: PathBuf,
}

impl Lan {
    pub async fn start() -> Self {
        let folder = TempDir::new_in("/tmp").unwrap();
        let tenants = [VICTIM, NEIGHBOUR, BILATERAL].map(|port| Tenant {
            port: Port { asn: 64500 + port as u32, name: PORTS[port].into(), addresses: vec![address(port)] },
            mac: mac(port),
            prefixes: vec![[PREFIX, "198.51.100.0/25", "198.51.100.128/25"][port].parse().unwrap()],
        });
        let places = [3, 4].map(|port| FilterPlace::on(PORTS[port], [address(port)]));
        let mut exchange = FilterExchange::start(folder.path(), &tenants, &places).await.unwrap();
        // An instance without placement needs no grant.
        for (index, place) in places.iter().enumerate() {
            let path = folder.path().join(format!("filter{index}/config.yaml"));
            let mut config = parse(&fs::read_to_string(&path).unwrap());
            (config["placement"], config["addresses"]) = (Value::Null, json!(place.addresses));
            fs::write(path, config.to_string()).unwrap();
            exchange.fleet.kill_filter(index).await.unwrap();
            exchange.fleet.start_filter(index).await.unwrap();
        }
        fs::write(folder.path().join("attestation.yaml"), exchange.fleet.policy()).unwrap();
        sh("ip address add 192.0.2.2/24 dev neighbour
            ip address add 192.0.2.3/32 dev bilateral
            ip neighbour add 192.0.2.1 lladdr 02:00:00:00:00:01 dev bilateral
            ip route add 203.0.113.200 via 192.0.2.1 dev bilateral onlink");
        let traffic = Arc::new(());
        let running = Arc::downgrade(&traffic);
        thread::spawn(move || send(&running));
        Self { exchange, folder, _traffic: traffic }
    }

    pub fn file(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    pub fn policy(&self) -> Policy {
        serde_json::from_str(self.exchange.fleet.policy()).unwrap()
    }

    /// Has the neighbour's router send to an instance.
    pub fn route_to(&self, instance: usize) {
        sh(&format!("ip route replace {PREFIX} via {} dev neighbour", address(3 + instance)));
    }

    pub fn try_auditor(&self, port: usize, mut config: Value) -> anyhow::Result<Auditor> {
        (config["period"], config["max-delay"]) = (json!("500ms"), json!("1s"));
        config["deadline"] = json!("10s");
        let (member, mut registry) = (self.exchange.member(port)?, Registry::default());
        let (folder, key) = (self.folder.path().join(PORTS[port]), self.exchange.member_key(port));
        let config = serde_json::from_value(config)?;
        let audits = Audits::start(config, &folder, member.clone(), key, self.policy(), &mut registry)?;
        let socket = TempDir::new_in(&self.folder)?.keep().join("socket");
        let routes = audits.add_service(Routes::default());
        tokio::spawn(ixward_transport::serve_local(ixward_transport::bind_local(&socket)?, routes));
        Ok(Auditor { audits, member, registry, socket })
    }

    pub fn tapping(&self, port: usize) -> Auditor {
        self.try_auditor(port, json!({"interface": PORTS[port]})).unwrap()
    }

    pub async fn session(&self, instance: usize) -> Session<Grpc> {
        let trust = Trust { policy: self.policy(), operators: self.exchange.directory().root_keys().clone() };
        let (host, key) = (self.exchange.fleet.host(instance), self.exchange.member_key(VICTIM));
        connect(Default::default(), &host, &trust, &key).await.unwrap().session
    }
}

/// Puts rules in force on an instance as an agent does, and returns the roster that says so.
pub async fn install(victim: &Auditor, session: &mut Session<Grpc>, rules: &RuleSet) -> Roster {
    let hash = ixward_audit::commitment([7; 16], mac(VICTIM), &rules.encode());
    victim.audits.expect_rules(prefix(), hash);
    session.apply(prefix(), mac(VICTIM), rules, [7; 16]).await.unwrap();
    let (instance, now) = (session.instance(), UNIX_EPOCH.elapsed().unwrap());
    let entry =
        Entry { next_hop: [192, 0, 2, instance.mac[5]].into(), key: instance.key, mac: instance.mac, weight: 1 };
    let (expires, serial) = (now.as_secs() + 600, now.as_millis() as u64);
    let roster = Roster { prefix: prefix(), instances: vec![entry], rules: hash, expires, serial };
    victim.audits.follow(prefix(), Some(&roster));
    roster
}

/// At most 300 packets a second. Those with no route yet are lost.
fn send(running: &Weak<()>) {
    let socket = UdpSocket::bind("0.0.0.0:0").unwrap();
    for number in (0..100_000u32).take_while(|_| running.strong_count() > 0) {
        for (target, port) in TARGETS.into_iter().zip([53, 443, 443]) {
            let _ = socket.send_to(&number.to_be_bytes(), (target, port));
        }
        thread::sleep(Duration::from_millis(10));
    }
}

/// Whether `ixward filter audit` succeeded, and what it printed.
pub async fn ixward(socket: Option<&PathBuf>, arguments: &[&str]) -> (bool, String) {
    let mut command = tokio::process::Command::new(program("ixward").unwrap());
    command.args(["filter", "audit"]).args(arguments).env_remove("IXWARD_SOCKET");
    command.args(socket.iter().flat_map(|socket| ["--socket".as_ref(), socket.as_os_str()]));
    let output = command.output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// The JSON at the start of some output.
pub fn parse(said: &str) -> Value {
    serde_json::Deserializer::from_str(said).into_iter().next().and_then(Result::ok).unwrap_or_else(|| panic!("{said}"))
}

impl Auditor {
    pub async fn run(&self, arguments: &[&str]) -> (bool, String) {
        ixward(Some(&self.socket), arguments).await
    }

    pub async fn succeeds(&self, arguments: &[&str]) -> String {
        let (succeeded, said) = self.run(arguments).await;
        assert!(succeeded, "{said}");
        said
    }

    pub async fn refuses(&self, arguments: &[&str], cause: &str) {
        let (succeeded, said) = self.run(arguments).await;
        assert!(!succeeded && said.contains(cause), "{said}");
    }

    /// Its first audit.
    pub async fn audit(&self) -> Value {
        parse(&self.run(&["--output", "json"]).await.1)["audits"][0].clone()
    }

    pub async fn count(&self, outcome: &str) -> u64 {
        self.audit().await["summary"][outcome].as_u64().unwrap_or(0)
    }

    /// Waits until the summary of its first audit is as wanted.
    pub async fn until(&self, what: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let start = Instant::now();
        loop {
            let audit = self.audit().await;
            if is_wanted(&audit["summary"]) {
                return audit["summary"].clone();
            }
            assert!(start.elapsed() < PATIENCE, "waited for {what}: {audit:#}");
            sleep(Duration::from_millis(200)).await;
        }
    }

    /// Waits for one more verified round that had packets.
    pub async fn verifies(&self) -> Value {
        let before = self.count("verified").await;
        let is_new = |it: &Value| it["verified"].as_u64() > Some(before) && it["last"]["outcome"] == "verified";
        self.until("a verified round", |it| is_new(it) && it["last"]["coverage"]["packets"].as_u64() > Some(0)).await
    }
}
