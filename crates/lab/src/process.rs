//! Starting other programs, and waiting for them.
#![allow(unsafe_code)]

use std::net::TcpListener;
use std::ops::Range;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// This is far above any real wait, so that a slow machine passes and a hang still fails.
const MAX_WAIT: Duration = Duration::from_secs(240);

const MIN_PAUSE: Duration = Duration::from_millis(2);
const MAX_PAUSE: Duration = Duration::from_millis(250);

/// Linux picks ports from 32768 on, so no socket gets one of these by chance.
const SERVER_PORTS: Range<u16> = 20_000..32_000;

/// Processes whose ids are neighbours begin this many ports apart.
const PORTS_APART: usize = 257;

/// A child that ends with the test.
pub struct Daemon(
    /// The child itself, for its pipes and its id.
    pub Child,
);

impl Daemon {
    /// Starts the command.
    pub fn start(command: &mut Command) -> Daemon {
        match command.spawn() {
            Ok(child) => Daemon(child),
            Err(error) => panic!("{:?}: {error}; run scripts/test", command.get_program()),
        }
    }

    /// Sends it a signal. It must not have been waited for, or its id may be another's.
    pub fn signal(&self, signal: i32) {
        // SAFETY: the call touches no memory.
        unsafe { libc::kill(self.0.id().cast_signed(), signal) };
    }

    /// Asks it to end, and waits until it has.
    pub fn stop(mut self) -> ExitStatus {
        self.signal(libc::SIGTERM);
        self.0.wait().unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Waits until `holds` returns true, and panics with `what` if that takes minutes.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();

    while !holds() {
        let waited = start.elapsed();
        assert!(waited < MAX_WAIT, "gave up waiting for {what}");

        // The pause grows with the wait, so that a short wait is prompt and a long one is cheap.
        std::thread::sleep((waited / 8).clamp(MIN_PAUSE, MAX_PAUSE));
    }
}

/// A TCP port of this machine on which nothing listens, and which no other test is given.
///
/// A server takes a while to bind its port. One that the kernel had picked could meanwhile be
/// picked again for another server.
pub fn free_port() -> u16 {
    static PORTS_TRIED: AtomicUsize = AtomicUsize::new(0);

    let first = std::process::id() as usize * PORTS_APART;

    for _ in SERVER_PORTS {
        let index = first + PORTS_TRIED.fetch_add(1, Ordering::Relaxed);
        let port = SERVER_PORTS.start + (index % SERVER_PORTS.len()) as u16;

        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }

    panic!("every port in {SERVER_PORTS:?} is taken");
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;
    use std::os::unix::process::ExitStatusExt;

    #[test]
    fn a_daemon_is_stopped_by_sigterm() {
        let daemon = Daemon::start(Command::new("sleep").arg("100"));

        assert_eq!(daemon.stop().signal(), Some(libc::SIGTERM));
    }

    #[test]
    fn no_port_is_given_twice() {
        let ports: BTreeSet<u16> = (0..1000).map(|_| free_port()).collect();

        assert_eq!(ports.len(), 1000);
    }

    #[test]
    fn waiting_ends_as_soon_as_the_condition_holds() {
        let mut calls = 0;

        eventually("the third call", || {
            calls += 1;
            calls == 3
        });

        assert_eq!(calls, 3);
    }
}
