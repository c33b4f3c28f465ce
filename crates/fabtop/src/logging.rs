//! The log that `-v` shows on standard error.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use tracing::Level;
use tracing_subscriber::fmt::writer::MakeWriterExt;

static IS_MUTED: AtomicBool = AtomicBool::new(false);

/// Starts the log, with more detail for each `-v`. Without one there is no log.
pub fn start(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };

    let writer = io::stderr.with_filter(|_| !IS_MUTED.load(Ordering::Relaxed));

    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(writer)
        // Its report of a closed standard error would go to that same stream, and panic.
        .log_internal_errors(false)
        .init();

    tracing::info!(version = env!("CARGO_PKG_VERSION"), "fabtop started");
}

/// Drops the rest of the log if it goes to a terminal, where it would draw over a full-screen view.
pub fn mute_on_terminal() {
    if io::stderr().is_terminal() {
        tracing::info!("the log stops here; add 2>FILE to keep it");
        IS_MUTED.store(true, Ordering::Relaxed);
    }
}
