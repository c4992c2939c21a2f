//! What every service needs: configuration, keys, the directory, logs, metrics, health and a clean stop.

mod directory;
mod files;
mod monitoring;
mod process;
mod reflection;

pub use directory::{
    DirectoryConfig, MAX_WATCH_BYTES, Source, WATCH_PROTOCOL, first_directory, watch_directory, watch_directory_by,
};
pub use files::{
    ConfigMistake, check_rewritable, load_config, parse_config, read_bounded, read_directory, read_key, rewrite,
    write_directory, write_key, write_private,
};
pub use monitoring::Monitoring;
pub use process::{init_logs, stop_signal};
pub use reflection::with_reflection;
