//! YAML as it was typed. No scalar is given a type, so `010` and `1e3` keep their spelling, and each has its line.

use std::{borrow::Cow, collections::HashMap, rc::Rc};

use granit_parser::{Event, Parser, ScalarStyle, StrInput};

use super::Mistake;
use crate::{MAX_RANGES, MAX_RULES};

/// Within a rule.
const MAX_DEPTH: usize = 8;
/// These count what an alias stands for each time that it is used.
const MAX_NODES_IN_RULE: usize = 100_000;
const MAX_NODES: usize = 50 * MAX_RULES + MAX_RANGES;
/// A scalar counts as a further node for each so many bytes.
const BYTES_IN_NODE: usize = 16;

/// A whole value.
#[derive(Clone)]
pub(super) struct Node<'a> {
    pub line: usize,
    pub value: Value<'a>,
}

#[derive(Clone)]
pub(super) enum Value<'a> {
    Null,
    Text(Cow<'a, str>),
    List(Rc<[Node<'a>]>),
    /// Keys and values in turn.
    Map(Rc<[Node<'a>]>),
}

impl<'a> Node<'a> {
    pub fn text(&self) -> Result<&str, String> {
        match &self.value {
            Value::Text(text) if !text.trim().is_empty() => Ok(text.trim()),
            Value::List(_) => Err("expected one value, not a list".into()),
            Value::Map(_) => Err("expected a value, not fields".into()),
            // To take it as absent would make the rule match more than was meant.
            _ => Err("it is empty: give it a value, or leave it out".into()),
        }
    }

    /// A list's entries, or else the node itself.
    pub fn entries(&self) -> &[Self] {
        match &self.value {
            Value::List(entries) => entries,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn pairs(&self) -> Option<&[[Self; 2]]> {
        match &self.value {
            Value::Map(entries) => Some(entries.as_chunks().0),
            _ => None,
        }
    }
}

/// The start of a value.
pub(super) struct Start<'a> {
    pub kind: Kind<'a>,
    anchor: Option<usize>,
}

pub(super) enum Kind<'a> {
    Scalar(Value<'a>),
    Alias(usize),
    List,
    Map,
}

impl Start<'_> {
    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Scalar(Value::Null))
    }
}

pub(super) struct Stream<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    /// Each with the nodes that it counts for.
    anchors: HashMap<usize, (Value<'a>, usize)>,
    nodes: usize,
}

impl<'a> Stream<'a> {
    pub fn new(text: &'a str) -> Result<Self, Mistake> {
        // To the parser it is the end of the input, and the rules after it would be lost.
        if let Some(at) = text.find('\0') {
            return Err(Mistake::new(text[..=at].lines().count(), "there is a NUL byte, so this is not UTF-8 text"));
        }
        Ok(Self { parser: Parser::new_from_str(text), text, anchors: HashMap::new(), nodes: 0 })
    }

    /// The next value's line and start, or nothing at the end of a collection or of the text.
    pub fn next(&mut self) -> Result<Option<(usize, Start<'a>)>, Mistake> {
        while let Some(event) = self.parser.next_event() {
            let (event, span) = event.map_err(|error| self.explain(error.marker().line(), error.info()))?;
            let (line, anchor) = (span.start.line(), event.anchor_id());
            // `! 192.0.2.1` is a tag and an address. To ignore the tag would invert what was meant.
            if event.tag().is_some_and(|tag| !tag.is_yaml_core_schema()) {
                return Err(Mistake::new(
                    line,
                    "`!` starts a YAML tag: to exempt packets, put a rule that passes first",
                ));
            }
            let kind = match event {
                Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }
                    if matches!(&*value, "" | "~" | "null") =>
                {
                    Kind::Scalar(Value::Null)
                }
                Event::Scalar { value, .. } => Kind::Scalar(Value::Text(value)),
                Event::Alias { anchor_id, .. } => Kind::Alias(anchor_id),
                Event::SequenceStart { .. } => Kind::List,
                Event::MappingStart { .. } => Kind::Map,
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ => continue,
            };
            return Ok(Some((line, Start { kind, anchor })));
        }
        Ok(None)
    }

    /// Reads the rest of the value that has started.
    pub fn node(&mut self, line: usize, start: Start<'a>) -> Result<Node<'a>, Mistake> {
        self.nested(line, start, MAX_DEPTH, self.nodes + MAX_NODES_IN_RULE)
    }

    fn nested(&mut self, line: usize, start: Start<'a>, depth: usize, most: usize) -> Result<Node<'a>, Mistake> {
        let depth = depth.checked_sub(1).ok_or_else(|| Mistake::new(line, "it is nested deeper than any rule is"))?;
        let before = self.nodes;
        let (value, nodes) = match start.kind {
            Kind::Scalar(Value::Text(text)) => {
                let nodes = 1 + text.len() / BYTES_IN_NODE;
                (Value::Text(text), nodes)
            }
            Kind::Scalar(value) => (value, 1),
            Kind::Alias(anchor) => {
                self.anchors.get(&anchor).cloned().ok_or_else(|| Mistake::new(line, "an alias refers to itself"))?
            }
            Kind::List | Kind::Map => {
                let mut entries = Vec::new();
                while let Some((line, start)) = self.next()? {
                    entries.push(self.nested(line, start, depth, most)?);
                }
                (if matches!(start.kind, Kind::List) { Value::List } else { Value::Map }(entries.into()), 1)
            }
        };
        self.nodes += nodes;
        if self.nodes > most.min(MAX_NODES) {
            let limits = format!("{MAX_NODES_IN_RULE} in a rule and {MAX_NODES} in a file");
            return Err(Mistake::new(line, format!("with aliases written out, there are more values than {limits}")));
        }
        if let Some(anchor) = start.anchor {
            self.anchors.insert(anchor, (value.clone(), self.nodes - before));
        }
        Ok(Node { line, value })
    }

    /// Adds what an editor does not show.
    fn explain(&self, line: usize, cause: String) -> Mistake {
        let hint = match self.text.lines().nth(line.saturating_sub(1)).unwrap_or_default() {
            text if text.contains('\u{a0}') => " (the line has a no-break space in place of a space)",
            text if text.trim_start_matches(' ').starts_with('\t') => " (YAML is indented with spaces, not tabs)",
            _ => "",
        };
        Mistake::new(line, format!("{cause}{hint}"))
    }
}
