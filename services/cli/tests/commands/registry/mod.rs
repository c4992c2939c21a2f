//! The commands for a registry, against both operators' real ones.

mod api;
mod check;
mod coexistence;
mod contracts;
mod enrolment;
mod listing;
mod members;
mod oidc;
mod pairs;
mod trust;
mod users;

use std::{
    fs::{self, File},
    net::Ipv4Addr,
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use ixward_directory::Side;
use ixward_lab::{Port, Registries, Servers, program};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::Desk;

/// Both registries, and a desk in their folder.
struct Site {
    registries: Registries,
    runtime: Runtime,
    desk: Desk,
}

/// Member `n` is AS 64500 + n at 192.0.2.n.
fn port(n: u8) -> Port {
    Port { asn: 64500 + u32::from(n), name: format!("Member {n}"), addresses: vec![[192, 0, 2, n].into()] }
}

#[track_caller]
fn wait_until(awaited: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain for {awaited}");
        thread::sleep(Duration::from_millis(100));
    }
}

impl Site {
    fn new() -> Self {
        let (desk, runtime) = (Desk::new(), Runtime::new().unwrap());
        let registries = runtime.block_on(Registries::start(desk.0.path(), 64496, Ipv4Addr::LOCALHOST.into())).unwrap();
        Self { registries, runtime, desk }
    }

    /// With members 1 to 3, not yet enrolled, and both route servers.
    fn with_servers() -> (Self, Servers) {
        let site = Self::new();
        site.runtime.block_on(site.registries.import(&[1, 2, 3].map(port))).unwrap();
        let servers = site.runtime.block_on(site.registries.start_servers()).unwrap();
        (site, servers)
    }

    fn stop(&mut self, side: Side) {
        self.runtime.block_on(self.registries[side].stop()).unwrap();
    }

    fn start(&mut self, side: Side) {
        self.runtime.block_on(self.registries[side].start()).unwrap();
    }

    /// `line`, with the options that name a registry.
    fn at(&self, side: Side, line: &str) -> String {
        let registry = &self.registries[side];
        format!("{line} --registry {} --ca {}/ca.crt", registry.address.endpoint, registry.folder.display())
    }

    /// `line`, as a registry's admin.
    fn admin(&self, side: Side, line: &str) -> String {
        format!("{} --key {}/admin.key", self.at(side, line), self.registries[side].folder.display())
    }

    #[track_caller]
    fn ask(&self, side: Side, line: &str) -> Value {
        self.desk.json(&self.admin(side, line))
    }

    /// Has both operators make a token for member `n`, and gives the options that use them.
    fn tokens(&self, n: u8) -> String {
        for side in Side::BOTH {
            let token = self.desk.run(&self.admin(side, &format!("member token 192.0.2.{n}")));
            fs::write(self.desk.path(&format!("{side}.token")), format!("\u{feff}{}\r\n", token.trim())).unwrap();
        }
        "--exchange-token-file A.token --partner-token-file B.token".into()
    }

    /// The command that enrols `NAME.key`.
    fn enrol(&self, name: &str, options: &str) -> String {
        let [exchange, partner] = Side::BOTH.map(|side| &self.registries[side].address.endpoint);
        format!(
            "enrol --key {name}.key --exchange {exchange} --exchange-ca exchange-registry/ca.crt \
             --partner {partner} --partner-ca partner-registry/ca.crt {options}"
        )
    }

    /// Enrols member `n` with `NAME.key`, and waits until its agent is in session.
    fn join(&self, name: &str, n: u8) -> Process {
        let section = self.desk.run(&self.enrol(name, &format!("{} --wait", self.tokens(n))));
        let agent = self.agent(name, &section);
        self.await_session(name);
        agent
    }

    /// Starts an agent with `NAME.key`, `NAME.yaml`, `NAME.sock` and `NAME.log`, for which no router comes.
    fn agent(&self, name: &str, section: &str) -> Process {
        let config = self.desk.path(&format!("{name}.yaml"));
        let bgp = "{listen: ['127.0.0.1:0'], neighbours: [{address: 127.0.0.2}]}";
        let rest = format!("key: {name}.key\nsocket: {name}.sock\nmonitoring: 127.0.0.1:0\nbgp: {bgp}\n");
        fs::write(&config, format!("{section}  accepted: {name}.accepted\n{rest}")).unwrap();
        let log = File::create(self.desk.path(&format!("{name}.log"))).unwrap();
        Process(Command::new(program("ixward-agent").unwrap()).arg("--config").arg(config).stderr(log).spawn().unwrap())
    }

    #[track_caller]
    fn await_session(&self, name: &str) {
        wait_until(&format!("{name}'s session"), || self.agent_status(name)["synchronised"] == true);
    }

    /// Null while the agent does not answer.
    fn agent_status(&self, name: &str) -> Value {
        let output = self.desk.command(&format!("status --socket {name}.sock --output json")).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_default()
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.desk.path(file)).unwrap()
    }

    /// The AS numbers that have a stream at a route server.
    fn connected(&self, servers: &Servers, side: Side) -> Vec<u32> {
        let members = self.runtime.block_on(servers.server_status(side)).unwrap().members;
        members.iter().filter(|member| member.connected).map(|member| member.asn).collect()
    }
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// One field of each entry of a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}
