//! Values in a service's answer, as people and scripts get them.

use std::time::{Duration, UNIX_EPOCH};

/// The last second that RFC 3339 can spell.
const END_OF_9999: u64 = 253_402_300_799;

/// Text that is empty where there is none.
pub fn present(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

/// Unix seconds, in RFC 3339.
pub fn time_in(seconds: u64) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds.min(END_OF_9999))).to_string()
}

/// The same, where 0 is no time.
pub fn optional_time_in(seconds: u64) -> Option<String> {
    (seconds != 0).then(|| time_in(seconds))
}

/// Unix milliseconds, in RFC 3339.
pub fn fine_time_in(milliseconds: u64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(milliseconds.min(1000 * END_OF_9999)))
        .to_string()
}

/// A constant of an enumeration, as people write it: `ROLE_READ_ONLY` is `read-only`.
pub fn word_in(constant: &str, prefix: &str) -> String {
    constant.trim_start_matches(prefix).to_ascii_lowercase().replace('_', "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_time_can_be_shown() {
        assert_eq!([time_in(u64::MAX), fine_time_in(u64::MAX)], ["9999-12-31T23:59:59Z", "9999-12-31T23:59:59.000Z"]);
    }
}
