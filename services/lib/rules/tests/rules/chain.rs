//! SplitBox's part of the rule file.

use ixward_rules::{Chain, Effect, Limit, RuleSet, Step, Unit};
use rand::{RngExt, SeedableRng, rngs::StdRng};

const FILE: &str = "\
chain:
  - name: firewall
    default: drop
    rules:
      - {established: true, action: pass}
      - {protocol: icmp, action: {limit: {packets-per-second: 100}}}
      - {protocol: udp, action: {limit: {megabits-per-second: 2.5, burst: 20000}}}
  - rules:
      - destination-port: 443
        action: {rewrite: {destination: [10.0.0.3, 10.0.0.2], destination-port: 8443}}
      - action: {vlan: 100}
";

#[test]
fn a_chain_is_read() {
    let [firewall, nat] = &Chain::parse(FILE).unwrap().functions[..] else { panic!() };
    assert_eq!((firewall.name.as_deref(), firewall.default_drops, nat.default_drops), (Some("firewall"), true, false));
    let limit = |unit, rate, burst| Step { established: None, effect: Effect::Limit(Limit { unit, rate, burst }) };
    let replies = Step { established: Some(true), effect: Effect::Pass };
    assert_eq!(firewall.steps, [replies, limit(Unit::Packets, 100, 10), limit(Unit::Bytes, 312_500, 20_000)]);
    let pool = [[10, 0, 0, 2].into(), [10, 0, 0, 3].into()].into();
    assert_eq!(nat.steps[0].effect, Effect::Rewrite { pool, port: Some(8443) });
    assert_eq!(nat.conditions.rules()[0].destination, "0.0.0.0/0".parse().ok());
    assert!(firewall.unreachable().rules.is_empty());
}

#[test]
fn one_function_needs_no_chain_and_may_be_typed_in_any_case() {
    let plain = Chain::parse("\u{feff}RULES:\r\n- {Established: Yes, action: PASS}\r\n-\r\nDefault: Drop\r\n");
    assert_eq!(plain, Chain::parse("chain: [{default: drop, rules: [{established: true, action: pass}]}]"));
    assert!(Chain::parse("default: drop").unwrap().functions[0].default_drops);
}

#[test]
fn a_mistake_is_named() {
    for (from, to, message) in [
        ("default: drop", "default: deny", "line 3: default: \"deny\" is neither"),
        ("default: drop", "default:", "line 3: default: it is empty"),
        ("default: drop", "defualt: drop", "line 3: \"defualt\" cannot stand in a function"),
        ("chain:", "default: drop\nchain:", "line 1: beside `chain`"),
        ("chain:\n", "chain:\n  - name:\u{a0}nat\n", "line 2: there is a no-break space"),
        ("true", "maybe", "rule 1 on line 5: established:"),
        ("100}}", "100, megabits-per-second: 1}}", "rule 2 on line 6: action: limit takes either"),
        ("2.5", "10M", "rule 3 on line 7: action: \"10M\" is not a number"),
        ("20000", "100", "rule 3 on line 7: action: the least"),
        ("10.0.0.2", "'::1'", "rule 1 on line 10: action: rewrite cannot change the version"),
        ("10.0.0.3, 10.0.0.2", "", "rule 1 on line 10: action: the pool is empty"),
        ("vlan: 100", "vlan: 4095", "rule 2 on line 11: action: vlan 4095"),
        ("vlan: 100", "rewrite: {}", "rule 2 on line 11: action: rewrite needs"),
        ("vlan: 100", "drop: 0.5", "rule 2 on line 11: action: dropping a share"),
    ] {
        let error = Chain::parse(&FILE.replace(from, to)).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn the_filter_refuses_what_is_splitboxs() {
    for rule in ["action: {vlan: 1}", "action: {limit: {}}", "{established: true, action: pass}"] {
        assert!(RuleSet::parse(&format!("rules: [{rule}]")).unwrap_err().to_string().contains("for SplitBox only"));
    }
    assert!(RuleSet::parse("default: drop\nrules: []").is_err());
}

#[test]
fn a_damaged_file_is_refused_or_has_a_step_for_each_rule() {
    let (rng, mut accepted) = (&mut StdRng::seed_from_u64(1), 0);
    for _ in 0..20_000 {
        let mut text = FILE.as_bytes().to_vec();
        text[rng.random_range(..FILE.len())] = b" \n-:{}[],#&*0a"[rng.random_range(0..14)];
        if let Ok(chain) = Chain::parse(str::from_utf8(&text).unwrap()) {
            assert!(chain.functions.iter().all(|it| it.steps.len() == it.conditions.rules().len()));
            accepted += 1;
        }
    }
    assert!((100..10_000).contains(&accepted), "{accepted}");
}

#[test]
fn a_no_break_space_in_the_first_line_is_named() {
    let error = Chain::parse("default:\u{a0}drop\n").unwrap_err().to_string();
    assert!(error.starts_with("line 1: there is a no-break space"), "{error}");
}
