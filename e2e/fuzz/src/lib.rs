//! A fuzz target for each parser that ixward has of its own. See README.md.

mod gcm;
mod input;
mod samples;
mod targets;
#[cfg(test)]
mod tests;

pub use targets::TARGETS;

/// A parser, with what must hold for every input.
pub struct Target {
    /// As `run` takes it.
    pub name: &'static str,
    /// Panics if a property fails. It says whether the input was accepted, which shows a seed that has gone stale.
    pub check: fn(&[u8]) -> bool,
    /// Valid inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}
