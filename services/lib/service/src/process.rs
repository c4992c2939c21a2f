//! Logs and signals.

use std::{
    env,
    io::{self, IsTerminal},
};

use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

/// Sends logs to standard error: text on a terminal, and otherwise JSON, one object on each line.
///
/// `IXWARD_LOG` sets the level, as `debug` or `info,ixward_transport=debug`. Calls after the first do nothing.
pub fn init_logs() {
    let setting = env::var("IXWARD_LOG").unwrap_or_default();
    let parsed = setting.parse::<Targets>().ok().filter(|targets| {
        // A bare word parses as the name of a module, so a mistyped level would otherwise silence everything.
        !setting.is_empty() && (targets.default_level().is_some() || setting.contains('='))
    });
    let mistyped = parsed.is_none() && !setting.is_empty();
    let filter = parsed.unwrap_or_else(|| Targets::new().with_default(Level::INFO));
    // By default a failure to log is reported with `eprintln!`, which panics when standard error is closed.
    let layer = fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let layer = if io::stderr().is_terminal() { layer.boxed() } else { layer.json().flatten_event(true).boxed() };
    if tracing_subscriber::registry().with(layer).with(filter).try_init().is_ok() && mistyped {
        tracing::warn!(setting, "IXWARD_LOG is not error, warn, info, debug or trace, so info is used");
    }
}

/// Catches SIGTERM and SIGINT from this call on, and returns a future that ends at the first of them.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
