//! FlowSpec routes as filter rules.
