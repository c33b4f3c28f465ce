//! The log that `-v` shows on standard error.

use tracing::Level;

/// Starts the log, with more detail for each `-v`. Without one there is no log.
pub fn start(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };

    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(std::io::stderr)
        // Its report of a closed standard error would go to that same stream, and panic.
        .log_internal_errors(false)
        .init();

    tracing::info!(version = env!("CARGO_PKG_VERSION"), "fabtop started");
}
