//! Audits of the filter, run by a member's agent.
