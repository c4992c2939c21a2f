//! Sharing the addresses out among the links.

use ipnet::IpNet;

use super::claim::Claim;
use super::{Link, Space};
use crate::config::OnWithdrawal;
use crate::spec::Spec;

/// The peer's and our own addresses, were this the only link.
pub fn entitled(spec: &Spec, own: &Claim, peer: &Claim) -> (Space, Space) {
    (narrowed(peer.against(own), &spec.prefixes), narrowed(own.against(peer), &spec.own_prefixes))
}

pub fn narrowed(space: Space, prefixes: &[IpNet]) -> Space {
    if prefixes.is_empty() { space } else { space.within(&Space::of(prefixes)) }
}

/// Gives each member's link its addresses. On entry `withheld` is all that the link protected before. On return no
/// address belongs to two links, and each that any link is entitled to belongs to one.
pub fn divide(links: &mut [Link], own: &Claim, peers: &[Claim], stock: &[Link], on_withdrawal: OnWithdrawal) {
    let enclaves: Vec<_> = links.iter().zip(peers).map(|(link, peer)| unasked_enclaves(link, peer)).collect();
    for ((link, peer), enclaves) in links.iter_mut().zip(peers).zip(&enclaves) {
        let Some(spec) = &link.spec else { continue };
        (link.peer, link.own) = entitled(spec, own, peer);
        // A revocation is no withdrawal, even if the prefixes go with the key.
        let releases = on_withdrawal == OnWithdrawal::Direct && link.key.is_some();
        let before = if releases { Space::default() } else { link.withheld.clone() };
        // A newcomer to the directory must neither stop nor expose what a link carries.
        link.peer = link.peer.without(&enclaves.without(&before));
        link.withheld = before.without(&link.peer);
        for (space, whose) in [(&link.peer, link.name.as_str()), (&link.own, "us")] {
            if space.is_empty() {
                link.warnings.push(format!("it carries nothing: the directory gives {whose} no prefix for it"));
            }
        }
    }

    // What one peer lost must not pass unnoticed to another that covers it, such as its transit.
    let withheld = links.iter().fold(Space::default(), |all, link| all.with(&link.withheld));
    for index in 0..links.len() {
        let (older, rest) = links.split_at_mut(index);
        let link = &mut rest[0];
        let blocked = link.peer.within(&withheld);
        link.cede(&blocked, &blocked, "nobody, until the link that withholds it releases it");
        for peer in stock {
            let shared = link.peer.within(&peer.peer);
            link.withheld = link.withheld.without(&peer.peer);
            link.cede(&shared, &shared, &format!("the stock peer {}", peer.name));
        }
        for (other, claim) in older.iter_mut().zip(peers) {
            let shared = link.peer.within(&other.peer);
            if !shared.is_empty() {
                let won = shared.within(&peers[index].against(claim));
                let lost = shared.without(&won);
                other.peer = other.peer.without(&won);
                let tied = lost.without(&claim.against(&peers[index]));
                link.cede(&lost, &tied, &format!("the older link with {}, which has an equal claim", other.name));
            }
        }
    }

    for (link, enclaves) in links.iter_mut().zip(&enclaves) {
        let (others, ours) = (link.peer.within(enclaves), link.withheld.within(&own.all));
        if !others.is_empty() {
            link.warnings.push(format!(
                "it still carries {others}, for which another member now has a longer prefix. To leave that outside \
                 the link, run `ixward surelink up` again with `--release`"
            ));
        }
        if !ours.is_empty() {
            link.warnings.push(format!(
                "{ours} is withheld, but is authorised for us: this host drops all traffic from and to it, until you \
                 run `ixward surelink up` again with `--release`"
            ));
        }
    }
}

/// Other members' addresses inside the peer's, but for prefixes that the link names.
fn unasked_enclaves(link: &Link, peer: &Claim) -> Space {
    let enclaves = peer.enclaves();
    let named = link.spec.iter().flat_map(|spec| &spec.prefixes);
    enclaves.without(&Space::of(named.filter(|&prefix| Space::of([prefix]).without(&enclaves).is_empty())))
}

impl Link {
    /// `surprising` is the part that the member would not expect to go elsewhere.
    fn cede(&mut self, lost: &Space, surprising: &Space, taker: &str) {
        self.peer = self.peer.without(lost);
        if !surprising.is_empty() {
            self.warnings.push(format!("traffic for {surprising} goes to {taker}"));
        }
    }
}
