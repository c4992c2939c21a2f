//! The value of a rule's field: nothing, one thing, or a list.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{self, SeqAccess, Visitor},
};

/// To learn whether a value is a list, YAML has to be left to guess its type. A list's entries are read as written.
pub(super) enum Values {
    Texts(Vec<String>),
    /// A whole number, in decimal.
    Whole(String),
    /// A value whose spelling is lost, such as the AS number `1.10`.
    Garbled,
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValues)
    }
}

struct AnyValues;

impl<'de> Visitor<'de> for AnyValues {
    type Value = Values;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value or a list")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Values, E> {
        Ok(Values::Texts(Vec::new()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Values, E> {
        Ok(Values::Texts(vec![text.to_owned()]))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Values, E> {
        Ok(Values::Whole(number.to_string()))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Values, E> {
        Ok(Values::Whole(number.to_string()))
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Values, E> {
        Ok(Values::Garbled)
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<Values, E> {
        Ok(Values::Garbled)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Values, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Values::Texts)
    }
}
