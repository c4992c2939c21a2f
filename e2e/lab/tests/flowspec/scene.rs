//! An exchange with one filter, and the agent of a member that has a router and two detectors.

use std::fs::{self, File};
use std::net::IpAddr;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::Result;
use ixward_e2e::{eventually, output};
use ixward_lab::{FilterExchange, FilterPlace, Port, Tenant, on_lan, program};
use serde_json::Value;
use tempfile::TempDir;

const BGP: &str = "
socket: api
bgp:
  listen: [10.0.0.1]
  neighbours:
    - {address: 10.0.0.2, flowspec: true}
    - {address: 10.0.0.3, families: [], flowspec: true, asn: AS65001}
    - {address: 10.0.0.4, families: [], flowspec: true, asn: 65002, ibgp: true}
";
const NETWORK: &str = "
    for host in 1 2 3 4; do ip address add 10.0.0.$host/32 dev lo; done
    ip address add 192.0.2.2/24 dev neighbour
    ip route add 203.0.113.0/24 via 192.0.2.200
";

fn mac(station: u8) -> [u8; 6] {
    [2, 0, 0, 0, 0, station]
}

fn address(station: u8) -> [IpAddr; 2] {
    [[192, 0, 2, station].into(), [0x2001, 0xdb8, 0, 0, 0, 0, 0, station.into()].into()]
}

/// A process that is killed when dropped.
pub struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Scene {
    folder: TempDir,
}

pub fn in_scene(test: impl FnOnce(&Scene) -> Result<()>) {
    on_lan(&[("neighbour", mac(2)), ("filter0", mac(200))], async {
        output(Command::new("sh").args(["-ec", NETWORK])).unwrap();
        let scene = Scene { folder: TempDir::new_in("/tmp").unwrap() };
        let port = Port { asn: 64501, name: "Victim".into(), addresses: address(1).into() };
        let prefixes = ["203.0.113.0/24", "2001:db8:100::/48"].map(|prefix| prefix.parse().unwrap()).into();
        let (tenants, places) = ([Tenant { port, mac: mac(1), prefixes }], [FilterPlace::on("filter0", address(200))]);
        let exchange = FilterExchange::start(scene.folder.path(), &tenants, &places).await.unwrap();
        let config = format!("{}filter: {{attestation: {}}}{BGP}", exchange.agent_config(0), exchange.fleet.policy());
        fs::write(scene.file("agent.yaml"), config).unwrap();

        let mut agent = Command::new(program("ixward-agent").unwrap());
        let _agent = scene.spawn("agent", agent.arg("--config").arg(scene.file("agent.yaml"))).unwrap();
        if let Err(error) = eventually("the agent", || scene.status()).and_then(|_| test(&scene)) {
            let log = |name| fs::read_to_string(scene.file(&format!("{name}.log"))).unwrap_or_default();
            panic!("{error:#}\n{}{}", ["agent", "bird", "gobgpd", "exabgp"].map(log).concat(), exchange.fleet.logs());
        }
    });
}

impl Scene {
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn spawn(&self, name: &str, command: &mut Command) -> Result<Running> {
        let log = File::create(self.file(&format!("{name}.log")))?;
        Ok(Running(command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?))
    }

    pub fn agent_log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.file("agent.log"))?)
    }

    fn status(&self) -> Result<Value> {
        let mut command = Command::new(program("ixward")?);
        command.args(["filter", "status", "--output", "json", "--socket"]).arg(self.file("api"));
        Ok(serde_json::from_str(&output(&mut command)?)?)
    }

    /// The name and action of each rule that an instance is carrying out.
    pub fn filtering_rules(&self) -> Result<Vec<(String, String)>> {
        let status = self.status()?;
        let filtering = items(&status["contracts"]).filter(|contract| contract["state"] == "filtering");
        Ok(filtering.flat_map(|contract| items(&contract["rules"])).map(|rule| named(rule, "action")).collect())
    }

    /// The name of each refused flow, and the reason.
    pub fn refused(&self) -> Result<Vec<(String, String)>> {
        Ok(items(&self.status()?["refused_flows"]).map(|flow| named(flow, "reason")).collect())
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn named(item: &Value, detail: &str) -> (String, String) {
    ["name", detail].map(|key| item[key].as_str().unwrap_or_default().into()).into()
}
