//! The monitor, fed by a script in place of a tunnel.

use std::fs;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::stream::{BoxStream, StreamExt};
use ixward_directory::{SecretKey, Side};
use ixward_lab::{Port, Registries};
use ixward_proto::registry::{EnrolRequest, ListPathHealthRequest, PathDirection};
use ixward_proto::surelink::health_event::Change;
use ixward_proto::surelink::measurement_service_server::{MeasurementService, MeasurementServiceServer};
use ixward_proto::surelink::monitor_service_client::MonitorServiceClient;
use ixward_proto::surelink::*;
use ixward_sandbox::{Daemon, eventually};
use ixward_transport::{bind_local, connect_local, serve_local};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio_stream::wrappers::IntervalStream;
use tonic::{Code, Request, Response, Status, service::Routes};

/// Transit loses a tenth of its largest packets, and the fabric nothing.
struct Script(watch::Sender<Vec<PathWeight>>);

fn path_sample(name: &str, tick: u64, lost: u64) -> PathSample {
    let due = vec![100 * tick, 0, 0, 0, 200 * tick];
    let delay = Delay { round_trip_nanos: 4_000_000, forward_nanos: -7_000_000_000 };
    PathSample {
        name: name.into(),
        at_nanos: tick * 100_000_000,
        has_sa: true,
        ike_up: true,
        arrived: vec![due[0], 0, 0, 0, due[4] - lost * tick],
        sent: due.clone(),
        due,
        report_age_nanos: Some(0),
        heard_age_nanos: Some(0),
        probes: vec![Probe { size_class: 0, delay: Some(delay) }],
        ..PathSample::default()
    }
}

#[tonic::async_trait]
impl MeasurementService for Script {
    type WatchSamplesStream = BoxStream<'static, Result<WatchSamplesResponse, Status>>;

    async fn watch_samples(
        &self,
        _: Request<WatchSamplesRequest>,
    ) -> Result<Response<Self::WatchSamplesStream>, Status> {
        let ticks = IntervalStream::new(tokio::time::interval(Duration::from_millis(100))).enumerate();
        let samples = ticks.map(|(tick, _)| {
            let paths = vec![path_sample("fabric", tick as u64, 0), path_sample("transit", tick as u64, 20)];
            Ok(WatchSamplesResponse { links: vec![LinkSamples { name: "AS64502".into(), peer_asn: 64502, paths }] })
        });
        Ok(Response::new(samples.boxed()))
    }

    async fn set_weights(&self, request: Request<SetWeightsRequest>) -> Result<Response<SetWeightsResponse>, Status> {
        self.0.send_replace(request.into_inner().paths);
        Ok(Response::new(SetWeightsResponse {}))
    }
}

fn configure(folder: &Path, directory: Value, monitor: &str) -> Result<Command> {
    let common = "key: port.key\nsocket: tunnel.sock\nendpoints: [{network: fabric, address: 192.0.2.1}]";
    fs::write(folder.join("surelink.yaml"), format!("{common}\ndirectory: {directory}\nmonitor: {{{monitor}}}"))?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_ixward-surelink"));
    command.args(["monitor", "--config"]).arg(folder.join("surelink.yaml"));
    Ok(command)
}

fn metrics(log: &Path) -> Result<String> {
    let lines = fs::read_to_string(log)?;
    let mut entries = lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let address =
        entries.find_map(|entry| Some(entry["address"].as_str()?.to_owned())).context("it is not listening")?;
    let (mut stream, mut page) = (TcpStream::connect(address)?, String::new());
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
    stream.read_to_string(&mut page)?;
    Ok(page)
}

async fn enrolled_port(folder: &Path) -> Result<Registries> {
    let registries = Registries::start(folder, 64496, Ipv4Addr::LOCALHOST.into()).await?;
    let (key, address) = (SecretKey::generate(), Ipv4Addr::new(192, 0, 2, 1).into());
    registries.import(&[Port { asn: 64501, name: "One".into(), addresses: vec![address] }]).await?;
    for registry in Side::BOTH.map(|side| &registries[side]) {
        registry.connect(&key).await?.enrol(EnrolRequest { token: registry.token(address).await? }).await?;
    }
    ixward_service::write_key(&folder.join("port.key"), &key)?;
    Ok(registries)
}

#[test]
fn it_sets_weights_and_tells_its_readers_prometheus_and_only_the_chosen_registry() -> Result<()> {
    // Not TMPDIR, which may be too long for sockets, or closed to the user that runs PostgreSQL.
    let (folder, runtime) = (TempDir::with_prefix_in("ixward-", "/tmp")?, Runtime::new()?);
    let (folder, _context) = (folder.path(), runtime.enter());
    let registries = runtime.block_on(enrolled_port(folder))?;
    let chosen = &registries[Side::B].address.endpoint;
    let settings = format!("monitoring: '127.0.0.1:0', share: {{with: ['{chosen}'], every: 5s}}");
    let log = folder.join("monitor.log");
    let _monitor = Daemon::spawn(&mut configure(folder, json!(registries.directory_config()), &settings)?, &log)?;
    let shows = |line: &str| {
        eventually(line, || {
            let page = metrics(&log)?;
            ensure!(page.contains(&format!("\nixward_surelink_monitor_{line}")), "{page}");
            Ok(page)
        })
    };
    shows("following 0")?;

    let (weights, told) = watch::channel(Vec::new());
    let routes = Routes::new(MeasurementServiceServer::new(Script(weights)));
    let tunnel = runtime.spawn(serve_local(bind_local(&folder.join("tunnel.sock"))?, routes));
    shows(r#"alarm{link="AS64502",path="transit",cause="size-loss",direction="forward"} 1"#)?;
    eventually("transit's weight", || {
        let weights: Vec<_> = told.borrow().iter().map(|it| (it.path.clone(), it.weight)).collect();
        ensure!(weights == [("fabric".into(), 1.0), ("transit".into(), 0.0)], "{weights:?}");
        Ok(())
    })?;

    let [first, later] = runtime.block_on(async {
        let mut client = MonitorServiceClient::new(connect_local(&folder.join("tunnel-monitor.sock")).await?);
        let refusal = client.watch_health(WatchHealthRequest { link: "x".repeat(65), history_seconds: 0 }).await;
        assert_eq!(refusal.err().map(|status| status.code()), Some(Code::InvalidArgument));
        let request = WatchHealthRequest { link: "AS64502".into(), history_seconds: u32::MAX };
        let mut stream = client.watch_health(request).await?.into_inner();
        let first = stream.message().await?.context("no first message")?;
        loop {
            let later = stream.message().await?.context("the stream ended")?;
            if !later.links[0].paths[1].points.is_empty() {
                return anyhow::Ok([first, later]);
            }
        }
    })?;
    let raised = |news: &WatchHealthResponse| -> Vec<Alarm> {
        let alarm =
            |event: &HealthEvent| if let Some(Change::Raised(it)) = &event.change { Some(it.clone()) } else { None };
        news.events.iter().filter_map(alarm).collect()
    };
    assert_eq!(raised(&first).into_iter().map(|alarm| alarm.size_classes).collect::<Vec<_>>(), [[4]]);
    assert_eq!(raised(&later), []);
    let point = later.links[0].paths[1].points[0];
    assert!(first.links[0].paths[1].points.iter().all(|earlier| earlier.at_ms < point.at_ms));
    assert!(point.packets > 0 && point.lost * 15 == point.packets && point.weight == 0.0, "{point:?}");

    let shared = |side| {
        let list = async {
            anyhow::Ok(registries[side].admin().await?.list_path_health(ListPathHealthRequest::default()).await?)
        };
        anyhow::Ok(runtime.block_on(list)?.into_inner().records.into_iter().filter_map(|record| record.health))
    };
    let summary =
        eventually("a summary", || shared(Side::B)?.find(|it| !it.alarms.is_empty()).context("none has an alarm"))?;
    let (loss, alarm) = (summary.forward.context("no loss")?, &summary.alarms[0]);
    assert_eq!((summary.peer_asn, &*summary.path, &*summary.state), (64502, "transit", "bad"));
    assert_eq!((&*alarm.cause, alarm.direction(), loss.lost * 15), ("size-loss", PathDirection::Forward, loss.packets));
    assert!(summary.round_trip.context("no round trip")?.median.abs_diff(4000) <= 1);
    assert_eq!(shared(Side::A)?.count(), 0);

    tunnel.abort();
    assert!(!shows("following 0")?.contains("_loss_ratio{"));
    Ok(())
}

#[test]
fn its_settings_are_checked_and_it_needs_no_key_unless_it_shares() -> Result<()> {
    let folder = TempDir::new()?;
    let [exchange, partner] = [(); 2].map(|()| SecretKey::generate().public());
    let directory =
        json!({"exchange-key": exchange, "partner-key": partner, "registries": [{"endpoint": "ix.example:443"}]});
    let cases = [
        ("", true, "may lose 0.5% of its packets, and take 25ms longer"),
        ("loss-threshold: 0.02, hold-down: 1h, cover: 1000", true, "Nothing is shared"),
        ("loss-threshold: 0.5", false, "loss-threshold must be from 0.01% to 20%, as in 0.5%"),
        ("delay-bound: 25", false, "expected a duration"),
        ("hold-down: 1m, longest-hold-down: 10s", false, "longest-hold-down must be from hold-down"),
        ("threshold: 1%", false, "unknown field `threshold`"),
        ("socket: tunnel.sock", false, "the monitor needs its own"),
        ("share: {with: ['other.example:443']}", false, "not among directory.registries"),
        ("share: {with: ['IX.example:443']}", false, "`monitor.share` needs the port's key"),
    ];
    for (settings, is_valid, words) in cases {
        let output = configure(folder.path(), directory.clone(), settings)?.arg("--check").output()?;
        let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
        assert!(output.status.success() == is_valid && printed.contains(words), "{settings}: {printed}");
    }
    Ok(())
}
