//! Printing for people and for scripts.

use std::{
    borrow::Cow,
    io::{self, BufWriter, ErrorKind, Write},
};

use serde::Serialize;

/// How many rows a table looks at to choose its widths. Later rows are printed as they come.
const ROWS_MEASURED: usize = 1000;
/// A cell that is longer than this pushes its own row aside, and does not widen its column.
const WIDEST_COLUMN: usize = 48;

/// The `--output` option.
#[derive(Clone, Copy, clap::Args)]
pub struct Output {
    /// Print for people or for scripts
    #[arg(long = "output", global = true, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Standard output could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the output")]
pub struct Unwritable(#[from] io::Error);

impl Unwritable {
    pub fn is_closed_pipe(&self) -> bool {
        self.0.kind() == ErrorKind::BrokenPipe
    }
}

/// A command's whole result.
pub trait Report: Serialize {
    /// The text form.
    fn lines(&self) -> Vec<String>;
}

/// The result of a command that removes something.
#[derive(Serialize)]
pub struct Removed {
    removed: String,
}

impl Removed {
    pub fn new(what: impl ToString) -> Self {
        Self { removed: what.to_string() }
    }
}

impl Report for Removed {
    fn lines(&self) -> Vec<String> {
        vec![format!("Removed {}", self.removed)]
    }
}

/// One entry of a list.
pub trait Row: Serialize {
    const HEADINGS: &[&str];

    /// The text form, with a cell for each heading.
    fn cells(&self) -> Vec<String>;
}

impl Output {
    pub fn is_json(self) -> bool {
        self.format == Format::Json
    }

    /// Prints a report as lines of text, or as a JSON object.
    pub fn print(self, report: &impl Report) -> Result<(), Unwritable> {
        let mut out = BufWriter::new(io::stdout());
        match self.format {
            Format::Text => report.lines().iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?,
            Format::Json => {
                serde_json::to_writer_pretty(&mut out, report).map_err(io::Error::from)?;
                writeln!(out)?;
            }
        }
        Ok(out.flush()?)
    }

    /// Prints a report, and ends with its verdict. A reader such as `head` cannot turn a failure into success.
    pub fn conclude(self, report: &impl Report, verdict: anyhow::Result<()>) -> anyhow::Result<()> {
        let printed = self.print(report);
        verdict?;
        Ok(printed?)
    }

    /// Starts a list of any length: a table, or a JSON array with an entry on each line.
    pub fn list<R: Row>(self) -> List<R> {
        let out = BufWriter::with_capacity(64 << 10, io::stdout());
        List { format: self.format, out, columns: Columns::default(), waiting: Vec::new(), printed: 0 }
    }
}

/// A list that is being printed. It holds a bounded number of rows.
pub struct List<R> {
    format: Format,
    out: BufWriter<io::Stdout>,
    columns: Columns,
    waiting: Vec<R>,
    printed: usize,
}

impl<R: Row> List<R> {
    pub fn push(&mut self, row: R) -> Result<(), Unwritable> {
        self.waiting.push(row);
        if self.waiting.len() == ROWS_MEASURED {
            self.print_waiting()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(), Unwritable> {
        self.print_waiting()?;
        if self.format == Format::Json {
            self.out.write_all(if self.printed == 0 { b"[]\n" } else { b"\n]\n" })?;
        }
        Ok(self.out.flush()?)
    }

    fn print_waiting(&mut self) -> io::Result<()> {
        match self.format {
            Format::Text => {
                for line in self.columns.lay_out(&self.waiting) {
                    writeln!(self.out, "{line}")?;
                }
            }
            Format::Json => {
                for (index, row) in self.waiting.iter().enumerate() {
                    self.out.write_all(if self.printed + index == 0 { b"[\n" } else { b",\n" })?;
                    serde_json::to_writer(&mut self.out, row)?;
                }
            }
        }
        self.printed += self.waiting.len();
        self.waiting.clear();
        Ok(())
    }
}

/// Prints reports as text, with an empty line after each.
pub fn print_paragraphs(reports: impl Iterator<Item = impl Report>) -> Result<(), Unwritable> {
    let mut out = BufWriter::new(io::stdout());
    for line in reports.flat_map(|report| report.lines().into_iter().chain([String::new()])) {
        writeln!(out, "{}", printable(&line))?;
    }
    Ok(out.flush()?)
}

/// The lines of a table inside a report.
pub fn table<R: Row>(rows: &[R]) -> Vec<String> {
    Columns::default().lay_out(rows)
}

/// The widths of a table's columns, which only grow.
#[derive(Default)]
struct Columns(Vec<usize>);

impl Columns {
    /// The lines for the next rows, after the headings on the first call.
    fn lay_out<R: Row>(&mut self, rows: &[R]) -> Vec<String> {
        let headings = self.0.is_empty().then(|| R::HEADINGS.iter().map(ToString::to_string).collect());
        let rows: Vec<Vec<String>> = headings.into_iter().chain(rows.iter().map(Row::cells)).collect();
        self.0.resize(R::HEADINGS.len(), 0);
        for row in &rows {
            for (width, cell) in self.0.iter_mut().zip(row) {
                let length = cell.chars().count();
                if (*width..=WIDEST_COLUMN).contains(&length) {
                    *width = length;
                }
            }
        }
        rows.iter().map(|row| self.line(row)).collect()
    }

    fn line(&self, cells: &[String]) -> String {
        let mut line = String::with_capacity(160);
        for (cell, width) in cells.iter().zip(&self.0) {
            line.push_str(&printable(cell));
            line.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.chars().count()) + 2));
        }
        line.truncate(line.trim_end().len());
        line
    }
}

/// A cell for a value that may be empty, so that every row has every column.
pub fn or_dash(text: &str) -> String {
    if text.is_empty() { "-" } else { text }.to_owned()
}

/// A cell for several values, or none.
pub fn joined(values: &[impl ToString]) -> String {
    or_dash(&values.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
}

/// Prints a line on standard error. If that is closed, nobody is left to tell.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

/// Keeps text from a file or a peer from steering the terminal.
fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(char::is_control) { text.replace(char::is_control, "\u{fffd}").into() } else { text.into() }
}
