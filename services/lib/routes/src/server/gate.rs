//! One server's import filters, with the data that they run on.

use std::sync::Arc;

use ixward_bgp::Family;
use ixward_directory::{Directory, Position};
use ixward_proto::routes::PrefixLimits;
use ixward_vetting::{Claim, Filters, Reason, Roas};

use super::request::SharedRoute;
use crate::seal::Declaration;

/// What a server judges declarations by. The two servers of a pair each have their own.
#[derive(Clone)]
pub struct Gate {
    /// The filters that are on.
    pub filters: Filters,
    /// The members, and what each AS may announce.
    pub directory: Arc<Directory>,
    /// Empty without an RPKI cache.
    pub roas: Arc<Roas>,
}

impl Gate {
    /// Why this server refuses a route, if it does.
    pub(super) fn refusal(&self, declaration: &Declaration) -> Option<Reason> {
        let &Declaration { announcer, prefix, origin_asn, kind, relayed_asn } = declaration;
        let Some(member) = self.directory.member(announcer) else { return Some(Reason::IrrPrefix) };
        let asn = match member.gateway {
            false if relayed_asn == 0 => member.asn,
            true if self.directory.is_classic(relayed_asn) => relayed_asn,
            _ => return Some(Reason::NotRelayable),
        };
        self.filters.check_claim(&self.directory, &self.roas, &Claim { asn, prefix, origin_asn, kind }).err()
    }

    /// The verdicts on an update's routes, as the servers' notes carry them.
    pub(super) fn verdicts(&self, routes: &[SharedRoute]) -> Vec<i32> {
        let verdicts: Vec<_> = routes.iter().map(|route| self.refusal(&route.declaration)).collect();
        if verdicts.iter().all(Option::is_none) {
            return Vec::new();
        }
        verdicts.into_iter().map(|refusal| refusal.unwrap_or_default().into()).collect()
    }

    /// A gateway has none: the classic server has already applied each client's.
    pub(super) fn limits(&self, member: Position) -> PrefixLimits {
        let member = self.directory.member(member).filter(|member| !member.gateway);
        let limit =
            |family| member.map_or(u32::MAX, |member| self.filters.prefix_limit(&self.directory, member.asn, family));
        PrefixLimits { ipv4: limit(Family::Ipv4), ipv6: limit(Family::Ipv6) }
    }
}
