//! An exchange in which ports 1 and 2 tie for a prefix, and port 0 has to choose.

use std::{fs, net::Ipv4Addr, time::Duration};

use ixward_bgp::{Attributes, Nlri, Origin};
use ixward_directory::{Position, SecretKey, Side};
use ixward_lab::{Exchange, Layout, Port};
use ixward_member::Member;
use ixward_proto::routes::{PortLoad, ReportLoadRequest, ReportLoadResponse, load_service_client::LoadServiceClient};
use tempfile::TempDir;
use tonic::{Status, transport::Channel};

/// Epochs that follow each other quickly, yet leave a busy machine time to vote.
pub const FAST: &str = "selection:\n  period: 200ms\n  busy-percent: 100\n";
const PATIENCE: Duration = Duration::from_secs(180);

pub fn port(index: usize) -> Port {
    let address = Ipv4Addr::from(0xc612_0001 + index as u32);
    Port { asn: 64500 + index as u32, name: String::new(), addresses: vec![address.into()] }
}

pub fn layout(ports: usize, config: [&str; 2]) -> Layout {
    let layout = Layout::new(64496, (0..ports).map(port).collect::<Vec<_>>(), Ipv4Addr::LOCALHOST.into());
    Layout { server_config: config.map(|config| format!("monitoring: 127.0.0.1:0\n{config}")), ..layout }
}

pub fn nlri(index: u8) -> Nlri {
    Nlri { prefix: format!("100.64.{index}.0/24").parse().unwrap(), path_id: 0 }
}

pub fn route(member: usize) -> Attributes {
    let Port { asn, addresses, .. } = port(member);
    Attributes::new(Origin::Igp, &[asn, 65000], addresses[0])
}

/// The announcer of the member's best route to the tied prefix.
pub fn best(member: &Member) -> Option<Position> {
    member.routes(&nlri(0).prefix).first().map(|route| route.announcer)
}

pub fn answers(member: &Member) -> u64 {
    member.status().selection_answers
}

pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.expect("timed out")
}

pub async fn until(mut holds: impl FnMut() -> bool) {
    soon(async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
}

pub async fn more_answers(members: &[Member], count: u64) {
    let before: Vec<_> = members.iter().map(answers).collect();
    until(|| members.iter().zip(&before).all(|(member, before)| answers(member) >= before + count)).await;
}

pub async fn report(channel: Channel, loads: &[(usize, f64)]) -> Result<ReportLoadResponse, Status> {
    let load =
        |&(index, utilisation): &(usize, f64)| PortLoad { address: port(index).addresses[0].to_string(), utilisation };
    let request = ReportLoadRequest { ports: loads.iter().map(load).collect() };
    Ok(LoadServiceClient::new(channel).report_load(request).await?.into_inner())
}

pub struct Lab {
    pub exchange: Exchange,
    pub members: Vec<Member>,
    pub folder: TempDir,
}

impl Lab {
    /// Four ports, of which the last has no agent.
    pub async fn start(config: [&str; 2]) -> Self {
        Self::start_with(layout(4, config), 3).await
    }

    /// The first `agents` ports have one.
    pub async fn start_with(layout: Layout, agents: usize) -> Self {
        let folder = TempDir::new().unwrap();
        let exchange = Exchange::start_with(folder.path(), layout).await.unwrap();
        let members: Vec<_> = (0..agents).map(|index| exchange.member(index).unwrap()).collect();
        for index in [1, 2] {
            members[index].announce(nlri(0), &route(index)).unwrap();
        }
        soon(ixward_member::quiesce(&members)).await;
        Self { exchange, members, folder }
    }

    pub async fn socket(&self, side: Side) -> Channel {
        ixward_transport::connect_local(&self.exchange.server_socket(side)).await.unwrap()
    }

    pub async fn connect(&self, key: &SecretKey, pair: usize, side: Side) -> Result<Channel, ixward_transport::Error> {
        ixward_transport::connect(key, self.exchange.directory().pairs()[pair].server(side)).await
    }

    pub async fn set_load(&self, loads: &[(usize, f64)]) {
        assert_eq!(report(self.socket(Side::A).await, loads).await.unwrap().ignored, []);
    }

    pub fn log(&self, side: Side) -> String {
        fs::read_to_string(self.exchange.server_log(side)).unwrap()
    }

    pub fn metrics(&self, side: Side) -> String {
        let log = self.log(side);
        let line = log.lines().rfind(|line| line.contains("listening for monitoring")).unwrap();
        let line: serde_json::Value = serde_json::from_str(line).unwrap();
        let url = format!("http://{}/metrics", line["address"].as_str().unwrap());
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        agent.get(url).call().unwrap().body_mut().read_to_string().unwrap()
    }

    pub fn metric(&self, side: Side, name: &str) -> Option<f64> {
        let name = format!("ixward_route_server_selection_{name} ");
        self.metrics(side).lines().find_map(|line| line.strip_prefix(&name)?.parse().ok())
    }
}
