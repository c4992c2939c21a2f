//! What a request asks of a route.

use std::str::FromStr;

use ixward_bgp::Attributes;
use ixward_proto::agent as wire;
use ixward_ranking::{CommunityPattern, Neighbour, PathExpression};
use tonic::Status;

const MAX_COMMUNITIES: usize = 64;

pub struct Search {
    /// Where a received route leads, or where an own route goes.
    pub neighbour: Option<Neighbour>,
    origin_asn: Option<u32>,
    path_asn: Option<u32>,
    as_path: Option<PathExpression>,
    communities: Vec<CommunityPattern>,
}

impl Search {
    pub fn new(search: Option<wire::Search>) -> Result<Self, Status> {
        let wire::Search { neighbour, origin_asn, path_asn, as_path, communities } = search.unwrap_or_default();
        if communities.len() > MAX_COMMUNITIES {
            return Err(Status::invalid_argument(format!("a search takes at most {MAX_COMMUNITIES} communities")));
        }
        Ok(Self {
            neighbour: (!neighbour.is_empty()).then(|| parse(&neighbour)).transpose()?,
            origin_asn,
            path_asn,
            as_path: (!as_path.is_empty()).then(|| parse(&as_path)).transpose()?,
            communities: communities.iter().map(|text| parse(text)).collect::<Result<_, _>>()?,
        })
    }

    /// Checks all but the neighbour.
    pub fn matches(&self, attributes: &Attributes) -> bool {
        let path = attributes.as_path();
        self.origin_asn.is_none_or(|asn| path.origin() == Some(asn))
            && self.path_asn.is_none_or(|asn| path.asns().any(|other| other == asn))
            && self.communities.iter().all(|pattern| pattern.matches(attributes))
            && self.as_path.as_ref().is_none_or(|expression| expression.matches(&path.to_string()))
    }
}

fn parse<T: FromStr<Err = String>>(text: &str) -> Result<T, Status> {
    text.parse().map_err(Status::invalid_argument)
}
