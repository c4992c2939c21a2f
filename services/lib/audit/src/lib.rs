//! Shows whether the packets that a filter counted are the packets that crossed a member's port.
//!
//! A verifier's [`Auditor`] makes a [`Request`] with secret keys. The enclave counts packets under them in a [`Tally`],
//! and answers with a signed [`Report`]. The verifier keeps the same tally from a tap, and brackets each report between
//! two [`Snapshot`]s of it. That [`Evidence`] yields a [`Verdict`]. `docs/audit.md` has the reasoning.

mod auditor;
mod compare;
mod encoding;
mod evidence;
mod excuses;
mod judge;
mod key;
mod prf;
mod report;
mod tally;
mod verdict;

pub use auditor::{Auditor, OpenRound};
pub use ed25519_dalek::SigningKey;
pub use encoding::{Format, Malformed};
pub use evidence::{Agreed, Evidence, Faults, InvalidTerms, Snapshot, Terms, Traffic};
pub use key::{AuditKey, KeyId};
pub use report::{Instance, Mac, Report, Request, Role, Scope, SignedReport, Totals, commitment};
pub use tally::{Counters, Tally};
pub use verdict::{Cause, Findings, Outcome, Verdict};
