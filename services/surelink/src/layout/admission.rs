//! Whether a link that the member asks for makes sense.

use anyhow::{Result, ensure};
use ixward_directory::Asn;

use super::claim::Claim;
use super::prefixes::narrowed;
use super::{Space, Standing, ports};
use crate::limits::MAX_LINKS;
use crate::spec::Spec;
use crate::store::{Stored, StoredLink};

/// The stored links, with this one added or replaced. With `release` it forgets what it protected before.
pub fn admit(stored: &Stored, spec: Spec, release: bool, Standing { directory, own }: Standing) -> Result<Stored> {
    let mut stored = stored.clone();
    let index = stored.links.iter().position(|link| link.spec.peer.asn == spec.peer.asn);
    ensure!(index.is_some() || stored.links.len() < MAX_LINKS, "there are {MAX_LINKS} links, which is the limit");
    let StoredLink { protected, ports, .. } = index.map(|index| stored.links[index].clone()).unwrap_or_default();

    for &party in [&spec.peer].into_iter().chain(&spec.via) {
        ensure!(party.asn != own.asn, "{party} is our own AS");
        ports::find(directory, party, &ports)?;
    }
    let claims = [(spec.peer.asn, &spec.prefixes), (own.asn, &spec.own_prefixes)]
        .map(|(asn, named)| (Asn(asn), Claim::new(directory, asn), Space::of(named)));
    for ((asn, claim, named), (other, rival, _)) in claims.iter().zip(claims.iter().rev()) {
        let foreign = named.without(&claim.all);
        ensure!(foreign.is_empty(), "the directory does not authorise {asn} for {foreign}");
        // A covering prefix may have holes that are the other's, but must not be all holes.
        let won = claim.against(rival);
        for prefix in named.prefixes() {
            let is_lost = Space::of([&prefix]).within(&won).is_empty();
            ensure!(!is_lost, "{prefix} cannot be {asn}'s side of the link: {other}'s claim to it is at least as good");
        }
    }

    let protected = if release { Space::default() } else { narrowed(protected, &spec.prefixes) };
    let link = StoredLink { spec, protected, ports };
    match index {
        Some(index) => stored.links[index] = link,
        None => stored.links.push(link),
    }
    Ok(stored)
}
