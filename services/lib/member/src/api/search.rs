//! What a request asks of a route.

use std::{collections::BTreeSet, net::IpAddr, str::FromStr};

use ixward_bgp::Attributes;
use ixward_proto::agent as wire;
use ixward_ranking::{CommunityPattern, Neighbour, PathExpression, Route};
use tonic::Status;

use super::peers::Port;

const MAX_COMMUNITIES: usize = 64;

pub struct Search {
    /// Where a received route leads, or where an own route goes.
    pub neighbour: Option<Neighbour>,
    /// The addresses of ports, one of which must be the neighbour.
    pub ports: Option<BTreeSet<IpAddr>>,
    /// Each is in the path, or is the neighbour.
    pub asns: Vec<u32>,
    origin_asn: Option<u32>,
    path_asn: Option<u32>,
    as_path: Option<PathExpression>,
    pub communities: Vec<CommunityPattern>,
}

impl Search {
    pub fn new(search: Option<wire::Search>) -> Result<Self, Status> {
        let wire::Search { neighbour, origin_asn, path_asn, as_path, communities } = search.unwrap_or_default();
        if communities.len() > MAX_COMMUNITIES {
            return Err(Status::invalid_argument(format!("a search takes at most {MAX_COMMUNITIES} communities")));
        }
        Ok(Self {
            neighbour: (!neighbour.is_empty()).then(|| parse(&neighbour)).transpose()?,
            ports: None,
            asns: Vec::new(),
            origin_asn,
            path_asn,
            as_path: (!as_path.is_empty()).then(|| parse(&as_path)).transpose()?,
            communities: communities.iter().map(|text| parse(text)).collect::<Result<_, _>>()?,
        })
    }

    pub fn matches_received(&self, route: &Route) -> bool {
        self.neighbour.is_none_or(|neighbour| Neighbour::all_of(route).contains(&neighbour))
            && self.ports.as_ref().is_none_or(|ports| ports.contains(&route.address))
            && self.asns.iter().all(|&asn| asn == route.neighbour_asn || has(&route.attributes, asn))
            && self.matches(&route.attributes)
    }

    /// Checks what [`Search::matches`] leaves out, for an own route that these ports get.
    pub fn matches_audience<'a>(&self, route: &Attributes, ports: impl Iterator<Item = &'a Port<'a>> + Clone) -> bool {
        let reaches = |neighbour| ports.clone().any(|port| port.is(neighbour));
        let mut addresses = ports.clone().flat_map(|port| port.addresses);
        self.neighbour.is_none_or(reaches)
            && self.ports.as_ref().is_none_or(|wanted| addresses.any(|address| wanted.contains(address)))
            && self.asns.iter().all(|&asn| has(route, asn) || reaches(Neighbour::Asn(asn)))
    }

    /// Checks all that does not depend on the neighbour.
    pub fn matches(&self, attributes: &Attributes) -> bool {
        self.origin_asn.is_none_or(|asn| attributes.as_path().origin() == Some(asn))
            && self.path_asn.is_none_or(|asn| has(attributes, asn))
            && self.communities.iter().all(|pattern| pattern.matches(attributes))
            && self.as_path.as_ref().is_none_or(|expression| expression.matches(&attributes.as_path().to_string()))
    }
}

fn has(attributes: &Attributes, asn: u32) -> bool {
    attributes.as_path().asns().any(|other| other == asn)
}

fn parse<T: FromStr<Err = String>>(text: &str) -> Result<T, Status> {
    text.parse().map_err(Status::invalid_argument)
}
