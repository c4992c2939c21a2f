//! The measurement messages inside ESP, while packets flow in both directions.

use std::time::Duration;

use ixward_probing::{Class, Meter, Outgoing, Run, Sample};

use crate::input;

const PATH: u32 = 1;
const SPI: u32 = 256;
const PACKETS: u32 = 8;

fn meter() -> Meter {
    let mut meter = Meter::new(0.5, [1; 32]);
    meter.add_path(PATH, Duration::ZERO);
    meter.start_sending(PATH, SPI, Duration::ZERO);
    meter.start_receiving(PATH, SPI);
    meter
}

/// The time of a step, and what the meter sends in it.
fn advance(meter: &mut Meter, step: u32) -> (Duration, Vec<Outgoing>) {
    let (now, class) = (Duration::from_millis(50) * (step + 1), Class::ALL[step as usize % Class::ALL.len()]);
    let run = Run { spi: SPI, first: u64::from(step * PACKETS) + 1, count: PACKETS, class };
    meter.sent(PATH, run, now);
    meter.received(run, now);
    (now, meter.poll(now))
}

pub fn check(data: &[u8]) -> bool {
    let (mut meter, mut before, mut is_read) = (meter(), Sample::default(), false);
    for (step, message) in (0..128).zip(input::split(data)) {
        let (now, _) = advance(&mut meter, step);
        is_read |= meter.message(message, now).is_ok();
        let sample = meter.sample(PATH, now).expect("the path is there");
        for class in Class::ALL.map(Class::index) {
            assert!([before.arrived[class], sample.arrived[class], sample.due[class], sample.sent[class]].is_sorted());
            assert!(before.due[class] <= sample.due[class], "a count falls");
        }
        assert!(sample.probes.iter().filter_map(|probe| probe.delay).all(|delay| delay.round_trip <= now));
        before = sample;
    }
    is_read
}

/// What a meter says when it is its own peer.
pub fn seeds() -> Vec<Vec<u8>> {
    let (mut meter, mut messages) = (meter(), Vec::new());
    for step in 0..8 {
        let (now, outgoing) = advance(&mut meter, step);
        for Outgoing { payload, .. } in outgoing.into_iter().filter(|message| message.payload.len() > 1) {
            meter.message(&payload, now).expect("it wrote the message");
            messages.push(payload);
        }
    }
    vec![input::join(&messages)]
}
