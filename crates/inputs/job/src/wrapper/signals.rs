//! The C library's calls for signals. They take numbers, since real-time signals have no names.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::{null, null_mut};
use std::time::Duration;

/// A process id. Its negative stands for the process group of that id.
pub type Pid = libc::pid_t;

/// One signal that was taken from the queue.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Arrival {
    /// Its number.
    pub signal: c_int,
    /// The process that sent it, or 0 for the kernel.
    pub sender: Pid,
    /// How it came about, such as `SI_QUEUE`. The kernel's own codes are positive.
    pub code: c_int,
    /// What `sigqueue` sent along.
    pub value: usize,
}

/// Some signals.
#[derive(Clone, Copy)]
pub struct SignalSet(libc::sigset_t);

impl SignalSet {
    pub fn of(signals: &[c_int]) -> SignalSet {
        // SAFETY: all zeroes is an empty set.
        let mut set = unsafe { std::mem::zeroed() };

        for &signal in signals {
            // SAFETY: the set is valid.
            unsafe { libc::sigaddset(&mut set, signal) };
        }
        SignalSet(set)
    }

    pub fn all() -> SignalSet {
        let mut set = SignalSet::of(&[]);

        // SAFETY: the set is valid.
        unsafe { libc::sigfillset(&mut set.0) };
        set
    }

    /// Those that this thread blocks.
    pub fn blocked() -> SignalSet {
        let mut set = SignalSet::of(&[]);

        // SAFETY: the call only fills the set.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, null(), &mut set.0) };
        set
    }

    /// Blocks these, and no others.
    pub fn block_only(&self) {
        // SAFETY: the set is valid.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, null_mut()) };
    }

    fn unblock(&self) {
        // SAFETY: the set is valid.
        unsafe { libc::pthread_sigmask(libc::SIG_UNBLOCK, &self.0, null_mut()) };
    }

    /// Takes one of these, which must be blocked, as soon as it has come.
    pub fn take(&self, timeout: Option<Duration>) -> Option<Arrival> {
        let timeout = timeout.map(|timeout| libc::timespec {
            tv_sec: timeout.as_secs() as _,
            tv_nsec: timeout.subsec_nanos().into(),
        });
        let timeout = timeout.as_ref().map_or(null(), std::ptr::from_ref);

        // SAFETY: all zeroes is a valid `siginfo_t`, and each of its fields is a plain number.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let signal = libc::sigtimedwait(&self.0, &mut info, timeout);

            (signal > 0).then(|| Arrival {
                signal,
                sender: if info.si_code > 0 { 0 } else { info.si_pid() },
                code: info.si_code,
                value: info.si_value().sival_ptr.addr(),
            })
        }
    }

    /// A descriptor that is readable while one of these has come and is not yet taken.
    pub fn descriptor(&self) -> io::Result<OwnedFd> {
        // SAFETY: the set is valid.
        let descriptor = unsafe { libc::signalfd(-1, &self.0, libc::SFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }

        // SAFETY: the descriptor is new, and has no other owner.
        Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
    }
}

pub fn own_pid() -> Pid {
    std::process::id().cast_signed()
}

pub fn parent_pid() -> Pid {
    std::os::unix::process::parent_id().cast_signed()
}

pub fn group_of(process: Pid) -> Pid {
    // SAFETY: the call touches no memory.
    unsafe { libc::getpgid(process) }
}

pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid action, and the call only fills it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn is_pending(signal: c_int) -> bool {
    let mut pending = SignalSet::of(&[]);

    // SAFETY: the set is valid.
    unsafe { libc::sigpending(&mut pending.0) == 0 && libc::sigismember(&pending.0, signal) == 1 }
}

pub fn ignore(signal: c_int) {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, libc::SIG_IGN) };
}

pub fn use_default_action(signal: c_int) {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Sends a signal, and returns whether that could be done.
pub fn send(target: Pid, signal: c_int) -> bool {
    // SAFETY: the call touches no memory.
    unsafe { libc::kill(target, signal) == 0 }
}

/// Sends a signal on, with its value if it has one.
pub fn pass_on(target: Pid, arrival: &Arrival) {
    tracing::debug!(to = target, ?arrival, "passing a signal on");

    if arrival.code == libc::SI_QUEUE {
        let value = libc::sigval {
            sival_ptr: std::ptr::without_provenance_mut(arrival.value),
        };

        // SAFETY: the value is only copied.
        unsafe { libc::sigqueue(target, arrival.signal, value) };
    } else {
        send(target, arrival.signal);
    }
}

/// Has a signal take its default action on this process, which blocks all signals.
pub fn suffer(signal: c_int) {
    use_default_action(signal);
    send(own_pid(), signal);

    SignalSet::of(&[signal]).unblock();
    SignalSet::all().block_only();
}

/// Has this child killed when its parent ends, which may have happened already.
pub fn die_with(parent: Pid) {
    // SAFETY: the call touches no memory.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };

    if parent_pid() != parent {
        send(own_pid(), libc::SIGKILL);
    }
}

/// Waits until one of the descriptors is readable, or at most about that long.
pub fn wait_for_input(descriptors: &[BorrowedFd], timeout: Option<Duration>) {
    let mut entries = Vec::new();
    for descriptor in descriptors {
        entries.push(libc::pollfd {
            fd: descriptor.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        });
    }

    let milliseconds = timeout.map_or(-1, |timeout| timeout.as_millis() as c_int + 1);

    // SAFETY: the pointer and the length are those of the vector.
    unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as _, milliseconds) };
}
