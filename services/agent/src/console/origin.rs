//! Keeping other sites out.

use std::net::IpAddr;

use hyper::HeaderMap;
use hyper::header::{HOST, HeaderValue, ORIGIN};
use hyper::http::uri::Authority;

use super::Config;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, some requests of its own pages would have the Origin `null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

fn address(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || address(host).is_some_and(|address| address.is_loopback())
}

pub fn scheme(config: &Config) -> &'static str {
    if config.tls.is_some() { "https" } else { "http" }
}

/// Refuses a request that another site made, or that came by a name which another site could point here.
pub fn check(config: &Config, headers: &HeaderMap) -> Result<(), &'static str> {
    let mut hosts = headers.get_all(HOST).iter().map(|host| Authority::try_from(host.as_bytes().to_ascii_lowercase()));
    let (Some(Ok(host)), None) = (hosts.next(), hosts.next()) else { return Err("The request needs one Host.") };
    let url = config.url.as_deref();
    // Any port will do, since a tunnel may change it.
    let is_own = is_loopback(host.host())
        || config.tls.is_some() && address(host.host()).is_some()
        || url.and_then(|url| url.split_once("://")).is_some_and(|(_, name)| name == host.as_str());
    if !is_own {
        return Err("This is not the console's name. `console.url` in the agent's configuration gives it one.");
    }
    let own = format!("{}://{host}", scheme(config));
    if !headers.get_all(ORIGIN).iter().all(|origin| *origin == own || url.is_some_and(|url| origin == url)) {
        return Err("The console answers only its own pages.");
    }
    Ok(())
}

/// Adds what every response has.
pub fn protect(headers: &mut HeaderMap) {
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry("cache-control").or_insert(HeaderValue::from_static("no-store"));
}
