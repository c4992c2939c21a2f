//! What every service needs: configuration, keys, the directory, logs, metrics, health and a clean stop.

mod accepted;
mod files;
mod monitoring;
mod process;
mod watch;

pub use files::{load_config, read_directory, read_key, write_directory, write_key};
pub use monitoring::serve_monitoring;
pub use process::{init_logs, stop_signal};
pub use watch::{DirectoryConfig, watch_directory};
