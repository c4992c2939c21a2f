//! Whole epochs in one process, on the real circuit, and the closed loop in clear.

mod agents;
mod answers;
mod closed_loop;
mod load;
mod pace;
mod transcript;
mod world;

use std::cmp::Reverse;

use ixward_directory::Position;

use crate::{ballot::Ranking, load::Class};

/// SELECT-BEST in clear, among the ports that export to the member.
fn reference(ranking: &Ranking, exporters: impl Iterator<Item = Position>, classes: &[Class]) -> Option<Position> {
    exporters.min_by_key(|&port| {
        (Reverse(ranking.tied.contains(&port)), classes[port as usize], Reverse(port == ranking.current), port)
    })
}
