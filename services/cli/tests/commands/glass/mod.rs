//! The looking glass, on an exchange with real route servers.

mod announced;
mod export;
mod received;
mod steering;

use std::{fs, net::IpAddr, time::Duration};

use ixward_bgp::{Attributes, Community, LargeCommunity, Nlri, Origin};
use ixward_directory::ClassicPort;
use ixward_lab::{Exchange, Layout, Port};
use ixward_member::{Member, Settings, quiesce};
use ixward_service::load_config;
use ixward_transport::{bind_local, serve_local};
use tokio::runtime::Runtime;

use crate::Desk;

/// The examples' numbers are bogons, and no AS has IRR data.
const FILTERS: &str = "{off: [bogon-prefix, bogon-asn, irr]}";
const ALDER: u8 = 1;
const BIRCH: u8 = 2;
const CEDAR: u8 = 3;
const GATEWAY: u8 = 4;
/// These two have classic ports.
const ELM: u8 = 5;
const FIR: u8 = 6;

/// Port `n` is AS 64500 + `n`, at 192.0.2.`n`. The desk's socket is Alder's.
struct Glass {
    members: Vec<Member>,
    exchange: Exchange,
    runtime: Runtime,
    desk: Desk,
}

fn address(port: u8) -> IpAddr {
    [192, 0, 2, port].into()
}

fn asn(port: u8) -> u32 {
    64500 + u32::from(port)
}

/// A route that leads to `port`, and then through `onward`.
fn route(port: u8, onward: &[u32]) -> Attributes {
    Attributes::new(Origin::Igp, &[&[asn(port)], onward].concat(), address(port))
}

impl Glass {
    fn start() -> Self {
        let (desk, runtime) = (Desk::new(), Runtime::new().unwrap());
        let addresses = |port| vec![address(port), format!("2001:db8::{port}").parse().unwrap()];
        let ports = [(ALDER, "Alder"), (BIRCH, "Birch"), (CEDAR, "Cedar"), (GATEWAY, "Gateway")];
        let ports = ports.map(|(port, name)| Port { asn: asn(port), name: name.into(), addresses: addresses(port) });
        let classic =
            |(port, name): (u8, &str)| ClassicPort { asn: asn(port), name: name.into(), addresses: addresses(port) };
        let layout = Layout {
            pairs: 2,
            gateways: vec![usize::from(GATEWAY - 1)],
            classic_ports: [(ELM, "Elm"), (FIR, "Fir")].map(classic).into(),
            server_config: [(); 2].map(|()| format!("filters: {FILTERS}\n")),
            ..Layout::new(64500, ports, [127, 0, 0, 1].into())
        };
        fs::write(desk.path("filters.yaml"), FILTERS).unwrap();
        let exchange = runtime.block_on(Exchange::start_with(&desk.path("lab"), layout)).unwrap();
        let members = runtime.block_on(async {
            let filters = || load_config(&desk.path("filters.yaml")).unwrap();
            let start = |index| Member::start(Settings { filters: filters(), ..exchange.settings(index) }).unwrap();
            let members: Vec<_> = (0..4).map(start).collect();
            tokio::spawn(serve_local(bind_local(&desk.path("agent.sock")).unwrap(), members[0].api(Vec::new)));
            members
        });
        Self { members, exchange, runtime, desk }
    }

    /// Alder has a rule of each kind, and routes that win and lose in different ways.
    fn with_routes() -> Self {
        let glass = Self::start();
        let policy = "
rules:
  - {name: no Cedar transit, neighbour: AS64503, as-path: _64520_, action: reject}
  - {name: tagged, community: '64502:1:*', local-preference: 200}";
        fs::write(glass.desk.path("policy.yaml"), policy).unwrap();
        glass.members[0].set_import_policy(load_config(&glass.desk.path("policy.yaml")).unwrap());
        let tagged = route(BIRCH, &[64520, 64521]).with_large_community(LargeCommunity(64502, 1, 7));
        let ipv6 = Attributes::new(Origin::Igp, &[asn(BIRCH)], "2001:db8::2".parse().unwrap());
        for (port, prefix, path_id, attributes) in [
            (BIRCH, "10.0.0.0/8", 0, route(BIRCH, &[64521])),
            (CEDAR, "10.0.0.0/8", 0, route(CEDAR, &[]).with_community(Community(64503, 10))),
            (BIRCH, "10.1.0.0/16", 0, tagged),
            (GATEWAY, "10.1.0.0/16", 5, route(ELM, &[])),
            (CEDAR, "10.1.1.0/24", 0, route(CEDAR, &[64520])),
            (BIRCH, "10.1.1.0/24", 0, route(CEDAR, &[])),
            (BIRCH, "2001:db8:100::/48", 1, ipv6.with_med(20)),
            (BIRCH, "2001:db8:100::/48", 2, ipv6.with_med(10)),
        ] {
            glass.announce(port, prefix, path_id, &attributes);
        }
        glass.settle();
        glass
    }

    fn announce(&self, port: u8, prefix: &str, path_id: u32, attributes: &Attributes) {
        let nlri = Nlri { prefix: prefix.parse().unwrap(), path_id };
        self.members[usize::from(port - 1)].announce(nlri, attributes).unwrap();
    }

    fn settle(&self) {
        let settled = async { tokio::time::timeout(Duration::from_secs(120), quiesce(&self.members)).await };
        self.runtime.block_on(settled).unwrap();
    }

    /// The prefix and the last byte of the next hop of each route that `ixward routes` lists.
    #[track_caller]
    fn found(&self, options: &str) -> String {
        let routes = self.desk.json(format!("routes {options}").trim());
        let brief = |route: &serde_json::Value| {
            let next_hop = route["next_hop"].as_str().unwrap();
            format!("{}>{}", route["prefix"].as_str().unwrap(), &next_hop[next_hop.len() - 1..])
        };
        routes.as_array().unwrap().iter().map(brief).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn the_status_has_every_pair() {
    let glass = Glass::with_routes();
    let status = glass.desk.json("status");
    let place = |server: &serde_json::Value| format!("{}{}", server["pair"], server["side"].as_str().unwrap());
    assert_eq!(status["servers"].as_array().unwrap().iter().map(place).collect::<String>(), "0A0B1A1B");
    let text = glass.desk.run("status");
    assert!(text.contains("8 held (0 stale)") && text.contains("2 of 2 up"), "{text}");
}
