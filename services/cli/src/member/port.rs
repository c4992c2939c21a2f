//! `ixward member port`.

use std::{collections::BTreeSet, net::IpAddr};

use anyhow::Result;
use clap::{ArgAction, builder::BoolishValueParser};
use ixward_directory::{Asn, Mac, PublicKey, SurelinkEndpoint};
use ixward_proto::registry as proto;
use serde::Serialize;

use crate::{
    output::{Output, Removed, Report, Row, joined, or_dash, table},
    registry::{Client, PAGE_SIZE, Registry, key_in, print_pages},
    values::word_in,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the ports, their keys, and whether the directory has them
    List {
        /// Only this member's
        #[arg(long)]
        asn: Option<Asn>,
    },
    /// Show a port
    Show {
        /// Any of the port's addresses
        address: IpAddr,
    },
    /// Add a port to a member, or change the one that has one of the addresses. Its key stays
    Add {
        /// The member's AS number
        asn: Asn,
        /// All of the port's addresses on the peering LAN
        #[arg(required = true)]
        addresses: Vec<IpAddr>,
        /// One of the port's MAC addresses
        #[arg(long = "mac", value_name = "MAC")]
        macs: Vec<Mac>,
        /// Renumber the port that has this address now
        #[arg(long, value_name = "ADDRESS")]
        replaces: Option<IpAddr>,
    },
    /// Say whether a port still takes routes from the classic route server. Both operators must say the same
    Set {
        /// Any of the port's addresses
        address: IpAddr,
        /// `no` once its router uses an agent, and `yes` before it goes back
        #[arg(long, required = true, action = ArgAction::Set, value_name = "yes|no")]
        #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
        classic: bool,
    },
    /// Remove a port, from the directory too. It needs no word from the other operator
    Remove {
        /// Any of the port's addresses
        address: IpAddr,
    },
}

pub async fn run(command: Command, registry: &Registry, output: Output) -> Result<()> {
    match command {
        Command::List { asn } => {
            let page = async |page_token| {
                let request =
                    proto::ListPortsRequest { page_size: PAGE_SIZE, page_token, asn: asn.map_or(0, |asn| asn.0) };
                registry.ask(Client::list_ports, request).await.map(|page| (page.ports, page.next_page_token))
            };
            print_pages::<_, Port>(output, page).await
        }
        Command::Show { address } => {
            let answer = registry.ask(Client::get_port, proto::GetPortRequest { address: address.to_string() }).await?;
            Ok(output.print(&Port::from(answer.port.unwrap_or_default()))?)
        }
        Command::Add { asn, addresses, macs, replaces } => {
            let request = proto::PutPortRequest {
                asn: asn.0,
                addresses: addresses.iter().map(IpAddr::to_string).collect(),
                macs: macs.iter().map(Mac::to_string).collect(),
                replaces: replaces.map(|address| address.to_string()).unwrap_or_default(),
            };
            Ok(output.print(&Port::from(registry.ask(Client::put_port, request).await?.port.unwrap_or_default()))?)
        }
        Command::Set { address, classic } => {
            let request = proto::SetClassicRequest { address: address.to_string(), classic };
            Ok(output.print(&Port::from(registry.ask(Client::set_classic, request).await?.port.unwrap_or_default()))?)
        }
        Command::Remove { address } => {
            registry.ask(Client::delete_port, proto::DeletePortRequest { address: address.to_string() }).await?;
            Ok(output.print(&Removed::new(address))?)
        }
    }
}

#[derive(Serialize)]
pub struct Port {
    pub asn: u32,
    pub addresses: Vec<String>,
    macs: Vec<String>,
    key: Option<PublicKey>,
    pub state: String,
    classic: bool,
    listed_classic: bool,
    surelink_endpoints: Vec<SurelinkEndpoint>,
    listed_surelink_endpoints: Vec<SurelinkEndpoint>,
    detail: String,
}

impl Port {
    /// As in `AS64500 at 192.0.2.1`.
    pub fn name(&self) -> String {
        format!("{} at {}", Asn(self.asn), self.addresses.first().map_or("no address", String::as_str))
    }
}

impl From<proto::Port> for Port {
    fn from(port: proto::Port) -> Self {
        let (key, state) = (key_in(&port.key), word_in(port.state().as_str_name(), "PORT_STATE_"));
        let endpoints =
            |list: Vec<_>| list.into_iter().filter_map(|each| SurelinkEndpoint::try_from(each).ok()).collect();
        Self {
            asn: port.asn,
            addresses: port.addresses,
            macs: port.macs,
            key,
            state,
            classic: port.classic,
            listed_classic: port.listed_classic,
            surelink_endpoints: endpoints(port.surelink_endpoints),
            listed_surelink_endpoints: endpoints(port.listed_surelink_endpoints),
            detail: port.detail,
        }
    }
}

impl Row for Port {
    const HEADINGS: &[&str] = &["MEMBER", "ADDRESSES", "MACS", "STATE", "CLASSIC", "KEY", "SURELINK", "DETAIL"];

    fn cells(&self) -> Vec<String> {
        let (member, key) = (Asn(self.asn).to_string(), joined(self.key.as_slice()));
        let mut networks: Vec<_> = self.listed_surelink_endpoints.iter().map(|endpoint| &endpoint.network).collect();
        networks.dedup();
        vec![
            member,
            joined(&self.addresses),
            joined(&self.macs),
            self.state.clone(),
            standing(self.classic, self.listed_classic).into(),
            key,
            joined(&networks),
            or_dash(&self.detail),
        ]
    }
}

/// How something stands that takes both operators.
fn standing(is_stated_here: bool, is_listed: bool) -> &'static str {
    match (is_stated_here, is_listed) {
        (true, true) => "yes",
        (true, false) => "unlisted",
        (false, true) => "held",
        (false, false) => "no",
    }
}

#[derive(Serialize)]
struct Endpoint(SurelinkEndpoint, &'static str);

impl Row for Endpoint {
    const HEADINGS: &[&str] = &["SURELINK NETWORK", "ENDPOINT", "LISTED"];

    fn cells(&self) -> Vec<String> {
        vec![self.0.network.clone(), self.0.address.to_string(), self.1.into()]
    }
}

impl Report for Port {
    fn lines(&self) -> Vec<String> {
        let mut lines = table(std::slice::from_ref(self));
        let (stated, listed) = (&self.surelink_endpoints, &self.listed_surelink_endpoints);
        let row =
            |each: &SurelinkEndpoint| Endpoint(each.clone(), standing(stated.contains(each), listed.contains(each)));
        let endpoints: Vec<_> = BTreeSet::from_iter(stated.iter().chain(listed)).into_iter().map(row).collect();
        if !endpoints.is_empty() {
            lines.push(String::new());
            lines.extend(table(&endpoints));
        }
        lines
    }
}
