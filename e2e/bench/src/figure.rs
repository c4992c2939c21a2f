//! A result, in the form that outside scripts read.

use serde::Serialize;

/// One measured figure beside its baseline.
#[derive(Serialize)]
pub struct Figure {
    name: String,
    ours: f64,
    baseline: f64,
    unit: &'static str,
    /// Above 1 where ours is better.
    advantage: f64,
    baseline_source: String,
}

impl Figure {
    /// A figure of which less is better.
    pub fn cost(
        name: impl Into<String>,
        ours: f64,
        baseline: f64,
        unit: &'static str,
        baseline_source: impl Into<String>,
    ) -> Self {
        let round = |value: f64, scale: f64| (value * scale).round() / scale;
        Self {
            name: name.into(),
            ours: round(ours, 1e5),
            baseline: round(baseline, 1e5),
            unit,
            advantage: round(baseline / ours, 1e2),
            baseline_source: baseline_source.into(),
        }
    }
}
