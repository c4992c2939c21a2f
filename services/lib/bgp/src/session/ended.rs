//! Why a session ends, as a NOTIFICATION and as text (RFC 4271 4.5).

use std::fmt;

use bgpkit_parser::models::{BgpError, BgpNotificationMessage, CeaseNotification};
use bytes::Bytes;

use crate::{Reset, message};

/// A reason of our own to end a session (RFC 4486).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cease {
    /// This speaker is stopping.
    Shutdown,
    /// Another connection to the same peer is kept instead (RFC 4271 6.8).
    Collision,
}

/// The end of a session, with the NOTIFICATION that was sent or received.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Ended {
    pub(super) notification: BgpNotificationMessage,
    /// Why we sent it, or nothing if the peer did.
    pub(super) cause: Option<String>,
}

impl Ended {
    pub(super) fn new(error: BgpError, data: &[u8], cause: impl Into<String>) -> Self {
        let data = data.iter().copied().take(message::MAX_SIZE - message::HEADER_SIZE - 2).collect();
        Self { notification: BgpNotificationMessage { error, data }, cause: Some(cause.into()) }
    }

    /// The text holds the whole message, so that the router's vendor can be shown it (RFC 7606 6).
    pub(super) fn unreadable_update(reset: Reset, message: &Bytes) -> Self {
        Self::new(BgpError::UpdateError(reset.error), &reset.data, format!("{reset} ({message:x})"))
    }

    /// The NOTIFICATION's error code and subcode.
    pub fn codes(&self) -> (u8, u8) {
        self.notification.error.get_codes()
    }

    /// Whether the peer's operator ended the session, and means it to stay down (RFC 4486 4).
    pub fn is_farewell(&self) -> bool {
        use CeaseNotification::{ADMINISTRATIVE_SHUTDOWN, PEER_DE_CONFIGURED};
        self.cause.is_none()
            && matches!(
                self.notification.error,
                BgpError::CeaseNotification(ADMINISTRATIVE_SHUTDOWN | PEER_DE_CONFIGURED)
            )
    }

    fn name(&self) -> String {
        let (kind, detail): (_, Option<&dyn fmt::Debug>) = match &self.notification.error {
            BgpError::MessageHeaderError(detail) => ("header error", Some(detail)),
            BgpError::OpenError(detail) => ("OPEN error", Some(detail)),
            BgpError::UpdateError(detail) => ("UPDATE error", Some(detail)),
            BgpError::HoldTimerExpired(_) => ("hold timer expired", None),
            BgpError::FiniteStateMachineError(_) => ("unexpected message", None),
            BgpError::CeaseNotification(detail) => ("cease", Some(detail)),
            BgpError::RouteFreshError(detail) => ("ROUTE-REFRESH error", Some(detail)),
            BgpError::Unknown(SEND_HOLD_TIMER_EXPIRED, _) => ("send hold timer expired", None),
            BgpError::Reserved(_) | BgpError::Unknown(..) => ("unknown error", None),
        };
        match detail {
            Some(detail) => format!("{kind}: {}", format!("{detail:?}").to_lowercase().replace('_', " ")),
            None => kind.into(),
        }
    }

    /// The operator's words, in a shutdown or a reset (RFC 9003).
    fn communication(&self) -> Option<&str> {
        use CeaseNotification::{ADMINISTRATIVE_RESET, ADMINISTRATIVE_SHUTDOWN};
        let BgpError::CeaseNotification(ADMINISTRATIVE_SHUTDOWN | ADMINISTRATIVE_RESET) = self.notification.error
        else {
            return None;
        };
        let (&length, text) = self.notification.data.split_first()?;
        str::from_utf8(text.get(..length.into())?).ok()
    }
}

/// The error code of RFC 9687.
pub(super) const SEND_HOLD_TIMER_EXPIRED: u8 = 8;

/// As much of a NOTIFICATION's data as is shown.
const SHOWN_BYTES: usize = 32;

impl fmt::Display for Ended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ((code, subcode), name) = (self.codes(), self.name());
        if let Some(cause) = &self.cause {
            return write!(f, "{cause}; sent NOTIFICATION {code}/{subcode} ({name})");
        }
        write!(f, "the peer sent NOTIFICATION {code}/{subcode} ({name})")?;
        match (self.communication(), &self.notification.data[..]) {
            (Some(""), _) | (None, []) => Ok(()),
            (Some(text), _) => write!(f, ", saying {text:?}"),
            (None, data) => write!(f, " with data {:02x?}", &data[..data.len().min(SHOWN_BYTES)]),
        }
    }
}

impl From<Cease> for Ended {
    fn from(cease: Cease) -> Self {
        let (subcode, cause) = match cease {
            Cease::Shutdown => (CeaseNotification::ADMINISTRATIVE_SHUTDOWN, "this speaker is stopping"),
            Cease::Collision => (CeaseNotification::CONNECTION_COLLISION_RESOLUTION, "another connection is kept"),
        };
        Self::new(BgpError::CeaseNotification(subcode), &[], cause)
    }
}
