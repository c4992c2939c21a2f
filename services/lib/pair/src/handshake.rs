//! The steps from two hellos to extendable base OTs, which are the same for both servers.

use ixward_directory::Side;
use ixward_mpc::{
    base_ot::{Answered, Offered},
    extension::Extender,
};
use ixward_proto::mpc::{Answer, Hello, frame::Kind};
use sha2::{Digest, Sha256};

use crate::{PairError, work::offload};

/// Raised by any change to the frames, the derivation of keys, or the size of a chunk or a slice.
pub(crate) const VERSION: u32 = 2;

/// Awaits the other server's hello.
pub(crate) struct Greeting {
    side: Side,
    hello: Hello,
    base: Offered,
}

/// Awaits the other server's answer.
pub(crate) struct Answering {
    pub(crate) epoch: [u8; 16],
    base: Answered,
}

impl Greeting {
    /// Also gives the first frame of the `Link` call.
    pub(crate) fn new(side: Side) -> (Self, Kind) {
        let (base, offer) = Offered::new(&mut rand::rng());
        let hello = Hello { version: VERSION, offer: offer.into() };
        (Self { side, hello: hello.clone(), base }, Kind::Hello(hello))
    }

    /// Also gives the first frame of the `Extend` call.
    pub(crate) async fn answer(self, frame: Kind) -> Result<(Answering, Kind), PairError> {
        let Kind::Hello(peer) = frame else { return Err(PairError::Protocol("something other than a hello")) };
        let (a, b) = if self.side == Side::A { (&self.hello, &peer) } else { (&peer, &self.hello) };
        if a.version != b.version {
            return Err(PairError::Version { a: a.version, b: b.version });
        }
        let digest = Sha256::new_with_prefix("ixward epoch").chain_update(&a.offer).chain_update(&b.offer).finalize();
        let epoch = std::array::from_fn(|i| digest[i]);
        let (base, points) = offload(move || Ok(self.base.answer(&peer.offer, &mut rand::rng())?)).await?;
        Ok((Answering { epoch, base }, Kind::Answer(Answer { epoch: epoch.to_vec().into(), points: points.into() })))
    }
}

impl Answering {
    pub(crate) fn is_answered_by(&self, frame: &Kind) -> bool {
        matches!(frame, Kind::Answer(answer) if answer.epoch == self.epoch.as_slice())
    }

    pub(crate) async fn finish(self, frame: Kind) -> Result<Extender, PairError> {
        match (self.is_answered_by(&frame), frame) {
            (true, Kind::Answer(answer)) => offload(move || Ok(self.base.finish(&answer.points)?)).await,
            _ => Err(PairError::Protocol("something other than the answer for this link")),
        }
    }
}
