//! `ixward server load`: telling server A how full ports are.

use std::net::IpAddr;

use anyhow::{Result, anyhow};
use ixward_proto::routes::{PortLoad, ReportLoadRequest, load_service_client::LoadServiceClient};
use serde::Serialize;

use crate::{output::Report, server, socket::Socket};

#[derive(clap::Args)]
pub struct Loads {
    /// A port's address and the traffic towards it as a part of its capacity, as in 192.0.2.1=0.8 or 192.0.2.1=80%
    #[arg(value_name = "ADDRESS=LOAD", required = true, value_parser = parse_load)]
    ports: Vec<PortLoad>,
    #[command(flatten)]
    server: server::Arguments,
}

fn parse_load(text: &str) -> Result<PortLoad, &'static str> {
    let malformed = "expected an address and a load, such as 192.0.2.1=0.8 or 192.0.2.1=80%";
    let (address, load) = text.split_once('=').ok_or(malformed)?;
    let address: IpAddr = address.trim().parse().map_err(|_| malformed)?;
    let (number, full) = load.trim().strip_suffix('%').map_or((load, 1.0), |percent| (percent, 100.0));
    let number: f64 = number.trim().parse().map_err(|_| malformed)?;
    Ok(PortLoad { address: address.to_string(), utilisation: number / full })
}

#[derive(Serialize)]
struct Reported {
    accepted: usize,
    ignored: Vec<Ignored>,
}

#[derive(Serialize)]
struct Ignored {
    address: String,
    reason: String,
}

impl Report for Reported {
    fn lines(&self) -> Vec<String> {
        let ignored = self.ignored.iter().map(|Ignored { address, reason }| format!("Ignored {address}: {reason}"));
        ignored.chain([format!("Loads accepted: {}.", self.accepted)]).collect()
    }
}

pub async fn run(Loads { ports, server }: Loads) -> Result<()> {
    let socket = Socket { service: "route server A with SELECT-BEST", ..server.socket() };
    let mut client = LoadServiceClient::new(socket.connect().await?);
    let answer = socket.answer(client.report_load(ReportLoadRequest { ports: ports.clone() }).await)?;
    let address = |index| ports.get(index as usize).map(|port| port.address.clone()).unwrap_or_default();
    let ignored = answer.ignored.into_iter().map(|it| Ignored { address: address(it.index), reason: it.reason });
    let count = ignored.len();
    let verdict = if count == 0 { Ok(()) } else { Err(anyhow!("the server ignored {count} of {} loads", ports.len())) };
    let reported = Reported { accepted: ports.len().saturating_sub(count), ignored: ignored.collect() };
    server.output.conclude(&reported, verdict)
}
