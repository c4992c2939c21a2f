//! The `ixward server` commands that speak to a registry.

use anyhow::Result;
use ixward_directory::{Endpoint, PairId, PublicKey};
use ixward_proto::registry as proto;
use serde::Serialize;

use super::{Client, Connection, key_bytes, key_in};
use crate::output::{Output, Removed, Report, Row, joined};
use crate::values::word_in;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Tell this operator's registry the key and endpoint of one of its route servers
    Publish {
        /// The pair's number, from 0 to 15. The other operator publishes its server under the same
        #[arg(long, default_value_t = 0)]
        pair: PairId,
        /// The route server's public key
        #[arg(long, value_name = "KEY")]
        server_key: PublicKey,
        /// What members and the other server dial
        #[arg(long, value_name = "HOST:PORT")]
        endpoint: Endpoint,
        #[command(flatten)]
        common: Common,
    },
    /// Take a pair out of the directory. It needs no word from the other operator
    Unpublish {
        /// The pair's number
        #[arg(long)]
        pair: PairId,
        #[command(flatten)]
        common: Common,
    },
    /// List both operators' route servers, and whether the directory has them
    List(Common),
}

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Publish { pair, server_key, endpoint, common: Common { output, connection } } => {
            let request =
                proto::SetRouteServerRequest { pair, key: key_bytes(&server_key), endpoint: endpoint.to_string() };
            let listed = connection.open().await?.ask(Client::set_route_server, request).await?.listed;
            Ok(output.print(&Published { listed })?)
        }
        Command::Unpublish { pair, common: Common { output, connection } } => {
            connection.open().await?.ask(Client::delete_route_server, proto::DeleteRouteServerRequest { pair }).await?;
            Ok(output.print(&Removed::new(format!("the route server of pair {pair}")))?)
        }
        Command::List(Common { output, connection }) => {
            let status = connection.open().await?.ask(Client::get_status, proto::GetStatusRequest {}).await?;
            let mut list = output.list();
            status.route_servers.into_iter().try_for_each(|entry| list.push(Server::from(entry)))?;
            Ok(list.finish()?)
        }
    }
}

#[derive(Serialize)]
struct Published {
    listed: bool,
}

impl Report for Published {
    fn lines(&self) -> Vec<String> {
        let waiting = "The directory will list the server once both operators have published one for its pair.";
        vec![if self.listed { "The directory lists the server." } else { waiting }.into()]
    }
}

#[derive(Serialize)]
struct Server {
    pair: PairId,
    operator: String,
    listed: bool,
    key: Option<PublicKey>,
    endpoint: String,
}

impl From<proto::RouteServerStatus> for Server {
    fn from(entry: proto::RouteServerStatus) -> Self {
        let operator = word_in(entry.operator().as_str_name(), "OPERATOR_");
        let proto::RouteServer { pair, key, endpoint } = entry.server.unwrap_or_default();
        Self { pair, operator, listed: entry.listed, key: key_in(&key), endpoint }
    }
}

impl Row for Server {
    const HEADINGS: &[&str] = &["PAIR", "OPERATOR", "LISTED", "KEY", "ENDPOINT"];

    fn cells(&self) -> Vec<String> {
        let (listed, key) = (if self.listed { "yes" } else { "no" }, joined(self.key.as_slice()));
        vec![self.pair.to_string(), self.operator.clone(), listed.into(), key, self.endpoint.clone()]
    }
}
