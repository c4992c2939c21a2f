//! Checking what a member sends. This needs no shared state, so each stream does it on its own core.

use bytes::{BufMut, Bytes};
use ixward_directory::{Directory, MAX_WIDTH, Position};
use ixward_mpc::Block;
use ixward_proto::routes::{
    self as wire, ExchangeRequest,
    announcement::{self, ClassicShare},
    exchange_request::Kind,
};
use ixward_vetting::RouteKind;
use sha2::{Digest, Sha256};

use super::Seat;
use crate::{
    PROTOCOL_VERSION,
    limits::{MAX_ANNOUNCED, MAX_INSTANCES, MAX_WITHDRAWN, WINDOW},
    prefix,
    seal::{self, Binding, Declaration, Handle, Salt},
    share::Share,
};

/// The positions by which an agent's directory may be ahead of the server's. A seed expands to the width that the
/// agent names, so without this a few bytes could claim a lot of memory.
const MAX_LEAD: u32 = 256;

/// A breach of the protocol. The server closes that member's stream and uses nothing from the message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum Violation {
    #[error("a stream starts with one Hello, and every message has a kind")]
    UnexpectedMessage,
    #[error("the agent speaks protocol version {0}, and this server speaks {PROTOCOL_VERSION}")]
    Version(u32),
    #[error("a port runs at most {MAX_INSTANCES} agents, numbered from 0, and this one calls itself {0}")]
    Instance(u32),
    #[error("an update may announce {MAX_ANNOUNCED} routes, and this one has {0}")]
    TooManyAnnounced(usize),
    #[error("withdrawals are up to {MAX_WITHDRAWN} salts of 16 bytes, and these take {0} bytes")]
    Withdrawals(usize),
    #[error("an export vector of {width} positions cannot come from directory version {version}")]
    Width { width: u32, version: u64 },
    #[error("a classic share cannot have {0} columns")]
    ClassicWidth(u32),
    #[error("the route for {0} is of the unknown kind {1}")]
    Kind(ipnet::IpNet, i32),
    #[error("an announcement has no valid prefix")]
    Prefix,
    #[error("the salt for {0} is not 16 bytes")]
    Salt(ipnet::IpNet),
    #[error("the sealed route for {0} has {1} bytes, which is not a size class")]
    SizeClass(ipnet::IpNet, usize),
    #[error("the share for {0} is neither a 16-byte seed nor the {1} bytes that its vector needs")]
    Share(ipnet::IpNet, usize),
    #[error("update {got} came where update {expected} was due")]
    Sequence { expected: u64, got: u64 },
    #[error("more than {WINDOW} updates were sent without an acknowledgement")]
    Window,
    #[error("sessions were begun faster than the servers can end them")]
    TooManySessions,
}

/// A route as a server holds it.
pub struct SharedRoute {
    /// What the announcer declared.
    pub declaration: Declaration,
    /// This server's share of the key and the export vector.
    pub share: Share,
    pub(super) handle: Handle,
    /// The binding and then the sealed route, as members get them.
    pub(super) envelope: Bytes,
    /// This server's share of the policy towards classic ASes, for gateways. It may be empty.
    pub(super) classic_share: Bytes,
}

impl SharedRoute {
    fn check(announcement: &wire::Announcement, announcer: Position, update: &wire::Update) -> Result<Self, Violation> {
        let &wire::Update { width, classic_width, .. } = update;
        let prefix = prefix::decode(&announcement.prefix).ok_or(Violation::Prefix)?;
        let salt = Salt(Block::try_from(&announcement.salt[..]).map_err(|_| Violation::Salt(prefix))?);
        let sealed = &announcement.sealed[..];
        if !seal::is_size_class(sealed.len()) {
            return Err(Violation::SizeClass(prefix, sealed.len()));
        }
        let share = match &announcement.share {
            Some(announcement::Share::Seed(seed)) => seed.as_array().map(|seed| Share::from_seed(seed, width)),
            Some(announcement::Share::Explicit(bytes)) => Share::from_bytes(bytes, width),
            None => None,
        };
        let share = share.ok_or(Violation::Share(prefix, Share::size(width)))?;
        let classic_share = match &announcement.classic_share {
            _ if classic_width == 0 => Some(Box::default()),
            Some(ClassicShare::ClassicSeed(seed)) => {
                seed.as_array().map(|seed| Share::from_seed(seed, classic_width).into_bytes())
            }
            Some(ClassicShare::ClassicExplicit(bytes)) => {
                Share::from_bytes(bytes, classic_width).map(Share::into_bytes)
            }
            None => None,
        };
        let classic_share = classic_share.ok_or(Violation::Share(prefix, Share::size(classic_width)))?.into();
        let &wire::Announcement { origin_asn, kind, relayed_asn, .. } = announcement;
        let kind = RouteKind::try_from(kind).map_err(|_| Violation::Kind(prefix, kind))?;
        let declaration = Declaration { announcer, prefix, origin_asn, kind, relayed_asn };
        let mut envelope = Vec::with_capacity(size_of::<Binding>() + sealed.len());
        envelope.put_slice(&declaration.bind(&salt, sealed));
        envelope.put_slice(sealed);
        Ok(Self { declaration, share, handle: salt.handle(announcer), envelope: envelope.into(), classic_share })
    }

    /// What it adds to the largest dispatch, which is a gateway's.
    pub(super) fn batch_bytes(&self) -> usize {
        self.envelope.len() + self.classic_share.len()
    }

    /// The ciphertext.
    pub fn sealed(&self) -> &[u8] {
        &self.envelope[size_of::<Binding>()..]
    }
}

/// An update that has passed its checks.
pub struct Update {
    pub(super) sequence: u64,
    pub(super) withdrawn: Vec<Handle>,
    pub(super) superseded: Vec<Handle>,
    pub(super) announced: Vec<SharedRoute>,
    /// What the two servers compare before either uses the update.
    pub(super) summary: wire::Received,
}

impl Update {
    /// How many bytes it adds to what every member is sent.
    pub fn batch_bytes(&self) -> usize {
        self.summary.batch_bytes as usize
    }

    fn check(update: &wire::Update, member: Position, directory: &Directory) -> Result<Self, Violation> {
        let &wire::Update { sequence, directory_version: version, width, classic_width, end_of_routes, .. } = update;
        if update.announced.len() > MAX_ANNOUNCED {
            return Err(Violation::TooManyAnnounced(update.announced.len()));
        }
        // Positions are only ever added, so a vector from an older or newer directory lines up with this one.
        let widths = (width.cmp(&directory.width()), version.cmp(&directory.version()));
        if width > directory.width() + MAX_LEAD || (widths.0.is_ne() && widths.0 != widths.1) {
            return Err(Violation::Width { width, version });
        }
        if classic_width > MAX_WIDTH + 1 {
            return Err(Violation::ClassicWidth(classic_width));
        }
        let (withdrawn, superseded) = (handles(&update.withdrawn, member)?, handles(&update.superseded, member)?);
        let announced = update.announced.iter().map(|announcement| SharedRoute::check(announcement, member, update));
        let announced = announced.collect::<Result<Vec<_>, _>>()?;

        let mut digest = Sha256::new();
        let counts = [announced.len() as u64, withdrawn.len() as u64];
        for number in
            [sequence, version, width.into(), classic_width.into(), end_of_routes.into()].iter().chain(&counts)
        {
            digest.update(number.to_be_bytes());
        }
        announced.iter().for_each(|route| digest.update(&route.envelope[..size_of::<Binding>()]));
        digest.update(&update.withdrawn);
        digest.update(&update.superseded);
        let route_bytes: usize = announced.iter().map(SharedRoute::batch_bytes).sum();
        let summary = wire::Received {
            digest: Bytes::copy_from_slice(&digest.finalize()),
            routes: announced.len() as u32,
            batch_bytes: (route_bytes + update.withdrawn.len() + update.superseded.len()) as u32,
            end_of_routes,
            verdicts: Vec::new(),
        };
        Ok(Self { sequence, withdrawn, superseded, announced, summary })
    }
}

fn handles(salts: &[u8], member: Position) -> Result<Vec<Handle>, Violation> {
    match salts.as_chunks() {
        (salts, []) if salts.len() <= MAX_WITHDRAWN => {
            Ok(salts.iter().map(|salt| Salt(*salt).handle(member)).collect())
        }
        _ => Err(Violation::Withdrawals(salts.len())),
    }
}

/// A member's message that has passed its checks.
pub enum Request {
    /// Starts a session.
    Begin(wire::Begin),
    /// Changes routes in a session.
    Update(Update),
    /// Withdraws routes outside one.
    Retraction(Vec<Handle>),
    /// Ends the stream of an agent that will be back.
    Leave,
}

impl Request {
    /// Checks the first message of a stream, and gives the seat that it asks for.
    pub fn check_hello(request: &ExchangeRequest, member: Position) -> Result<Seat, Violation> {
        match request.kind {
            Some(Kind::Hello(hello)) if hello.protocol_version == PROTOCOL_VERSION => {
                Seat::all_of(member).nth(hello.instance as usize).ok_or(Violation::Instance(hello.instance))
            }
            Some(Kind::Hello(hello)) => Err(Violation::Version(hello.protocol_version)),
            _ => Err(Violation::UnexpectedMessage),
        }
    }

    /// Checks any later message from the member that the stream's TLS client proved to be.
    pub fn check(request: ExchangeRequest, member: Position, directory: &Directory) -> Result<Self, Violation> {
        match request.kind {
            Some(Kind::Begin(begin)) => Ok(Self::Begin(begin)),
            Some(Kind::Update(update)) => Update::check(&update, member, directory).map(Self::Update),
            Some(Kind::Retraction(retraction)) => handles(&retraction.salts, member).map(Self::Retraction),
            Some(Kind::Leave(_)) => Ok(Self::Leave),
            Some(Kind::Hello(_)) | None => Err(Violation::UnexpectedMessage),
        }
    }
}
