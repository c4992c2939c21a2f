//! Shows whether the packets that a filter counted are the packets that crossed a member's port.
//!
//! A verifier sends a [`Request`] with its secret keys. The enclave counts packets under them in a [`Tally`], and
//! answers with a signed [`Report`]. The verifier keeps the same tally from a tap. `docs/audit.md` has the reasoning.

mod encoding;
mod key;
mod prf;
mod report;
mod tally;

pub use ed25519_dalek::SigningKey;
pub use encoding::Malformed;
pub use key::{AuditKey, KeyId};
pub use report::{Instance, Mac, Report, Request, Role, Scope, SignedReport, Totals};
pub use tally::{Counters, Tally};
