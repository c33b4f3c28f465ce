//! Stopping on request.

use crate::output::STATUS_FAILED;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

/// A signal does not wake a sleeping thread, so it looks at the flag this often.
const MAX_SLEEP: Duration = Duration::from_millis(100);

static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static STOP: AtomicBool = AtomicBool::new(false);
static SIGNALS_ARE_CAUGHT: AtomicBool = AtomicBool::new(false);

/// The error of work that was stopped before it had a whole result.
#[derive(Debug, thiserror::Error)]
#[error("interrupted before the input was read to its end")]
pub struct Interrupted;

/// From now on the first Ctrl-C, SIGTERM or SIGHUP asks for a clean end, and a second forces it.
pub fn catch_signals() -> io::Result<()> {
    let were_caught = SIGNALS_ARE_CAUGHT.swap(true, Ordering::Relaxed);
    if were_caught {
        return Ok(());
    }

    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_conditional_default(signal, stop_flag())?;
        signal_hook::flag::register(signal, stop_flag())?;
    }
    Ok(())
}

/// Makes Ctrl-C and SIGTERM end the program at once with status 2, until [`catch_signals`].
///
/// This is for work that cannot look at [`stopped`], such as parsing or waiting on a pipe.
#[allow(unsafe_code)]
pub fn fail_on_signals() -> io::Result<()> {
    const MESSAGE: &[u8] = b"fabtop: interrupted\n";

    fn fail() {
        if SIGNALS_ARE_CAUGHT.load(Ordering::Relaxed) {
            return;
        }

        // SAFETY: the pointer and the length are those of one constant slice.
        unsafe { libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len()) };
        signal_hook::low_level::exit(STATUS_FAILED.into());
    }

    if SIGNALS_ARE_CAUGHT.load(Ordering::Relaxed) {
        return Ok(());
    }

    for signal in [SIGINT, SIGTERM] {
        // SAFETY: an atomic load, `write` and `_exit` are all allowed in a signal handler.
        unsafe { signal_hook::low_level::register(signal, fail) }?;
    }
    Ok(())
}

/// Asks for a clean end as a signal would, and wakes `sleeper` to see it.
pub fn stop(sleeper: &Thread) {
    STOP.store(true, Ordering::Relaxed);
    sleeper.unpark();
}

/// Whether an end was asked for.
pub fn stopped() -> bool {
    STOP.load(Ordering::Relaxed) || SIGNALLED.load(Ordering::Relaxed)
}

/// The flag that a signal sets, for a library whose long work should end with it.
///
/// [`stop`] does not set it, since a job's recording ends with one more whole reading.
pub fn stop_flag() -> Arc<AtomicBool> {
    SIGNALLED.clone()
}

/// Sleeps until the deadline. Returns false if an end was asked for first.
pub fn sleep_until(deadline: Instant) -> bool {
    while !stopped() {
        let Some(remaining) = deadline.checked_duration_since(Instant::now()) else {
            return true;
        };
        std::thread::park_timeout(remaining.min(MAX_SLEEP));
    }

    false
}
