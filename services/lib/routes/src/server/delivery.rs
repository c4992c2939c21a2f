//! Getting a batch's output to the members.

use bytes::Bytes;
use ixward_proto::routes::{Dispatch, Halves, exchange_response::Kind};

use super::{Desync, RouteServer};

impl RouteServer {
    /// Takes this server's output of EXPORT-ALL. That finishes the plan, unless it gives halves for the other server.
    #[must_use]
    pub fn deliver(&mut self, output: &Bytes) -> Option<Halves> {
        let pairing = self.pairing.as_mut()?;
        let mut pending = pairing.pending.take()?;
        pairing.last_outdated = std::mem::take(&mut pending.outdated);
        if !pending.is_carried {
            pending.finish(output).for_each(|(to, half)| self.mail.send(to.member, Kind::Dispatch(half)));
            self.flush_withdrawals();
            return None;
        }
        let mut sealed = Vec::new();
        for (to, half) in pending.finish(output) {
            if to.member.carrier() == self.side {
                pairing.to_carry.push((to.member, half));
            } else {
                sealed.push(self.mail.hand_over(to.member, to.half_key, half));
            }
        }
        Some(Halves { sealed })
    }

    /// Finishes the plan with the halves that the other server's [`Self::deliver`] gave.
    pub fn carry(&mut self, Halves { sealed }: Halves) -> Result<(), Desync> {
        let own = self.pairing.as_mut().map(|pairing| std::mem::take(&mut pairing.to_carry)).unwrap_or_default();
        if own.len() != sealed.len() {
            return Err(Desync("halves for other members than the batch has"));
        }
        for ((member, half), sealed_half) in own.into_iter().zip(sealed) {
            self.mail.send(member, Kind::Dispatch(Dispatch { sealed_half, ..half }));
        }
        self.flush_withdrawals();
        Ok(())
    }
}
