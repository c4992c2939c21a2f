//! `ixward surelink plan`.

use crate::Desk;

#[test]
fn plans_the_papers_example_however_it_is_typed() {
    let desk = Desk::new();
    let text = desk.run("surelink plan --loss-threshold 10% --false-alarm-rate 5% --packet-rate 10000");
    assert!(text.starts_with("Sample 2% of the packets.\n"), "{text}");
    assert!(text.split_whitespace().collect::<Vec<_>>().join(" ").contains(" 2% 200 28 lost 4.34% 98.9% "), "{text}");
    for options in ["3/min --packet-rate 10k", "1/20s --packet-rate 10,000", "0.05 --packet-rate 1000 --window 10s"] {
        let plan = desk.json(&format!("surelink plan --loss-threshold 0.1 --false-alarm-rate {options}"));
        assert_eq!((&plan["sampling_rate"], &plan["false_alarm"]), (&0.02.into(), &0.05.into()), "{options}");
    }
}

#[test]
fn says_when_no_rate_is_enough_and_refuses_what_is_unclear() {
    let desk = Desk::new();
    assert!(desk.run("surelink plan --packet-rate 100").starts_with("No sampling rate is enough"));
    desk.fails("surelink plan --packet-rate 1M --detect 0.1%", "above the threshold");
    for options in ["1,5M", "1M --loss-threshold 1", "1M --false-alarm-rate 1/fortnight"] {
        let output = desk.command(&format!("surelink plan --packet-rate {options}")).output().unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("expected"), "{options}");
    }
}
