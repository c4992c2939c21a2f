//! The inside.

use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{process, thread};

use ixward_attest::Binding;
use ixward_enclave::{Core, Enclave, HostError};
use ixward_rings::{Backoff, EnclaveSide, Ring};

use crate::wire::{self, Order, Start};

/// Runs an enclave, with a thread for each ring, until the host closes `input`.
///
/// `report` asks the processor to vouch for report data, to the quoting enclave that its first argument names.
pub fn serve(
    input: impl Read,
    output: impl Write,
    rings: &[Ring],
    report: impl Fn(&[u8], &[u8; 64]) -> Option<Vec<u8>>,
) -> io::Result<()> {
    match run(input, output, rings, report) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
        outcome => outcome,
    }
}

fn run(
    mut input: impl Read,
    mut output: impl Write,
    rings: &[Ring],
    report: impl Fn(&[u8], &[u8; 64]) -> Option<Vec<u8>>,
) -> io::Result<()> {
    let first = wire::read_bytes(&mut input)?;
    let Start { setup, directory, now } = wire::decode(&first)?;
    let started = if setup.cores == rings.len() { Enclave::new(setup, directory, now) } else { Err(HostError::Cores) };
    drop(first);
    let binding: Result<Binding, _> = started.as_ref().map(|(enclave, _)| enclave.binding());
    wire::write(&mut output, &binding)?;
    let Ok((mut enclave, cores)) = started else { return Ok(()) };

    let stop = AtomicBool::new(false);
    let error = thread::scope(|scope| {
        for (core, ring) in cores.into_iter().zip(rings) {
            scope.spawn(|| or_abort(|| judge(core, ring, &stop)));
        }
        let error = or_abort(|| {
            loop {
                if let Err(error) = obey(&mut enclave, &mut input, &mut output, &report) {
                    break error;
                }
            }
        });
        stop.store(true, Relaxed);
        error
    });
    Err(error)
}

/// An enclave that had lost a thread would look alive, and drop that thread's share of the traffic.
fn or_abort<T>(work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| process::abort())
}

fn judge(mut core: Core, ring: &Ring, stop: &AtomicBool) {
    let (mut ring, mut backoff) = (EnclaveSide::new(ring), Backoff::default());
    while !stop.load(Relaxed) {
        backoff.after(ring.serve(|frames, verdicts| core.judge(frames, verdicts)));
    }
}

fn obey(
    enclave: &mut Enclave,
    input: &mut impl Read,
    output: &mut impl Write,
    report: impl Fn(&[u8], &[u8; 64]) -> Option<Vec<u8>>,
) -> io::Result<()> {
    match wire::decode(&wire::read_bytes(input)?)? {
        Order::Report(target) => wire::write(output, &report(target, &enclave.binding().report_data())),
        Order::Directory(file, now) => wire::write(output, &enclave.offer_directory(file, now)),
        Order::Receive(id, message) => wire::write(output, &enclave.receive(id, message)),
        Order::Close(id) => {
            enclave.close(id);
            wire::write(output, &())
        }
        Order::Grant(grants) => {
            enclave.grant(&grants);
            wire::write(output, &())
        }
        Order::Load => wire::write(output, &enclave.load()),
    }
}
