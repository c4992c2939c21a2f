//! DPDK's null device, which always has frames to give and takes all that it is sent.

#![cfg(test)]

use std::thread;

use ixward_packetio::{BURST, Error, PortConfig, open};

#[test]
fn each_queue_returns_every_buffer_that_it_takes() {
    let config = [PortConfig { pci: None, r#virtual: Some("net_null0,size=70".into()), queues: 2, mtu: 1500 }];
    let (_port, queues) = open(&config).unwrap().remove(0);
    assert!(matches!(open(&config), Err(Error::Start(_))));
    thread::scope(|scope| {
        for mut queue in queues {
            scope.spawn(move || {
                let mut frames = Vec::new();
                // Each way to be rid of a frame takes several times the pool, so a leak would empty that.
                for round in 0..6000 {
                    queue.receive(&mut frames);
                    assert_eq!((frames.len(), frames[0].as_ref().len()), (BURST, 70));
                    assert!(queue.new_frame(&[0; 3000]).is_none());
                    frames[0] = queue.new_frame(&[1, 2, 3]).unwrap();
                    frames[0].advance(1);
                    assert_eq!(frames[0].as_ref(), [2, 3]);
                    match round % 3 {
                        0 => assert_eq!(queue.send(&mut frames, u64::MAX), 0),
                        1 => assert_eq!(queue.send(&mut frames, 0b101), 0),
                        _ => frames.clear(),
                    }
                    assert!(frames.is_empty());
                }
            });
        }
    });
}
