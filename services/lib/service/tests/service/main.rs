//! The service plumbing, on real files and ports.

#![cfg(test)]

mod files;
mod monitoring;
mod watch;

#[track_caller]
fn assert_fails<T>(result: anyhow::Result<T>, cause: &str) {
    let message = format!("{:#}", result.err().expect("it should have failed"));
    assert!(message.contains(cause) && !message.contains('\n'), "{message}");
}
