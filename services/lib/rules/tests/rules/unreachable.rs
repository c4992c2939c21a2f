//! Rules that can never match.

use ixward_rules::{Ranges, Reason, Rule, RuleSet};
use rand::{SeedableRng, rngs::StdRng};

use crate::{dropping, random};

#[test]
fn each_is_pointed_out_with_its_reason() {
    for (rules, reason) in [
        (&["source: 10.0.0.0/8, destination: '::1'"][..], "different versions of IP"),
        (&["protocol: gre, source-port: 1"], "ports match only TCP and UDP"),
        (&["protocol: udp, tcp-flags: {set: syn}"], "tcp-flags match only TCP"),
        (&["destination: '::1', protocol: icmp, icmp-type: 8"], "icmpv6 in IPv6"),
        (&["destination: '::1', protocol: icmp"], "icmpv6 for IPv6"),
        (&["icmp-type: 3, source-port: 53"], "both an ICMP type or code and ports"),
        (&["tcp-flags: {set: syn, clear: syn}"], "both set and clear"),
        (&["fragment: later, source-port: 53"], "a later fragment has no ports"),
        (&["length: 0-19"], "less than that of an IP header"),
        (
            &["name: dns, source-port: [53, 5353]", "protocol: udp, source-port: 53"],
            "rule 1 (dns) on line 2 comes first",
        ),
        (&["protocol: tcp", "source: 10.0.0.0/8, tcp-flags: {set: syn}"], "rule 1 on line 2 comes first"),
        (&["source: 0.0.0.0/0", "source: '::/0'", ""], "rule 1 on line 2 and rule 2 on line 3 come first"),
    ] {
        let found: Vec<_> = dropping(rules).unreachable().rules.iter().map(ToString::to_string).collect();
        let start = format!("rule {} on line {} can never match: ", rules.len(), rules.len() + 1);
        assert!(matches!(&found[..], [it] if it.starts_with(&start) && it.contains(reason)), "{found:?}");
    }
    let narrowing = ["source: 0.0.0.0/0, dscp: 1", "dscp: 1", "source-port: 0-65535", "protocol: udp", "icmp-type: 0"];
    assert_eq!(dropping(&narrowing).unreachable().rules, []);
}

#[test]
fn no_rule_that_is_pointed_out_ever_matches() {
    let (rng, mut covered) = (&mut StdRng::seed_from_u64(1), 0);
    for _ in 0..60 {
        let rules = random::rules(60, 0.7, rng);
        let mut findings = rules.unreachable().rules;
        findings.retain(|finding| finding.reason != Reason::OtherIcmp);
        covered += findings.iter().filter(|finding| matches!(finding.reason, Reason::Covered(_))).count();
        for index in (0..3000).filter_map(|_| rules.first_match(&random::header(rng))) {
            assert!(findings.iter().all(|finding| finding.rule.number != index as usize + 1));
        }
    }
    assert!(covered > 100, "{covered}");
}

#[test]
fn every_repeated_rule_is_found() {
    let once = random::rules(3000, 1.0, &mut StdRng::seed_from_u64(2));
    let findings = RuleSet::new([once.rules(), once.rules()].concat()).unwrap().unreachable();
    assert_eq!(findings.rules.iter().filter(|finding| finding.rule.number > 3000).count(), 3000);
    assert_eq!(findings.unchecked, 0);
}

#[test]
fn rules_that_all_overlap_exhaust_the_search_and_it_says_so() {
    let rule = |port| Rule { source_port: Some(Ranges::new([port..=port, 65535..=65535])), ..Rule::default() };
    let findings = RuleSet::new((0..12_000).map(rule).collect()).unwrap().unreachable();
    assert!(findings.rules.is_empty() && findings.unchecked > 0);
}
