//! What can be wrong with an UPDATE, and what follows from it (RFC 7606 section 2).

use std::fmt;

use bgpkit_parser::models::UpdateError;

use crate::attributes::rules;

/// A part of an UPDATE, and what is wrong with it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{part}: {cause}")]
pub struct Defect {
    part: String,
    cause: String,
}

impl Defect {
    pub(crate) fn new(part: &str, cause: impl Into<String>) -> Self {
        Self { part: part.into(), cause: cause.into() }
    }

    pub(crate) fn in_attribute(code: u8, cause: impl Into<String>) -> Self {
        match rules::known(code) {
            Some(rule) => Self::new(rule.name, cause),
            None => Self::new(&format!("attribute {code}"), cause),
        }
    }

    pub(crate) fn causing(self, consequence: Consequence) -> Fault {
        Fault { defect: self, consequence }
    }

    pub(crate) fn resetting(self, error: UpdateError, data: &[u8]) -> Reset {
        Reset { defect: self, error, data: data.to_vec() }
    }
}

/// What is done about a defect that the session survives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Consequence {
    /// The attribute is left out, and the routes stand.
    Discard,
    /// Routes of a family that the session does not carry are passed over.
    Ignore,
    /// Every route that the UPDATE announces is withdrawn instead.
    Withdraw,
    /// The session carries no more flows of that family, and its other routes stand.
    Disable,
}

impl fmt::Display for Consequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Discard => "the attribute is discarded",
            Self::Ignore => "its routes are ignored",
            Self::Withdraw => "the routes are treated as withdrawn",
            Self::Disable => "that family's FlowSpec is off until the session is reset",
        })
    }
}

/// A defect that the session survives.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{defect}; {consequence}")]
pub struct Fault {
    /// What is wrong.
    pub defect: Defect,
    /// What was done about it.
    pub consequence: Consequence,
}

/// A defect that hides which routes an UPDATE is about, so that its session has to be reset.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{defect}; the UPDATE cannot be read")]
pub struct Reset {
    pub(crate) defect: Defect,
    pub(crate) error: UpdateError,
    pub(crate) data: Vec<u8>,
}
