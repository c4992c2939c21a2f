//! The rule file, in YAML or in JSON, which is YAML too.

mod chain;
mod fields;
mod values;
mod write;
mod yaml;

use yaml::{Start, Stream};

use crate::{Invalid, Label, Rule, RuleSet};

/// The largest rule file.
pub const MAX_FILE_BYTES: usize = 128 << 20;

/// A mistake in a rule file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    /// It has nothing but comments.
    #[error("it is empty: for no rules, write `rules: []`")]
    Empty,
    /// It has more than [`MAX_FILE_BYTES`].
    #[error("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    /// The mistake is outside any rule.
    #[error("line {line}: {cause}")]
    Layout {
        /// From 1.
        line: usize,
        /// What is wrong.
        cause: String,
    },
    /// The mistake is in a rule.
    #[error("{rule}: {cause}")]
    Rule {
        /// The rule, with the line of the mistake.
        rule: Label,
        /// The field, if the mistake is in one, and what is wrong.
        cause: String,
    },
}

impl FileError {
    /// The line of the mistake, from 1.
    pub fn line(&self) -> Option<usize> {
        match self {
            Self::Empty | Self::TooLarge => None,
            Self::Layout { line, .. } => Some(*line),
            Self::Rule { rule, .. } => rule.line,
        }
    }
}

/// A mistake whose rule is not yet known.
struct Mistake {
    line: usize,
    cause: String,
}

impl Mistake {
    fn new(line: usize, cause: impl ToString) -> Self {
        Self { line, cause: cause.to_string() }
    }

    fn in_rule(self, number: usize, name: Option<String>) -> FileError {
        FileError::Rule { rule: Label { number, name, line: Some(self.line) }, cause: self.cause }
    }
}

impl From<Mistake> for FileError {
    fn from(Mistake { line, cause }: Mistake) -> Self {
        Self::Layout { line, cause }
    }
}

impl RuleSet {
    /// Reads a rule file for the filter, and stops at the first mistake.
    pub fn parse(text: &str) -> Result<Self, FileError> {
        let mut set = None;
        read_file(text, ["rules"], |_, _, stream| {
            read_rules(stream, |fields| fields.rule()).map(|read| set = Some(read))
        })?;
        set.ok_or(FileError::Empty)
    }
}

/// Reads the file's one document as [`read_keys`] does.
fn read_file<const N: usize>(
    text: &str,
    keys: [&'static str; N],
    read: impl FnMut(&str, usize, &mut Stream) -> Result<(), FileError>,
) -> Result<[Option<usize>; N], FileError> {
    if text.len() > MAX_FILE_BYTES {
        return Err(FileError::TooLarge);
    }
    let mut stream = Stream::new(text)?;
    let (line, start) = stream.next()?.ok_or(FileError::Empty)?;
    match start.kind {
        yaml::Kind::Map => {}
        _ if start.is_null() => return Err(FileError::Empty),
        _ if text.trim_start().starts_with("//") => {
            return Err(Mistake::new(line, "`//` does not start a comment: `#` does").into());
        }
        _ if text.lines().nth(line.saturating_sub(1)).is_some_and(|text| text.contains('\u{a0}')) => {
            return Err(Mistake::new(line, fields::NO_BREAK_SPACE).into());
        }
        _ => return Err(Mistake::new(line, "the file must start with `rules:`, above the list of rules").into()),
    }
    let given = read_keys(&mut stream, keys, "at the top level", read)?;
    while let Some((line, start)) = stream.next()? {
        if !start.is_null() {
            return Err(Mistake::new(line, "a second document starts here: put all rules in one list").into());
        }
    }
    Ok(given)
}

/// Has `read` take the value of each key of the map that has started, and gives the line of each key that was there.
fn read_keys<const N: usize>(
    stream: &mut Stream,
    keys: [&'static str; N],
    place: &str,
    mut read: impl FnMut(&str, usize, &mut Stream) -> Result<(), FileError>,
) -> Result<[Option<usize>; N], FileError> {
    let mut given = [None; N];
    while let Some((line, start)) = stream.next()? {
        let key = stream.node(line, start)?;
        let key = key.text().map_err(|cause| Mistake::new(line, cause))?;
        let Some(index) = keys.iter().position(|known| values::is_word(key, known)) else {
            let cause = format!("{} cannot stand {place}: only `{}` can", values::quoted(key), keys.join("`, `"));
            return Err(Mistake::new(line, cause).into());
        };
        if given[index].replace(line).is_some() {
            return Err(Mistake::new(line, format!("`{}` is given twice", keys[index])).into());
        }
        read(keys[index], line, stream)?;
    }
    Ok(given)
}

/// Holds one rule's YAML at a time.
fn read_rules(
    stream: &mut Stream,
    mut read: impl FnMut(&fields::Fields) -> Result<Rule, Mistake>,
) -> Result<RuleSet, FileError> {
    let mut set = RuleSet::default();
    match stream.next()? {
        Some((_, Start { kind: yaml::Kind::List, .. })) => {}
        Some((line, start)) if !start.is_null() => {
            return Err(Mistake::new(line, "`rules` must be a list: start each rule with `- `").into());
        }
        _ => return Ok(set),
    }
    while let Some((line, start)) = stream.next()? {
        // A dash with nothing after it is what remains of a rule that was commented out.
        if start.is_null() {
            continue;
        }
        let number = set.rules().len() + 1;
        let node = stream.node(line, start).map_err(|mistake| mistake.in_rule(number, None))?;
        let fields = fields::Fields::of(&node).map_err(|mistake| mistake.in_rule(number, fields::name(&node)))?;
        let pushed = read(&fields).and_then(|rule| {
            set.push(rule).map_err(|invalid| match invalid {
                Invalid::Field { field, cause, .. } => Mistake::new(fields.line(field), format!("{field}: {cause}")),
                limit => Mistake::new(line, limit),
            })
        });
        pushed.map_err(|mistake| mistake.in_rule(number, fields::name(&node)))?;
        set.lines.push(line);
    }
    Ok(set)
}
