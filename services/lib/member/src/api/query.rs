//! What people type into a search box.

use std::net::IpAddr;

use ipnet::IpNet;
use ixward_directory::{Asn, Directory};
use ixward_proto::agent::{PeerQuery, RouteQuery, Scope};
use ixward_ranking::Neighbour;
use tonic::Status;

use super::{
    pages::Cursor,
    peers::{Port, all_ports},
    search::Search,
};

const MAX_TEXT_BYTES: usize = 256;
const DEFAULT_PAGE: usize = 50;
const MAX_PAGE: usize = 200;

/// A page of routes to find.
pub struct Query {
    pub cursor: Cursor,
    pub search: Search,
    pub size: usize,
}

impl Query {
    pub fn new(query: Option<RouteQuery>, directory: &Directory) -> Result<Self, Status> {
        let query = query.unwrap_or_default();
        let (mut scope, mut search) = (query.scope(), Search::new(query.search)?);
        let (mut destination, mut names) = (None, Vec::new());
        for word in words(&query.text)? {
            let prefix = if let Ok(address) = word.parse::<IpAddr>() {
                // No route leads to the peering LAN, so a port's address asks for that port's routes.
                if all_ports(directory).any(|port| port.addresses.contains(&address)) && search.neighbour.is_none() {
                    search.neighbour = Some(Neighbour::Address(address));
                    continue;
                }
                scope = if scope == Scope::Unspecified { Scope::LongestMatch } else { scope };
                address.into()
            } else if let Some(prefix) = word.parse::<IpNet>().ok().or_else(|| first_octets(&word)) {
                prefix
            } else {
                match word.parse() {
                    Ok(community) => search.communities.push(community),
                    Err(_) if is_misspelt(&word) => return Err(misspelt(&word)),
                    Err(_) => names.push(word),
                }
                continue;
            };
            if destination.replace(prefix).is_some() {
                return Err(Status::invalid_argument("a search takes one address or prefix"));
            }
        }
        // A number may be part of a name.
        let is_one_name =
            names.iter().any(|word| asn(word).is_none()) && all_ports(directory).any(|it| it.is_named(&names));
        if !is_one_name {
            search.asns = names.iter().filter_map(|word| asn(word)).collect();
            names.retain(|word| asn(word).is_none());
        }
        let named = || all_ports(directory).filter(|port| port.is_named(&names));
        search.ports = (!names.is_empty()).then(|| named().flat_map(|port| port.addresses).copied().collect());

        let cursor = destination.map_or(Cursor::ALL, |prefix| Cursor::at(prefix, scope));
        let cursor = match query.page_token.as_str() {
            "" => cursor,
            token => cursor.after(token.parse().map_err(|_| bad_token())?),
        };
        Ok(Self { cursor, search, size: page_size(query.page_size) })
    }
}

/// A page of peers.
pub struct PeerPage {
    /// Indexes of ports.
    pub shown: Vec<usize>,
    pub next_token: String,
    pub total: u32,
}

impl PeerPage {
    /// Of the ports at those indexes that are `wanted`.
    pub fn new(query: Option<PeerQuery>, ports: &[Port], wanted: impl Fn(usize) -> bool) -> Result<Self, Status> {
        let PeerQuery { text, page_size: size, page_token } = query.unwrap_or_default();
        let words: Vec<_> = words(&text)?.into_iter().map(|word| (word.parse::<Neighbour>().ok(), [word])).collect();
        let matches = |port: &Port| {
            words.iter().all(|(neighbour, word)| neighbour.is_some_and(|it| port.is(it)) || port.is_named(word))
        };
        let mut found: Vec<_> = (0..ports.len()).filter(|&index| wanted(index) && matches(&ports[index])).collect();
        found.sort_by_key(|&index| (ports[index].asn, ports[index].addresses));
        let start: usize = if page_token.is_empty() { 0 } else { page_token.parse().map_err(|_| bad_token())? };
        let shown: Vec<_> = found.iter().copied().skip(start).take(page_size(size)).collect();
        let next = Some(start + shown.len()).filter(|next| *next < found.len());
        Ok(Self { shown, next_token: next.map(|next| next.to_string()).unwrap_or_default(), total: found.len() as u32 })
    }
}

/// In lower case, with `AS 64500` as one.
fn words(text: &str) -> Result<Vec<String>, Status> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Status::invalid_argument(format!("a search takes at most {MAX_TEXT_BYTES} bytes")));
    }
    let mut words: Vec<String> = Vec::new();
    for word in text.to_lowercase().split_whitespace() {
        match words.last_mut() {
            Some(last) if last == "as" && asn(word).is_some() => last.push_str(word),
            _ => words.push(word.into()),
        }
    }
    Ok(words)
}

fn asn(word: &str) -> Option<u32> {
    word.parse().ok().map(|Asn(asn)| asn)
}

/// The start of an IPv4 address, such as `10.1` or `10.1.`, stands for all that begin so.
fn first_octets(word: &str) -> Option<IpNet> {
    let octets = word.strip_suffix('.').unwrap_or(word).split('.').map(|octet| octet.parse().ok());
    let octets = octets.collect::<Option<Vec<u8>>>().filter(|_| word.contains('.'))?;
    let mut address = [0; 4];
    address.get_mut(..octets.len())?.copy_from_slice(&octets);
    IpNet::new(address.into(), 8 * octets.len() as u8).ok()
}

fn is_misspelt(word: &str) -> bool {
    word.contains(['.', ':', '/'])
        && word.contains(|it: char| it.is_ascii_digit())
        && word.chars().all(|it| it.is_ascii_hexdigit() || ".:/*".contains(it))
}

fn misspelt(word: &str) -> Status {
    Status::invalid_argument(format!(
        "{word:?} is not an address, a prefix such as 192.0.2.0/24, or a community such as 64500:1"
    ))
}

fn bad_token() -> Status {
    Status::invalid_argument("the page token is not one that this agent gave: start from the first page")
}

fn page_size(asked: u32) -> usize {
    if asked == 0 { DEFAULT_PAGE } else { MAX_PAGE.min(asked as usize) }
}
