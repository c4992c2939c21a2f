//! A flow as people read it: `destination 192.0.2.0/24 protocol =17 port >=137&<=139,=8080`.

use std::fmt::{self, Display, Formatter};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::flow::{Flow, KINDS, Kind, Pattern, Value};
use crate::terms::{ALL, EQUAL, GREATER, LESS, NOT, Term};

const TCP_FLAGS: [&str; 8] = ["fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr"];
const FRAGMENT_BITS: [&str; 4] = ["dont-fragment", "is-fragment", "first-fragment", "last-fragment"];

/// Cuts ASCII text to `limit` bytes, and ends it with a hash of the whole, so that long names stay distinct.
pub fn shortened(text: String, limit: usize) -> String {
    if text.len() <= limit {
        return text;
    }
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let end = format!("... #{:016x}", hasher.finish());
    [&text[..limit - end.len()], &end].concat()
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(KINDS[*self as usize].1)
    }
}

impl Display for Flow {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        joined(f, &self.components, " ", |f, (kind, value)| {
            write!(f, "{kind} ")?;
            match value {
                Value::Pattern(Pattern { prefix, offset: 0 }) => prefix.fmt(f),
                Value::Pattern(Pattern { prefix, offset }) => {
                    write!(f, "{}/{offset}-{}", prefix.addr(), prefix.prefix_len())
                }
                Value::Terms(terms) => joined(f, terms.alternatives(), ",", |f, terms| {
                    joined(f, terms, "&", |f, &term| match kind {
                        Kind::TcpFlags => bitmask(f, term, &TCP_FLAGS),
                        Kind::Fragment => bitmask(f, term, &FRAGMENT_BITS),
                        _ => comparison(f, term),
                    })
                }),
            }
        })
    }
}

fn comparison(f: &mut Formatter, term: Term) -> fmt::Result {
    match term.operator & (LESS | GREATER | EQUAL) {
        0 => f.write_str("false"),
        7 => f.write_str("true"),
        bits => write!(f, "{}{}", ["=", ">", ">=", "<", "<=", "!="][usize::from(bits) - 1], term.value),
    }
}

fn bitmask(f: &mut Formatter, term: Term, names: &[&str]) -> fmt::Result {
    write!(f, "{}{}", if term.has(NOT) { "!" } else { "" }, if term.has(ALL) { "=" } else { "" })?;
    if term.value == 0 || term.value >> names.len() != 0 {
        return write!(f, "{:#x}", term.value);
    }
    let named = names.iter().enumerate().filter(|(bit, _)| term.value >> bit & 1 == 1);
    joined(f, named, "+", |f, (_, name)| f.write_str(name))
}

fn joined<T>(
    f: &mut Formatter,
    items: impl IntoIterator<Item = T>,
    separator: &str,
    write: impl Fn(&mut Formatter, T) -> fmt::Result,
) -> fmt::Result {
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        f.write_str(if index == 0 { "" } else { separator })?;
        write(f, item)
    })
}
