//! The state machine of one connection, from OpenSent onwards (RFC 4271 8).

mod ended;
mod frame;
mod offer;
mod open;
mod terms;

use std::time::{Duration, Instant};

use bgpkit_parser::bgp::messages::parse_bgp_route_refresh_message;
use bgpkit_parser::models::{BgpError, BgpMessageType as Type, BgpNotificationMessage};
use bytes::{Buf, Bytes, BytesMut};
use ended::SEND_HOLD_TIMER_EXPIRED;
pub use ended::{Cease, Ended};
pub use terms::{Negotiated, PeerRestart, Restart, Role, Settings};

use crate::attributes::raw::NON_TRANSITIVE;
use crate::attributes::rules::MP_UNREACH;
use crate::message::{self, HEADER_SIZE};
use crate::{Family, FlowChange, Update};

/// How long a peer has for its OPEN (RFC 4271 8.2.2) and, if there is no hold time, for its first KEEPALIVE.
const OPENING_TIME: Duration = Duration::from_secs(240);
/// The send hold time is this or twice the hold time, whichever is longer (RFC 9687).
const LEAST_SEND_HOLD_TIME: Duration = Duration::from_secs(480);

/// What the peer did.
#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    /// It sent an acceptable OPEN. Settle any collision, then call [`Session::confirm`] or [`Session::cease`].
    Opened(Negotiated),
    /// It accepted ours.
    Established(Negotiated),
    /// It sent an UPDATE.
    Update {
        /// What that means.
        update: Update,
        /// The message itself, to be logged with any fault (RFC 7606 6).
        message: Bytes,
    },
    /// It asked for a family's routes again.
    Refresh(Family),
}

enum State {
    OpenSent,
    OpenConfirm(Negotiated),
    Established(Negotiated),
    Closed,
}

/// A BGP session on one connection.
///
/// Give it what arrives, write out its [`output`](Self::output), and call [`tick`](Self::tick) by its
/// [`deadline`](Self::deadline). Once it has ended, write out what remains and close the connection.
pub struct Session {
    settings: Settings,
    state: State,
    output: BytesMut,
    last_heard: Instant,
    /// When output was last written, or began to wait.
    last_progress: Instant,
}

impl Session {
    /// A session on a new connection, with its OPEN in the output.
    pub fn new(settings: Settings, now: Instant) -> Self {
        let mut output = BytesMut::new();
        message::write(Type::OPEN, &[&settings.open()], &mut output);
        Self { settings, state: State::OpenSent, output, last_heard: now, last_progress: now }
    }

    /// Takes messages from the front of `input`, until one is an event or no whole one is left.
    pub fn receive(&mut self, input: &mut BytesMut, now: Instant) -> Result<Option<Event>, Ended> {
        while !matches!(self.state, State::Closed) {
            let Some((kind, message)) = frame::take(input).map_err(|ended| self.end(ended))? else { break };
            self.last_heard = now;
            if let Some(event) = self.handle(kind, message).map_err(|ended| self.end(ended))? {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    fn handle(&mut self, kind: Type, message: Bytes) -> Result<Option<Event>, Ended> {
        let mut body = message.slice(HEADER_SIZE..);
        match (&mut self.state, kind) {
            (_, Type::NOTIFICATION) => {
                let error = BgpError::new(body.get_u8(), body.get_u8());
                Err(Ended { notification: BgpNotificationMessage { error, data: body.into() }, cause: None })
            }
            (State::OpenSent, Type::OPEN) => {
                let negotiated = self.settings.negotiate(body)?;
                self.state = State::OpenConfirm(negotiated);
                Ok(Some(Event::Opened(negotiated)))
            }
            (&mut State::OpenConfirm(negotiated), Type::KEEPALIVE) => {
                self.state = State::Established(negotiated);
                // We have no flows, and a restarting peer may wait for End-of-RIB in every family (RFC 4724 4.1).
                for family in negotiated.outbound.flowspec.iter() {
                    let head = [0, 0, 0, 6, NON_TRANSITIVE, MP_UNREACH, 3];
                    message::write(Type::UPDATE, &[&head, &family.flowspec_codes()], &mut self.output);
                }
                Ok(Some(Event::Established(negotiated)))
            }
            (State::Established(_), Type::KEEPALIVE) => Ok(None),
            (State::Established(negotiated), Type::UPDATE) => {
                let update = Update::decode(&body, negotiated.inbound);
                let update = update.map_err(|reset| Ended::unreadable_update(reset, &message))?;
                for (family, change) in &update.flows {
                    if matches!(change, FlowChange::Disabled(_)) {
                        negotiated.inbound.flowspec = negotiated.inbound.flowspec.without((*family).into());
                    }
                }
                Ok(Some(Event::Update { update, message }))
            }
            // A request for another family (RFC 2918 4) or of another subtype (RFC 7313 5) is ignored.
            (State::Established(negotiated), Type::ROUTE_REFRESH) => {
                let request = parse_bgp_route_refresh_message(&mut body).ok().filter(|request| request.subtype == 0);
                let family = request.and_then(|request| Family::from_codes(request.afi, request.safi));
                Ok(family.filter(|&family| negotiated.outbound.families.contains(family)).map(Event::Refresh))
            }
            (state, _) => {
                let (subcode, name) = match state {
                    State::OpenSent => (1, "OpenSent"),
                    State::OpenConfirm(_) => (2, "OpenConfirm"),
                    State::Established(_) | State::Closed => (3, "Established"),
                };
                let cause = format!("the peer sent {kind:?} in the state {name}");
                Err(Ended::new(BgpError::FiniteStateMachineError(subcode.into()), &[kind as u8], cause)) // RFC 6608
            }
        }
    }

    /// Accepts the peer's OPEN.
    pub fn confirm(&mut self, now: Instant) {
        self.keep_alive(now);
    }

    /// Adds whole messages to the output.
    pub fn send(&mut self, messages: BytesMut, now: Instant) {
        if self.output.is_empty() && !messages.is_empty() {
            self.last_progress = now;
        }
        self.output.unsplit(messages);
    }

    /// Ends the session for a reason of our own.
    pub fn cease(&mut self, reason: Cease) -> Ended {
        self.end(reason.into())
    }

    /// The bytes that wait to be written.
    pub fn output(&self) -> &[u8] {
        &self.output
    }

    /// Records that the first `count` bytes of the output were written.
    pub fn wrote(&mut self, count: usize, now: Instant) {
        self.output.advance(count);
        self.last_progress = now;
    }

    /// When a timer next runs out.
    pub fn deadline(&self) -> Option<Instant> {
        self.hold_deadline().into_iter().chain(self.send_deadline()).min()
    }

    /// Acts on the timers that have run out.
    pub fn tick(&mut self, now: Instant) -> Result<(), Ended> {
        if self.hold_deadline().is_some_and(|deadline| deadline <= now) {
            let cause = format!("the peer has been silent for {} s", (now - self.last_heard).as_secs());
            return Err(self.end(Ended::new(BgpError::HoldTimerExpired(0), &[], cause)));
        }
        if self.send_deadline().is_some_and(|deadline| deadline <= now) {
            if !self.output.is_empty() {
                let cause = format!("the peer has read nothing for {} s", (now - self.last_progress).as_secs());
                return Err(self.end(Ended::new(BgpError::new(SEND_HOLD_TIMER_EXPIRED, 0), &[], cause)));
            }
            self.keep_alive(now);
        }
        Ok(())
    }

    fn hold_time(&self) -> Option<Duration> {
        let (State::OpenConfirm(negotiated) | State::Established(negotiated)) = &self.state else { return None };
        Some(negotiated.hold_time).filter(|time| !time.is_zero())
    }

    fn hold_deadline(&self) -> Option<Instant> {
        let is_opening = matches!(self.state, State::OpenSent | State::OpenConfirm(_));
        Some(self.last_heard + self.hold_time().or(is_opening.then_some(OPENING_TIME))?)
    }

    /// The keepalive timer while there is no output, and the send hold timer while there is some.
    fn send_deadline(&self) -> Option<Instant> {
        let hold_time = self.hold_time()?;
        let wait = if self.output.is_empty() { hold_time / 3 } else { LEAST_SEND_HOLD_TIME.max(2 * hold_time) };
        Some(self.last_progress + wait)
    }

    fn keep_alive(&mut self, now: Instant) {
        let mut keepalive = BytesMut::new();
        message::write(Type::KEEPALIVE, &[], &mut keepalive);
        self.send(keepalive, now);
    }

    fn end(&mut self, ended: Ended) -> Ended {
        let was_open = !matches!(std::mem::replace(&mut self.state, State::Closed), State::Closed);
        if was_open && ended.cause.is_some() {
            message::write(Type::NOTIFICATION, &[&ended.notification.encode()], &mut self.output);
        }
        ended
    }
}
