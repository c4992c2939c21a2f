//! The `filters:` section.

use crate::{claims::claim, sealed::own, *};

#[test]
fn only_none_turns_everything_off() {
    for (yaml, expected) in [("none", "ok"), ("None", "ok"), ("", "bogon-prefix"), ("{}", "bogon-prefix")] {
        assert_eq!(claims::check(&load(yaml).unwrap(), claim("10.0.0.0/8")), expected, "{yaml}");
    }
}

#[test]
fn limits_and_lists_can_be_changed() {
    let yaml = "\r\n  off:\r\n    - irr\r\n  ipv4-lengths: [16, 25]\r\n  ipv6-lengths: [12, 64]\r\n  \
                max-path-length: 3\r\n  transit-free: [AS7, 8]";
    let filters = load(yaml).unwrap();
    let verdicts = ["14.0.0.0/25", "2a01::/64", "14.0.0.0/15"].map(|prefix| claims::check(&filters, claim(prefix)));
    assert_eq!(verdicts, ["ok", "ok", "prefix-length"]);
    let paths = [&[MEMBER, 174, 9][..], &[MEMBER; 4], &[MEMBER, 7], &[MEMBER, 8]];
    let verdicts = paths.map(|path| sealed::check(&filters, &own(path)));
    assert_eq!(verdicts, ["ok", "path-length", "transit-free", "transit-free"]);
}

#[test]
fn a_mistake_is_named() {
    for (yaml, cause) in [
        ("off", "`none`"),
        ("nothing", "`none`"),
        ("[irr]", "`none`"),
        ("{off: [rpik]}", "rpik"),
        ("{max-path-len: 3}", "max-path-len"),
        ("{ipv4-lengths: [24, 8]}", "ipv4-lengths"),
        ("{ipv6-lengths: [12, 129]}", "ipv6-lengths"),
        ("{ipv4-prefix-limit: 0}", "off: [prefix-limit]"),
        ("{max-path-length: 0}", "off: [path-length]"),
        ("{transit-free: [Cogent]}", "not an AS number"),
    ] {
        let error = load(yaml).unwrap_err();
        assert!(error.contains(cause), "{yaml}: {error}");
    }
}
