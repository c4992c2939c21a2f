//! `ixward routes`: the looking glass.

use std::{net::IpAddr, path::PathBuf, str::FromStr};

use anyhow::Result;
use ipnet::IpNet;
use ixward_directory::Asn;
use ixward_proto::agent::{
    ListAnnouncementsRequest, ListAnnouncementsResponse, ListRoutesRequest, ListRoutesResponse, Scope, Search, View,
    agent_service_client::AgentServiceClient,
};
use ixward_ranking::{CommunityPattern, Neighbour, PathExpression};

use super::{
    Agent,
    announced::{Announcement, Refused},
    export,
    received::{Filtered, Route},
};
use crate::socket::MAX_PAGE_BYTES;

const SEARCH: &str = "Search (a route must match all that is given)";

#[derive(clap::Args)]
pub struct Arguments {
    /// An address, for its longest match; or a prefix, for itself and all inside it
    #[arg(value_name = "ADDRESS|PREFIX", value_parser = parse_destination)]
    destination: Option<(IpNet, Scope)>,
    /// Only the best route for each prefix
    #[arg(long, group = "view", conflicts_with = "announced")]
    best: bool,
    /// Only the routes that a filter or the import policy refuses, with the reason
    #[arg(long, group = "view")]
    filtered: bool,
    /// Filtered routes as well as usable ones
    #[arg(long, group = "view", conflicts_with = "announced")]
    all: bool,
    /// The member's own routes, in place of those that it has received
    #[arg(long)]
    announced: bool,
    /// Each route in full: why it was chosen or refused, and with --announced who gets it
    #[arg(long)]
    detail: bool,
    /// Write the routes to an MRT table dump, or with - to standard output
    #[arg(long, value_name = "FILE", conflicts_with_all = ["announced", "detail"])]
    mrt: Option<PathBuf>,
    #[command(flatten)]
    agent: Agent,
    /// The prefix itself, without those inside it
    #[arg(long, requires = "destination", help_heading = SEARCH)]
    exact: bool,
    /// From this AS or port; with --announced, allowed to it
    #[arg(long, alias = "neighbor", value_name = "AS|ADDRESS", value_parser = checked::<Neighbour>, help_heading = SEARCH)]
    neighbour: Option<String>,
    /// Originated by this AS
    #[arg(long, value_name = "AS", help_heading = SEARCH)]
    origin: Option<Asn>,
    /// With this AS anywhere in the path
    #[arg(long, value_name = "AS", help_heading = SEARCH)]
    via: Option<Asn>,
    /// With a path that matches, as in '^64500_' or '_(64501|64502)$'
    #[arg(long, value_name = "EXPRESSION", value_parser = checked::<PathExpression>, help_heading = SEARCH)]
    as_path: Option<String>,
    /// With this community, as in 64500:1, '64500:1:*' or no-export; may be repeated
    #[arg(long, value_parser = checked::<CommunityPattern>, help_heading = SEARCH)]
    community: Vec<String>,
}

fn parse_destination(text: &str) -> Result<(IpNet, Scope), &'static str> {
    match (text.trim().parse::<IpAddr>(), text.trim().parse::<IpNet>()) {
        (Ok(address), _) => Ok((address.into(), Scope::LongestMatch)),
        (_, Ok(prefix)) => Ok((prefix.trunc(), Scope::Unspecified)),
        _ if text.parse::<Asn>().is_ok() => Err("to look for an AS, use --neighbour, --origin or --via"),
        _ => Err("expected an address or a prefix, such as 192.0.2.1 or 2001:db8::/32"),
    }
}

/// Text that the agent will be able to read.
fn checked<T: FromStr<Err = String>>(text: &str) -> Result<String, String> {
    text.parse::<T>().map(|_| text.to_owned())
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let Arguments { agent, filtered, detail, .. } = arguments;
    let (prefix, scope) = arguments.destination.map(|(prefix, scope)| (prefix.to_string(), scope)).unwrap_or_default();
    let scope = if arguments.exact { Scope::Exact } else { scope }.into();
    let search = Some(Search {
        neighbour: arguments.neighbour.unwrap_or_default(),
        origin_asn: arguments.origin.map(|asn| asn.0),
        path_asn: arguments.via.map(|asn| asn.0),
        as_path: arguments.as_path.unwrap_or_default(),
        communities: arguments.community,
    });
    let (socket, output) = (agent.socket(), agent.output);
    let mut client = AgentServiceClient::new(socket.connect().await?).max_decoding_message_size(MAX_PAGE_BYTES);

    if arguments.announced {
        let request = ListAnnouncementsRequest { prefix, scope, search, refused: filtered, with_peers: detail };
        let answer = client.list_announcements(request).await;
        let entries = |page: ListAnnouncementsResponse| page.announcements;
        return match (detail, filtered) {
            (true, _) => socket.print_details::<_, _, Announcement>(answer, entries, output).await,
            (false, true) => socket.print_pages::<_, _, Refused>(answer, entries, output).await,
            (false, false) => socket.print_pages::<_, _, Announcement>(answer, entries, output).await,
        };
    }

    let views = [(arguments.best, View::Best), (filtered, View::Filtered), (arguments.all, View::All)];
    let view = views.into_iter().find(|(given, _)| *given).map_or(View::Unspecified, |(_, view)| view);
    let answer = client.list_routes(ListRoutesRequest { prefix, scope, search, view: view.into() }).await;
    let entries = |page: ListRoutesResponse| page.routes;
    match (arguments.mrt, detail, filtered) {
        (Some(file), ..) => export::write(&socket, answer, &file, output).await,
        (None, true, _) => socket.print_details::<_, _, Route>(answer, entries, output).await,
        (None, false, true) => socket.print_pages::<_, _, Filtered>(answer, entries, output).await,
        (None, false, false) => socket.print_pages::<_, _, Route>(answer, entries, output).await,
    }
}
