//! The policy as it is written. Values are read as text and checked afterwards, so that errors can name their rule.

use std::{fmt, str::FromStr};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};

use super::{Action, DEFAULT_PREFERENCE, ImportPolicy, PrefixList, Rule, values::Values};

const MAX_RULES: usize = 10_000;
/// In all rules together. Each has an automaton of its own.
const MAX_EXPRESSIONS: usize = 1000;
const MAX_NAME_BYTES: usize = 128;
const FIELDS: [&str; 7] = ["name", "neighbour", "prefix", "community", "as-path", "local-preference", "action"];

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct PolicyFile {
    #[serde(default)]
    load_first: bool,
    rules: Option<Vec<Fields>>,
}

impl TryFrom<PolicyFile> for ImportPolicy {
    type Error = String;

    fn try_from(PolicyFile { load_first, rules }: PolicyFile) -> Result<Self, String> {
        let rules = rules.unwrap_or_default();
        if rules.len() > MAX_RULES {
            return Err(format!("there are {} rules, and the limit is {MAX_RULES}", rules.len()));
        }
        let expressions: usize = rules.iter().filter_map(|rule| rule.get("as-path")).map(<[_]>::len).sum();
        if expressions > MAX_EXPRESSIONS {
            return Err(format!("there are {expressions} as-path expressions, and the limit is {MAX_EXPRESSIONS}"));
        }
        let mut policy = Self { load_first, ..Self::default() };
        for (number, fields) in (1..).zip(rules) {
            let label = match fields.get("name") {
                Some([name]) if name.len() <= MAX_NAME_BYTES => format!("rule {number} ({name})"),
                _ => format!("rule {number}"),
            };
            fields.add_to(&mut policy, &label).map_err(|cause| format!("{label}: {cause}"))?;
        }
        Ok(policy)
    }
}

/// A rule's fields.
struct Fields(Vec<(String, Values)>);

impl Fields {
    fn add_to(&self, policy: &mut ImportPolicy, label: &str) -> Result<(), String> {
        for (index, (field, values)) in self.0.iter().enumerate() {
            if !FIELDS.contains(&field.as_str()) {
                return Err(format!("there is no field {field:?}: the fields are {}", FIELDS.join(", ")));
            }
            if self.0[..index].iter().any(|(earlier, _)| earlier == field) {
                return Err(format!("{field} is given twice"));
            }
            let needs_quotes = || format!("{field}: put the value in quotes, or YAML does not read it as text");
            match values {
                Values::Garbled => return Err(needs_quotes()),
                // To YAML, 64500_64501 is the number 6450064501.
                Values::Whole(_) if field == "as-path" => return Err(needs_quotes()),
                // To take it as absent would make the rule match more than was meant.
                Values::Texts(texts) if texts.is_empty() => {
                    return Err(format!("{field} is empty: give it a value, or leave it out"));
                }
                _ => {}
            }
        }
        if self.one("name")?.is_some_and(|name| name.len() > MAX_NAME_BYTES) {
            return Err(format!("name is longer than the limit of {MAX_NAME_BYTES} bytes"));
        }
        let rule = Rule {
            label: label.into(),
            action: self.action()?,
            prefixes: PrefixList::new(self.list("prefix")?),
            communities: self.list("community")?,
            paths: self.list("as-path")?,
        };
        policy.push(self.list("neighbour")?, rule);
        Ok(())
    }

    fn action(&self) -> Result<Action, String> {
        let number = |text: &str| {
            text.parse().map_err(|_| format!("local-preference: {text:?} is not a number from 0 to {}", u32::MAX))
        };
        let preference = self.one("local-preference")?.map(number).transpose()?;
        match (self.one("action")?.map(str::to_ascii_lowercase).as_deref(), preference) {
            (Some("accept") | None, Some(preference)) => Ok(Action::Accept(preference)),
            (Some("accept"), None) => Ok(Action::Accept(DEFAULT_PREFERENCE)),
            (Some("reject"), None) => Ok(Action::Reject),
            (Some("reject"), Some(_)) => Err("local-preference has no effect with action: reject".into()),
            (Some(other), _) => Err(format!("action: {other:?} is neither accept nor reject")),
            (None, None) => Err("it does nothing: give it a local-preference or an action".into()),
        }
    }

    fn get(&self, field: &str) -> Option<&[String]> {
        self.0.iter().find(|(name, _)| name == field).map(|(_, values)| match values {
            Values::Texts(texts) => texts.as_slice(),
            Values::Whole(digits) => std::slice::from_ref(digits),
            Values::Garbled => &[],
        })
    }

    fn one(&self, field: &str) -> Result<Option<&str>, String> {
        match self.get(field) {
            None => Ok(None),
            Some([value]) => Ok(Some(value.trim())),
            Some(_) => Err(format!("{field} takes one value, not a list")),
        }
    }

    fn list<T: FromStr<Err = String>>(&self, field: &str) -> Result<Vec<T>, String> {
        let values = self.get(field).unwrap_or_default().iter();
        values.map(|value| value.parse().map_err(|cause| format!("{field}: {cause}"))).collect()
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a rule")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((field, values)) = map.next_entry::<String, _>()? {
            let field = field.to_ascii_lowercase().replace('_', "-");
            self.0.push((if field == "neighbor" { "neighbour".into() } else { field }, values));
        }
        Ok(self)
    }
}
