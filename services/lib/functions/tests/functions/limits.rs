//! Token buckets.

use ixward_functions::Cause;

use crate::{
    Client,
    build::{Kind::Udp, packet},
};

/// How many packets of 1,000 bytes pass, of those offered at 10,000 a second.
fn passed(client: &mut Client, port: u16, offered: usize) -> usize {
    let ip = packet(Udp, "198.51.100.1:1", &format!("192.0.2.1:{port}")).carrying(&[0; 972]).bytes();
    let offer = |_: &usize| {
        client.wait(0.0001);
        client.receive(&ip).inspect_err(|cause| assert_eq!(*cause, Cause::OverLimit)).is_ok()
    };
    (0..offered).filter(offer).count()
}

#[test]
fn a_burst_and_then_the_rate_pass() {
    for limit in ["packets-per-second: 300, burst: 20", "megabits-per-second: 2.4, burst: 20000"] {
        let mut client = Client::new(&format!("rules: [action: {{limit: {{{limit}}}}}]"));
        assert_eq!(passed(&mut client, 1, 10_001), 320);
        client.wait(1e6);
        assert_eq!(passed(&mut client, 1, 30), 20);
    }
}

#[test]
fn a_change_of_rules_does_not_fill_a_bucket() {
    let limit = |rate| format!("{{protocol: udp, action: {{limit: {{packets-per-second: {rate}, burst: 5}}}}}}");
    let mut client = Client::new(&format!("rules: [{}]", limit(1)));
    assert_eq!(passed(&mut client, 1, 10), 5);
    client.apply(&format!("rules: [{{protocol: tcp, action: drop}}, {}]", limit(2)));
    assert_eq!(passed(&mut client, 1, 10), 0);
    client.wait(1.0);
    assert_eq!(passed(&mut client, 1, 10), 2);
}

#[test]
fn a_packet_that_one_bucket_refuses_costs_the_other_nothing() {
    let mut client = Client::new(
        "chain:
- rules: [action: {limit: {packets-per-second: 1, burst: 10}}]
- rules: [{destination-port: 1, action: {limit: {packets-per-second: 1, burst: 3}}}]",
    );
    assert_eq!([passed(&mut client, 1, 100), passed(&mut client, 2, 100)], [3, 7]);
}
