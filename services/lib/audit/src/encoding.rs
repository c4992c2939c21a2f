//! Requests, reports and evidence as bytes: a line that names the format and its version, then postcard.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Why bytes were refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a valid {format}: {cause}")]
pub struct Malformed {
    format: &'static str,
    cause: String,
}

/// One kind of message or file.
pub struct Format {
    /// Its first line, which ends in its version.
    pub name: &'static str,
    /// Anything longer is refused.
    pub max_bytes: usize,
}

impl Format {
    /// The name, then the value.
    pub fn encode(&self, value: &impl Serialize) -> Vec<u8> {
        let heading = format!("{}\n", self.name).into_bytes();
        postcard::to_extend(value, heading).expect("every sequence here knows its length")
    }

    /// Reads what [`Self::encode`] wrote, and nothing else.
    pub fn decode<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, Malformed> {
        if bytes.len() > self.max_bytes {
            return Err(self.refuse(format!("it is longer than {} bytes", self.max_bytes)));
        }
        let body = bytes.strip_prefix(self.name.as_bytes()).and_then(|rest| rest.strip_prefix(b"\n"));
        let body = body.ok_or_else(|| self.refuse("it has another format or version"))?;
        match postcard::take_from_bytes(body) {
            Ok((value, [])) => Ok(value),
            Ok(_) => Err(self.refuse("bytes follow its end")),
            Err(cause) => Err(self.refuse(format!("it is cut short or damaged ({cause})"))),
        }
    }

    pub(crate) fn refuse(&self, cause: impl Into<String>) -> Malformed {
        Malformed { format: self.name, cause: cause.into() }
    }
}
