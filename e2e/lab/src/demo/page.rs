//! The demo's layout, for a terminal of 100 columns.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use console::{Alignment, measure_text_width, pad_str, style};
use ixward_directory::Side;
use ixward_lab::Servers;

pub const WIDTH: usize = 98;

/// Indents each line. A closed output is no reason to stop checking.
pub fn say(text: impl Display) {
    for line in text.to_string().split('\n') {
        let _ = writeln!(io::stdout(), "{}", format!("  {line}").trim_end());
    }
}

pub fn title(subject: &str) {
    say(format!("\n{}  {subject}\n", style("ixward").bold().cyan()));
}

pub fn heading(text: &str) {
    let rule = "─".repeat(WIDTH.saturating_sub(text.len() + 3));
    say(format!("\n{} {}\n", style(text).bold(), style(rule).dim()));
}

/// States something that the demo has just checked.
pub fn checked(text: impl Display) {
    say(format!("{} {text}", style("✓").green().bold()));
}

pub fn warn(text: impl Display) {
    say(format!("{} {text}", style("!").yellow().bold()));
}

/// Prints a table. A heading starts with `<`, `^` or `>` for its column's alignment.
pub fn table(headings: &[impl AsRef<str>], rows: &[Vec<String>]) {
    let columns: Vec<_> = headings.iter().map(|heading| heading.as_ref().split_at(1)).collect();
    let headings: Vec<_> = columns.iter().map(|(_, text)| style(text).dim().to_string()).collect();
    let lines = || [&headings].into_iter().chain(rows);
    for line in lines() {
        let cells = line.iter().zip(&columns).enumerate().map(|(column, (cell, (mark, _)))| {
            let width = lines().map(|line| measure_text_width(&line[column])).max().unwrap_or(0);
            let alignment = match *mark {
                ">" => Alignment::Right,
                "^" => Alignment::Center,
                _ => Alignment::Left,
            };
            pad_str(cell, width, alignment, None)
        });
        say(cells.collect::<Vec<_>>().join("  "));
    }
    say("");
}

/// Lists commands for a lab that is left running: those for its servers, and then `others`.
pub fn invite(servers: &Servers, folder: &Path, others: Vec<(&str, Vec<String>)>) {
    heading("Explore");
    say(format!(
        "The lab keeps running until Ctrl-C. In another terminal, in this folder:\n\n  LAB={}",
        folder.display()
    ));
    let views = Side::BOTH.map(|side| {
        let socket = servers.server_socket(side).display().to_string();
        format!("bin/ixward server routes --socket {}", socket.replace(&folder.display().to_string(), "$LAB"))
    });
    for (purpose, commands) in [("What each server knows", views.into())].into_iter().chain(others) {
        say(format!("\n  {}\n  {}", style(format!("# {purpose}")).dim(), commands.join("\n  ")));
    }
    say("");
}

/// Groups thousands.
pub fn number(value: impl Display) -> String {
    let mut text = value.to_string();
    for position in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(position, ',');
    }
    text
}
