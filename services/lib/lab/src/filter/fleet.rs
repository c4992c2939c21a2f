//! Placement and simulated filter instances, which the exchange's registry lists in the directory.

use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ixward_directory::{SecretKey, Server, Side};
use ixward_proto::directory as wire;
use ixward_proto::registry::SetFilterFleetRequest;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::daemon::{Daemon, ReservedPort};
use crate::{Registries, program, write};

const CONFIG: &str = "config.yaml";
const KEY: &str = "service.key";
const LIVE_INSTANCES: &str = "instances{state=\"live\"}";

/// Where one instance runs.
#[derive(Clone, Debug)]
pub struct FilterPlace {
    /// On the peering LAN: at most one of each family.
    pub addresses: Vec<IpAddr>,
    /// One of DPDK's virtual devices.
    pub device: String,
}

impl FilterPlace {
    /// On a port that receives nothing.
    pub fn null(addresses: impl Into<Vec<IpAddr>>) -> Self {
        Self { addresses: addresses.into(), device: "net_null0,no-rx=1".into() }
    }

    /// On a veth of the lab's own network, whose MAC the instance takes. The kernel reassembles IPv4 fragments for it.
    pub fn on(interface: &str, addresses: impl Into<Vec<IpAddr>>) -> Self {
        Self { addresses: addresses.into(), device: format!("net_af_packet0,iface={interface},framecnt=1024") }
    }
}

/// Its processes end when it is dropped, or when this process dies. Methods panic for an instance that it lacks.
pub struct Fleet {
    placement: Service,
    filters: Vec<Service>,
    policy: String,
}

impl Fleet {
    /// Lists a fleet at the exchange's registry, and waits until placement has heard from every instance.
    pub async fn start(registries: &Registries, places: &[FilterPlace]) -> Result<Self> {
        let placement = Service::prepare(registries, "placement", "placement".into())?;
        placement.configure(json!({"registry": registries[Side::A].address}))?;
        let authority = registries.folder.join("simulator.pem");
        let made = Command::new(program("ixward-filter")?).arg("new-simulator").arg(&authority).output()?;
        ensure!(made.status.success(), "ixward-filter new-simulator: {}", String::from_utf8_lossy(&made.stderr));
        let policy = serde_json::from_slice::<Value>(&made.stdout)?.to_string();

        let mut fleet = Self { placement, filters: Vec::new(), policy };
        for (index, place) in places.iter().enumerate() {
            let filter = Service::prepare(registries, "filter", format!("filter{index}"))?;
            filter.configure(json!({
                "directory": registries.directory_config(),
                "port": {"virtual": place.device},
                "enclave": {"simulated": {"authority": authority}},
                "placement": {"advertise": filter.server.endpoint, "gigabits-per-second": 10},
            }))?;
            fleet.filters.push(filter);
        }
        fleet.list(registries, places).await?;
        fleet.placement.spawn()?;
        fleet.filters.iter_mut().try_for_each(Service::spawn)?;
        for filter in &fleet.filters {
            filter.ready().await?;
        }
        fleet.await_instances().await?;
        Ok(fleet)
    }

    async fn list(&self, registries: &Registries, places: &[FilterPlace]) -> Result<()> {
        let octets = |address: &IpAddr| match address {
            IpAddr::V4(address) => address.octets().to_vec().into(),
            IpAddr::V6(address) => address.octets().to_vec().into(),
        };
        let hosts = self.filters.iter().zip(places).map(|(filter, place)| wire::FilterHost {
            server: Some(filter.listing()),
            addresses: place.addresses.iter().map(octets).collect(),
        });
        let fleet = Some(wire::FilterFleet { placement: Some(self.placement.listing()), hosts: hosts.collect() });
        let admin = registries[Side::A].admin().await?;
        let set = || async { admin.clone().set_filter_fleet(SetFilterFleetRequest { fleet: fleet.clone() }).await };
        set().await.context("the registry refuses the fleet")?;
        let listed = || async { set().await.is_ok_and(|answer| answer.get_ref().listed) };
        registries[Side::A].daemon.until("did not list the fleet", listed).await
    }

    /// Waits until placement counts as many instances as are running.
    pub async fn await_instances(&self) -> Result<()> {
        let running = self.filters.iter().filter(|filter| filter.daemon.pid().is_some()).count() as f64;
        let counted = || async { self.placement_metric(LIVE_INSTANCES).await.is_ok_and(|live| live == running) };
        let outcome = self.placement.daemon.until("did not hear from every instance", counted).await;
        outcome.with_context(|| self.logs())
    }

    /// The attestation policy that accepts these instances, as one line of JSON.
    pub fn policy(&self) -> &str {
        &self.policy
    }

    /// Where members reach an instance.
    pub fn host(&self, index: usize) -> Server {
        self.filters[index].server.clone()
    }

    /// Where placement has its metrics, and where each instance has.
    pub fn monitoring(&self) -> (SocketAddr, Vec<SocketAddr>) {
        (self.placement.monitoring.address, self.filters.iter().map(|filter| filter.monitoring.address).collect())
    }

    /// Sends an instance SIGKILL and waits for it to end.
    pub async fn kill_filter(&mut self, index: usize) -> Result<()> {
        self.filters[index].daemon.stop(Signal::KILL).await
    }

    /// Sends an instance SIGTERM and waits until it has drained and ended.
    pub async fn stop_filter(&mut self, index: usize) -> Result<()> {
        self.filters[index].daemon.stop(Signal::TERM).await
    }

    /// Starts a new instance in the place of a stopped one, and waits until it filters.
    pub async fn start_filter(&mut self, index: usize) -> Result<()> {
        self.filters[index].spawn()?;
        self.filters[index].ready().await
    }

    /// Sends placement SIGKILL and waits for it to end.
    pub async fn kill_placement(&mut self) -> Result<()> {
        self.placement.daemon.stop(Signal::KILL).await
    }

    /// Starts it again, and waits until it has heard from every instance.
    pub async fn start_placement(&mut self) -> Result<()> {
        self.placement.spawn()?;
        self.await_instances().await
    }

    /// The sum of an instance's series whose names, after `ixward_filter_`, start with `name`.
    pub async fn filter_metric(&self, index: usize, name: &str) -> Result<f64> {
        self.filters[index].metric(name).await
    }

    /// The same for placement, after `ixward_placement_`.
    pub async fn placement_metric(&self, name: &str) -> Result<f64> {
        self.placement.metric(name).await
    }

    /// The end of every log, for a failure's message.
    pub fn logs(&self) -> String {
        let services = [&self.placement].into_iter().chain(&self.filters);
        services.map(|service| service.daemon.report() + "\n").collect()
    }
}

/// Placement, or an instance.
struct Service {
    /// Its program's name, after `ixward-`.
    kind: &'static str,
    folder: PathBuf,
    server: Server,
    daemon: Daemon,
    monitoring: ReservedPort,
    _port: ReservedPort,
}

impl Service {
    fn prepare(registries: &Registries, kind: &'static str, name: String) -> Result<Self> {
        let (folder, key) = (registries.folder.join(&name), SecretKey::generate());
        fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        ixward_service::write_key(&folder.join(KEY), &key)?;
        let (port, monitoring) = (ReservedPort::on(registries.listen)?, ReservedPort::on(registries.listen)?);
        let server = Server { key: key.public(), endpoint: port.address.to_string() };
        let daemon = Daemon::new(name, folder.join(format!("{kind}.log")));
        Ok(Self { kind, folder, server, daemon, monitoring, _port: port })
    }

    fn listing(&self) -> wire::Server {
        wire::Server { key: self.server.key.as_bytes().to_vec().into(), endpoint: self.server.endpoint.clone() }
    }

    fn configure(&self, mut config: Value) -> Result<()> {
        config["key"] = json!(KEY);
        config["listen"] = json!(self.server.endpoint);
        config["monitoring"] = json!(self.monitoring.address);
        write(&self.folder.join(CONFIG), format!("{config:#}\n"))
    }

    fn spawn(&mut self) -> Result<()> {
        let mut command = Command::new(program(&format!("ixward-{}", self.kind))?);
        // Where DPDK keeps its files, in place of /var/run.
        command.arg("--config").arg(self.folder.join(CONFIG)).env("RUNTIME_DIRECTORY", &self.folder);
        self.daemon.spawn(command)
    }

    async fn ready(&self) -> Result<()> {
        self.daemon.until("did not become ready", || async { self.metric("enclave_info").await.is_ok() }).await
    }

    async fn metric(&self, name: &str) -> Result<f64> {
        let (mut stream, mut page) = (TcpStream::connect(self.monitoring.address).await?, String::new());
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").await?;
        stream.read_to_string(&mut page).await?;
        let name = format!("ixward_{}_{name}", self.kind);
        let series = page.lines().filter(|line| line.starts_with(&name));
        let values = series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok());
        values.reduce(|sum, value| sum + value).with_context(|| format!("there is no metric {name}"))
    }
}
