//! Honest and cheating operators, against a victim and two neighbours that audit.

mod evidence;
mod exchange;
mod hash;
mod honest;
mod packets;
mod reports;
mod traffic;

use ixward_audit::{Findings, Outcome};

#[track_caller]
fn verified(outcome: &Outcome) -> Findings {
    let Outcome::Verified(findings) = outcome else { panic!("not verified: {outcome:?}") };
    *findings
}

#[track_caller]
fn violated(outcome: &Outcome) -> Findings {
    let Outcome::Violated(findings) = outcome else { panic!("not violated: {outcome:?}") };
    *findings
}
