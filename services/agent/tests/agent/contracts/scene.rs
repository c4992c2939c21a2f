//! A victim's agent on an exchange with real placement and simulated filters, and a neighbour that watches its routes.

use std::fs;
use std::net::IpAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use ixward_bgp::Family::Ipv4;
use ixward_lab::{FilterExchange, FilterPlace, Port, Tenant};
use ixward_member::Member;
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::harness::{Agent, FIRST_ASN, LISTENING, eventually, holds, within_deadline};
use crate::router::{HELPER, Router, nlri, route};

pub const PREFIX: &str = "203.0.113.0/24";
pub const DIRECT: &str = "192.0.2.1";
pub const NTP: &str = "rules: [{name: ntp, destination: 203.0.113.7, protocol: udp, source-port: 123, action: drop}]";

pub struct Scene {
    pub exchange: FilterExchange,
    pub neighbour: Member,
    folder: TempDir,
}

impl Scene {
    /// Instance `n` has the address 192.0.2.20`n`.
    pub async fn start(instances: u8) -> Self {
        let address = |number: u8| IpAddr::from([192, 0, 2, number]);
        let tenant = |index: u8, prefixes: &[&str]| Tenant {
            port: Port {
                asn: FIRST_ASN + u32::from(index),
                name: "member".into(),
                addresses: vec![address(index + 1)],
            },
            mac: [2, 0, 0, 0, 0, index + 1],
            prefixes: prefixes.iter().map(|prefix| nlri(prefix).prefix).collect(),
        };
        let tenants = [tenant(0, &[PREFIX, "198.18.0.0/24"]), tenant(1, &["198.51.100.0/24"])];
        let places: Vec<_> = (0..instances).map(|index| FilterPlace::null([address(200 + index)])).collect();
        let folder = TempDir::new_in("/tmp").expect("a folder");
        let exchange = FilterExchange::start(folder.path(), &tenants, &places).await.expect("an exchange");
        let scene = Self { neighbour: exchange.member(1).expect("a member"), exchange, folder };
        scene.write_program("echo \"$@\" >> \"$0.log\"");
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).expect("a file");
    }

    /// The program for `on-steering`.
    pub fn write_program(&self, script: &str) {
        self.write("set next hop", &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path("set next hop"), fs::Permissions::from_mode(0o700)).expect("a mode");
    }

    /// The next hops that the first such program has been given, without repeats.
    pub fn programmed(&self) -> Vec<String> {
        let log = fs::read_to_string(self.path("set next hop.log")).unwrap_or_default();
        let mut hops: Vec<_> = log.lines().map(|line| line.replace(&format!("{PREFIX} "), "")).collect();
        hops.dedup();
        hops
    }

    /// Starts the victim's agent with this attestation policy, and its router, which announces [`PREFIX`].
    pub async fn victim(&self, policy: &str) -> (Agent, Router) {
        self.victim_with(policy, "").await
    }

    /// The same, with further lines of configuration.
    pub async fn victim_with(&self, policy: &str, lines: &str) -> (Agent, Router) {
        let filter = format!("filter: {{attestation: {policy}, on-steering: set next hop}}");
        let own =
            format!("socket: api\nmonitoring: 127.0.0.1:0\ncontrol-address: 127.0.0.9\nbgp: {LISTENING}\n{filter}\n");
        self.write("agent.yaml", &(self.exchange.agent_config(0) + &own + lines));
        let agent = Agent::start(self.path("agent.yaml"));
        let mut router = Router::offering(agent.bgp(0).await, 0, HELPER).await;
        router.announce(PREFIX, &route(0, Ipv4)).await;
        router.end_of_rib().await;
        agent.reaches("announced_routes", 1).await;
        holds(&self.neighbour, &[PREFIX]).await;
        (agent, router)
    }

    /// Whether `ixward filter` succeeds with these arguments, and all that it prints.
    pub async fn attempt(&self, line: &str) -> (bool, String) {
        let mut command = Command::new(ixward_lab::program("ixward").expect("the command line"));
        command.arg("filter").args(line.split(' ')).current_dir(&self.folder).env("IXWARD_SOCKET", "api");
        let output = within_deadline(line, command.kill_on_drop(true).output()).await.expect("it runs");
        (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
    }

    /// The same, but again while `apply` only says that it has waited long, as it may on a busy machine.
    async fn conclude(&self, line: &str) -> (bool, String) {
        let is_slow = |text: &str| ["has not finished", "have not confirmed"].iter().any(|wait| text.contains(wait));
        let attempt =
            async || Some(self.attempt(line).await).filter(|(_, text)| !line.starts_with("apply") || !is_slow(text));
        eventually(line, attempt).await
    }

    pub async fn run(&self, line: &str, due: &str) {
        let (succeeded, text) = self.conclude(line).await;
        assert!(succeeded && text.contains(due), "{line}: {text}");
    }

    pub async fn fails(&self, line: &str, cause: &str) {
        let (succeeded, text) = self.conclude(line).await;
        assert!(!succeeded && text.lines().last().is_some_and(|last| last.contains(cause)), "{line}: {text}");
    }

    /// The first contract, once it meets a condition.
    pub async fn contract(&self, what: &str, condition: impl Fn(&Value) -> bool) -> Value {
        let read = async || {
            let status: Value = serde_json::from_str(&self.attempt("status --output json").await.1).expect("JSON");
            Some(status["contracts"][0].clone()).filter(&condition)
        };
        eventually(what, read).await
    }

    /// Waits until the neighbour sends [`PREFIX`] to this next hop.
    pub async fn sends_to(&self, next_hop: &str) {
        let routes = || self.neighbour.routes(&nlri(PREFIX).prefix);
        let has_it = async || routes().iter().any(|it| it.attributes.next_hop().to_string() == next_hop).then_some(());
        eventually(&format!("the neighbour sends to {next_hop}"), has_it).await;
    }
}
