//! Turning queued routes into one update for each server.

use bytes::Bytes;
use ixward_bgp::{Attributes, Nlri};
use ixward_directory::{Directory, Position};
use ixward_mpc::Block;
use ixward_proto::routes::{
    Announcement, Update,
    announcement::{self, ClassicShare},
};
use rand::CryptoRng;

use super::{
    exports::{Exports, MAX_VERSIONS},
    steer::OwnRosters,
};
use crate::{
    classic::Columns,
    limits::{MAX_ANNOUNCED, MAX_REQUEST_BYTES, MAX_WITHDRAWN},
    policy::{Audience, without_control_communities},
    prefix,
    seal::{PlainRoute, RouteKey, Salt},
    share::{ExportVector, Share},
};

/// The newest outdated version of each route that an update withdraws, to be forgotten once it is acknowledged.
pub(super) type Withdrawn = Vec<(Nlri, Salt)>;

/// The member that makes an update.
pub(super) struct Sender<'a> {
    pub position: Position,
    pub directory: &'a Directory,
    /// Whether it is a gateway.
    pub relays: bool,
    /// If there are any, every route has a classic share, so that having one says nothing.
    pub columns: Option<&'a Columns>,
    pub rosters: &'a OwnRosters,
}

/// What follows from a route's attributes. Neighbouring prefixes often have the same ones.
struct Prepared {
    announced: Attributes,
    stripped: Attributes,
    vector: ExportVector,
    classic: Option<(Block, ExportVector)>,
}

impl Prepared {
    fn new(attributes: &Attributes, &Sender { position, directory, columns, .. }: &Sender) -> Self {
        let Audience { policy, members, classic } = Audience::of(attributes, directory, position);
        Self {
            announced: attributes.clone(),
            stripped: without_control_communities(attributes, directory.route_server_asn()),
            vector: ExportVector::new(directory.width(), members),
            classic: columns.map(|columns| (columns.digest, columns.vector(&policy, &classic))),
        }
    }

    fn seal(&self, nlri: Nlri, sender: &Sender, rng: &mut impl CryptoRng) -> (Salt, [Announcement; 2]) {
        let attributes = self.stripped.clone();
        let roster = sender.rosters.for_route(nlri.prefix, &attributes).cloned().unwrap_or_default();
        let route = PlainRoute { announcer: sender.position, nlri, attributes, relayed: sender.relays, roster };
        let (salt, [mut for_a, mut for_b]) = announcements(&route, &self.vector, rng);
        if let Some((digest, vector)) = &self.classic {
            let (seed, share) = vector.split(digest, rng);
            for_a.classic_share = Some(ClassicShare::ClassicSeed(Bytes::copy_from_slice(&seed)));
            for_b.classic_share = Some(ClassicShare::ClassicExplicit(share.into_bytes().into()));
        }
        (salt, [for_a, for_b])
    }
}

/// Seals a route under a fresh key, and gives the announcements for server A and server B.
pub fn announcements(route: &PlainRoute, vector: &ExportVector, rng: &mut impl CryptoRng) -> (Salt, [Announcement; 2]) {
    let (key, sealed) = RouteKey::seal(route, rng);
    let (seed, share) = vector.split(key.expose(), rng);
    let salt = key.salt();
    let declaration = route.declaration();
    let for_a = Announcement {
        prefix: Bytes::copy_from_slice(&prefix::encode(&route.nlri.prefix)),
        origin_asn: declaration.origin_asn,
        kind: declaration.kind.into(),
        relayed_asn: declaration.relayed_asn,
        salt: Bytes::copy_from_slice(&salt.0),
        sealed,
        share: Some(announcement::Share::Seed(Bytes::copy_from_slice(&seed))),
        classic_share: None,
    };
    let for_b = Announcement { share: Some(announcement::Share::Explicit(share.into_bytes().into())), ..for_a.clone() };
    (salt, [for_a, for_b])
}

/// Takes as many queued routes as one update holds. Where it is cut depends only on what the servers see anyway.
pub(super) fn build(exports: &mut Exports, sender: &Sender, rng: &mut impl CryptoRng) -> ([Update; 2], Withdrawn) {
    let (directory, classic_width) = (sender.directory, sender.columns.map_or(0, Columns::width));
    let mut announced = [Vec::new(), Vec::new()];
    let (mut outdated, mut superseded, mut withdrawn) = (Vec::new(), Vec::new(), Withdrawn::new());
    let mut prepared: Option<Prepared> = None;
    let mut size = 0;
    while announced[0].len() < MAX_ANNOUNCED
        && outdated.len() + superseded.len() + MAX_VERSIONS <= MAX_WITHDRAWN
        && size < MAX_REQUEST_BYTES / 2
        && exports.send_next(|nlri, attributes, [old, current]| {
            outdated.extend(old.iter().map(|salt| salt.0));
            superseded.extend(current.iter().map(|salt| salt.0));
            withdrawn.extend(old.last().map(|newest| (nlri, *newest)));
            let attributes = attributes?;
            prepared.take_if(|prepared| prepared.announced != *attributes);
            let prepared = prepared.get_or_insert_with(|| Prepared::new(attributes, sender));
            let (salt, [for_a, for_b]) = prepared.seal(nlri, sender, rng);
            size += for_b.sealed.len() + Share::size(directory.width()) + Share::size(classic_width);
            announced[0].push(for_a);
            announced[1].push(for_b);
            Some(salt)
        })
    {}
    let common = Update {
        directory_version: directory.version(),
        width: directory.width(),
        classic_width,
        withdrawn: outdated.into_flattened().into(),
        superseded: superseded.into_flattened().into(),
        ..Update::default()
    };
    (announced.map(|announced| Update { announced, ..common.clone() }), withdrawn)
}

/// The salts for one retraction, or `None` when nothing is outdated.
pub(super) fn retraction(exports: &mut Exports) -> Option<Bytes> {
    let mut salts = Vec::new();
    while salts.len() + MAX_VERSIONS <= MAX_WITHDRAWN
        && let Some(outdated) = exports.retract_next()
    {
        salts.extend(outdated.iter().map(|salt| salt.0));
    }
    (!salts.is_empty()).then(|| salts.into_flattened().into())
}
