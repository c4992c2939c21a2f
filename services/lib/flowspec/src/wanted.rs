//! What becomes of a flow.

use ipnet::IpNet;
use ixward_rules::Rule;

use crate::Rate;

/// A flow that the filter can carry out exactly.
#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    /// The flow's conditions, as text. No two flows of a set share it.
    pub name: String,
    /// The destination of every rule.
    pub destination: IpNet,
    /// One or more, to be kept adjacent. Under a limit they pass, until a [`Limiter`](crate::Limiter) says otherwise.
    pub rules: Vec<Rule>,
    /// What all the rules together may pass.
    pub limit: Option<Rate>,
}

/// A flow that is not carried out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Refused {
    /// The flow's conditions, as text.
    pub name: String,
    /// Why not.
    pub reason: String,
}
