//! One of the member's own routes, as a row and in full.

use ixward_proto::agent as proto;
use serde::Serialize;

use super::{Attributes, Cause, Member, detail, path_suffix};
use crate::output::{Report, Row, joined, or_dash, table};

#[derive(Serialize)]
pub struct Announcement {
    prefix: String,
    path_id: u32,
    allowed: u32,
    denied: u32,
    steered: bool,
    refusals: Vec<Refusal>,
    #[serde(flatten)]
    attributes: Attributes,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    peers: Vec<Peer>,
}

#[derive(Serialize)]
struct Refusal {
    by: String,
    #[serde(flatten)]
    cause: Cause,
}

#[derive(Serialize)]
struct Peer {
    #[serde(flatten)]
    member: Member,
    classic: bool,
    allowed: bool,
    prepends: u32,
    no_export: bool,
    no_advertise: bool,
}

impl From<proto::Announcement> for Announcement {
    fn from(announcement: proto::Announcement) -> Self {
        let proto::Announcement { prefix, path_id, attributes, allowed, denied, refusals, peers, steered } =
            announcement;
        let refusals = refusals.into_iter().map(|proto::Refusal { by, cause }| Refusal { by, cause: cause.into() });
        let peer = |proto::Peer { member, classic, allowed, prepends, no_export, no_advertise }| Peer {
            member: member.into(),
            classic,
            allowed,
            prepends,
            no_export,
            no_advertise,
        };
        let (refusals, peers) = (refusals.collect(), peers.into_iter().map(peer).collect());
        Self { prefix, path_id, allowed, denied, steered, refusals, attributes: attributes.into(), peers }
    }
}

impl Announcement {
    /// Each cause once, with all who give it.
    fn causes(&self) -> impl Iterator<Item = (&Cause, String)> {
        self.refusals.chunk_by(|one, other| one.cause.name == other.cause.name).map(|same| {
            (&same[0].cause, same.iter().map(|refusal| refusal.by.as_str()).collect::<Vec<_>>().join(" and "))
        })
    }

    fn explanations(&self) -> impl Iterator<Item = String> {
        self.causes().map(|(Cause { name, explanation }, by)| format!("{name}, by {by}: {explanation}"))
    }
}

impl Row for Announcement {
    const HEADINGS: &[&str] =
        &["PREFIX", "REFUSED", "ALLOWED", "DENIED", "NEXT HOP", "MED", "ORIGIN", "AS PATH", "COMMUNITIES"];

    fn cells(&self) -> Vec<String> {
        let refused = joined(&self.causes().map(|(cause, _)| &cause.name).collect::<Vec<_>>());
        let route = [self.prefix.clone(), refused, self.allowed.to_string(), self.denied.to_string()];
        route.into_iter().chain(self.attributes.cells()).collect()
    }
}

impl Report for Announcement {
    fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("{}{}", self.prefix, path_suffix(self.path_id))];
        lines.extend(self.explanations().map(|explanation| detail("Refused", explanation)));
        lines.extend(self.steered.then(|| detail("Steered", "it carries a roster, for the filter or SplitBox")));
        lines.extend(self.attributes.details());
        let condition = if self.refusals.is_empty() { "" } else { ", but none gets it while it is refused" };
        lines.push(detail("Peers", format!("{} allowed, {} denied{condition}", self.allowed, self.denied)));
        if !self.peers.is_empty() {
            lines.extend(table(&self.peers).iter().map(|line| format!("    {line}")));
        }
        lines
    }
}

impl Row for Peer {
    const HEADINGS: &[&str] = &["PEER", "ADDRESS", "KIND", "EXPORT", "PREPENDS", "ADDED", "NAME"];

    fn cells(&self) -> Vec<String> {
        let added = [self.no_export.then_some("no-export"), self.no_advertise.then_some("no-advertise")];
        vec![
            format!("AS{}", self.member.asn),
            self.member.address.clone(),
            if self.classic { "classic" } else { "member" }.into(),
            if self.allowed { "allowed" } else { "denied" }.into(),
            if self.prepends == 0 { "-".into() } else { self.prepends.to_string() },
            joined(&added.into_iter().flatten().collect::<Vec<_>>()),
            or_dash(&self.member.name),
        ]
    }
}

/// A row that has room for the whole reason.
#[derive(Serialize)]
pub struct Refused(Announcement);

impl From<proto::Announcement> for Refused {
    fn from(announcement: proto::Announcement) -> Self {
        Self(announcement.into())
    }
}

impl Row for Refused {
    const HEADINGS: &[&str] = &["PREFIX", "NEXT HOP", "AS PATH", "WHY"];

    fn cells(&self) -> Vec<String> {
        let Announcement { prefix, attributes, .. } = &self.0;
        let why = self.0.explanations().collect::<Vec<_>>().join("; ");
        vec![prefix.clone(), attributes.next_hop.clone(), or_dash(&attributes.as_path), why]
    }
}
