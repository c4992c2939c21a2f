//! A host and a port.

use std::{fmt, net::SocketAddr, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Error;

/// As in `rs.example.net:7179` or `[2001:db8::1]:7179`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Endpoint(String);

impl Endpoint {
    /// The name or address, without brackets.
    pub fn host(&self) -> &str {
        host(&self.0)
    }

    /// The whole of it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let tidy = text.trim().to_ascii_lowercase();
        if is_valid(&tidy) { Ok(Self(tidy)) } else { Err(Error::Endpoint(text.into())) }
    }
}

impl TryFrom<String> for Endpoint {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub(crate) fn host(endpoint: &str) -> &str {
    endpoint.rsplit_once(':').map_or("", |(host, _)| host).trim_matches(['[', ']'])
}

pub(crate) fn is_valid(endpoint: &str) -> bool {
    if let Ok(address) = endpoint.parse::<SocketAddr>() {
        return address.port() != 0;
    }
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    endpoint.rsplit_once(':').is_some_and(|(host, port)| {
        let host = host.strip_suffix('.').unwrap_or(host);
        // RFC 1123 2.1: the last label is never numeric, so a mistyped address does not pass as a name.
        let is_name = host.len() <= 253 && host.split('.').all(is_label) && !host.rsplit('.').take(1).all(is_number);
        is_name && is_number(port) && port.parse::<u16>().is_ok_and(|port| port != 0)
    })
}

fn is_label(label: &str) -> bool {
    (1..=63).contains(&label.len())
        && label.trim_matches('-') == label
        && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
}
