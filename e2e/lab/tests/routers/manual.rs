//! The examples in docs/coexistence.md, which the tests run as they stand.

use anyhow::{Context, Result};

const MANUAL: &str = include_str!("../../../../docs/coexistence.md");

/// The example that starts with this comment.
pub fn example(title: &str) -> Result<&'static str> {
    let (_, rest) = MANUAL.split_once(&format!("\n# {title}\n")).with_context(|| format!("no example {title}"))?;
    Ok(rest.split_once("```").context("the example has no end")?.0)
}
