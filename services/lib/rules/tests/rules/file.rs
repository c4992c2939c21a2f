//! The rule file.

use ixward_rules::{Action, FileError, Fragments, Ranges, Rule, RuleSet, Share, TcpFlags};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::dropping;

const FILE: &str = "\
rules:
  - name: resolvers  # ours
    source: 198.51.100.7
    action: pass
  - destination: 192.0.2.0/24
    protocol: udp
    source-port: [53, 123, \"11211-11212\"]
    fragment: any
    action: drop
  - destination: 2001:db8::/32
    tcp-flags: {set: [syn], clear: [ack]}
    action: {drop: 0.5}
";

fn parse(text: &str) -> Result<RuleSet, FileError> {
    RuleSet::parse(text)
}

#[test]
fn a_file_gives_its_rules_however_it_is_saved() {
    let expected = [
        Rule { name: Some("resolvers".into()), source: "198.51.100.7/32".parse().ok(), ..Rule::default() },
        Rule {
            destination: "192.0.2.0/24".parse().ok(),
            protocol: Some(17.into()),
            source_port: Some(Ranges::new([53..=53, 123..=123, 11211..=11212])),
            fragment: Some(Fragments { none: false, first: true, later: true }),
            action: Action::Drop,
            ..Rule::default()
        },
        Rule {
            destination: "2001:db8::/32".parse().ok(),
            tcp_flags: Some(TcpFlags { set: 2, clear: 16 }),
            action: Action::DropShare(Share::new(0.5).unwrap()),
            ..Rule::default()
        },
    ];
    let json = r#"{"rules":[{"name":"resolvers","source":"198.51.100.7","action":"pass"},
        {"destination":"192.0.2.0\/24","protocol":17,"source-port":[53,"123","11211-11212"],"fragment":"any",
        "action":"drop"},{"name":null,"destination":"2001:db8::/32","tcp-flags":{"set":["syn"],"clear":["ack"]},
        "action":{"drop":5e-1}}]}"#;
    for text in [
        FILE.to_owned(),
        format!("\u{feff}---\n{FILE}  -\n\n---\n").replace('\n', "\r\n"),
        FILE.to_uppercase().replace("RESOLVERS", "resolvers").replace("E-P", "E_P"),
        json.to_owned(),
        json.replace("        ", "\t").replace("\":", "\":\t"),
    ] {
        assert_eq!(parse(&text).unwrap().rules(), expected, "{text}");
    }
    for none in ["rules: []", "rules:\n# - action: drop\n"] {
        assert_eq!(parse(none), Ok(RuleSet::default()));
    }
}

#[test]
fn spellings_agree() {
    for (typed, plain) in [
        ("source-port: 053", "source-port: 53"),
        ("source-port: '53, 123 - 125'", "source-port: [125, 53, 123-124]"),
        ("source: any, protocol: ANY", ""),
        ("source: [' 10.0.0.0 / 8']", "source: 10.0.0.0/8"),
        ("protocol: [ipv6-icmp, GRE]", "protocol: [47, 58]"),
        ("dscp: [EF, af21, cs1, 0x01]", "dscp: [46, 18, 8, 1]"),
        ("tcp-flags: {set: 'SYN,ack'}", "tcp-flags: {set: [ack, syn], clear: []}"),
        ("<<: {length: 1, dscp: 2}, length: &a 3, icmp-type: *a", "length: 3, dscp: 2, icmp-type: 3"),
    ] {
        assert_eq!(dropping(&[typed]), dropping(&[plain]));
    }
    assert_eq!(parse(&FILE.replace("0.5", "50%")), parse(FILE));
}

#[test]
fn a_mistake_is_named_with_its_rule_line_and_field() {
    for (from, to, message) in [
        ("100.7", "100.7/24", "rule 1 (resolvers) on line 3: source: 198.51.100.7/24 has host bits set"),
        ("100.7", "100.07", "rule 1 (resolvers) on line 3: source: \"198.51.100.07\" is not an IPv4"),
        ("198.51.100.7", "", "rule 1 (resolvers) on line 3: source: it is empty"),
        ("198.51.100.7", "[10.0.0.1, 10.0.0.2]", "rule 1 (resolvers) on line 3: source: it takes one prefix"),
        ("198.51.100.7", "! 10.0.0.1", "rule 1 on line 3: `!` starts a YAML tag"),
        ("    action: pass\n", "", "rule 1 (resolvers) on line 2: action: it is missing"),
        ("pass", "{vlan: 100}", "rule 1 (resolvers) on line 4: action: vlan is for SplitBox only"),
        ("pass", "{rewrite: {destination-port: 1}}", "rule 1 (resolvers) on line 4: action: rewrite is for SplitBox"),
        ("0/24", "0/33", "rule 2 on line 5: destination: \"33\" is not a prefix length from 0 to 32"),
        ("udp", "upd", "rule 2 on line 6: protocol: there is no protocol \"upd\""),
        ("protocol", "proto", "rule 2 on line 6: there is no field \"proto\""),
        ("123,", "\n      65536,", "rule 2 on line 8: source-port: \"65536\" is neither a number"),
        ("11211-", "11213-", "rule 2 on line 7: source-port: the range 11213-11212 runs backwards"),
        ("[53, 123, \"11211-11212\"]", "[]", "rule 2 on line 7: source-port: it is empty"),
        ("[53, 123, \"11211-11212\"]", "11,211", "rule 2 on line 7: source-port: \"11,211\" could be a list"),
        ("fragment: any", "protocol: tcp", "rule 2 on line 8: protocol: it is given twice"),
        ("    fragment", "\tfragment", "rule 2 on line 8: "),
        ("any", "true", "rule 2 on line 8: fragment: \"true\" is not none, first, later or any"),
        ("action: drop", "action: deny", "rule 2 on line 9: action: there is no action \"deny\""),
        ("syn", "sin", "rule 3 on line 11: tcp-flags: there is no flag \"sin\""),
        ("0.5", "50", "rule 3 on line 12: action: \"50\" is not a share"),
        ("0.5", "0,5", "rule 3 on line 12: action: a rule takes one of"),
        ("0.5", "nan", "rule 3 on line 12: action: \"nan\" is not a share"),
        ("rules", "rule", "line 1: \"rule\" cannot stand at the top level"),
        ("0.5}\n", "0.5}\n---\nrules: []", "line 14: a second document"),
        ("0.5}\n", "0.5}\nrules: []", "line 13: `rules` is given twice"),
        ("pass\n", "pass\n\0", "line 5: there is a NUL byte"),
        (FILE, "# nothing\n", "it is empty"),
    ] {
        let error = parse(&FILE.replace(from, to)).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn aliases_and_nesting_are_bounded() {
    let doubling: String = (0..40).map(|at| format!("- &a{} {{<<: [*a{at}, *a{at}]}}\n", at + 1)).collect();
    for (rules, cause) in [
        (format!("- &a0 {{action: drop}}\n{doubling}"), "more values than 100000 in a rule"),
        (format!("- length: {}", "[".repeat(100_000)), "limit"),
        ("- length: [[[[[[[[[1]]]]]]]]]".into(), "nested deeper"),
        ("- &a {<<: *a}".into(), "refers to itself"),
    ] {
        let error = parse(&format!("rules:\n{rules}")).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_damaged_file_gives_valid_rules_or_a_short_message() {
    let rng = &mut StdRng::seed_from_u64(1);
    let marks: Vec<_> = "-:,[]{}&*!|>'\"#%/ \n\t0é\u{a0}".chars().collect();
    for _ in 0..20_000 {
        let mut text: Vec<_> = FILE.chars().collect();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(..text.len());
            let end = text.len().min(at + rng.random_range(..3usize));
            text.splice(at..end, rng.random_bool(0.8).then(|| marks[rng.random_range(..marks.len())]));
        }
        match parse(&String::from_iter(text)) {
            Ok(rules) => assert_eq!(RuleSet::decode(&rules.encode()), Ok(rules)),
            Err(error) => assert!(error.to_string().len() < 400 && !error.to_string().contains('\n'), "{error}"),
        }
    }
}

#[test]
fn rules_that_are_written_out_read_back_the_same() {
    let rng = &mut StdRng::seed_from_u64(5);
    // A file cannot say what these say: no name that is empty, no place in a datagram, no flag.
    let sayable = |rule: &Rule| Rule {
        name: rule.name.clone().filter(|name| !name.is_empty()).map(|name| name.replacen('é', "'#", 1)),
        fragment: rule.fragment.filter(|places| *places != Fragments::default()),
        tcp_flags: rule.tcp_flags.filter(|flags| *flags != TcpFlags::default()),
        ..rule.clone()
    };
    for count in [0, 1, 1000] {
        let set = RuleSet::new(crate::random::rules(count, 0.8, rng).rules().iter().map(sayable).collect()).unwrap();
        assert_eq!(RuleSet::parse(&set.to_string()), Ok(set));
    }
}
