//! What this process was born with.
//!
//! It is noted before `main`, because Rust's runtime ignores SIGPIPE and opens any standard stream
//! that is closed.
#![allow(unsafe_code)]

use super::signals::{self, SignalSet};
use rustix::fs::{Dir, Mode, OFlags};
use std::ffi::{c_char, c_int};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::OnceLock;

const STANDARD_STREAMS: [RawFd; 3] = [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO];

static AT_BIRTH: OnceLock<Inherited> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn(c_int, *const *mut c_char) = note;

/// The state that passes from one program to the next, and that fabtop changes for itself.
pub struct Inherited {
    blocked: SignalSet,
    ignored: Vec<c_int>,
    closed_streams: Vec<RawFd>,
    /// The open descriptors beyond the standard streams.
    descriptors: Vec<RawFd>,
    /// The address of the first argument, which the others follow without a gap.
    first_argument: Option<usize>,
}

extern "C" fn note(count: c_int, arguments: *const *mut c_char) {
    // Only glibc gives the arguments to such a function.
    let has_arguments = cfg!(target_env = "gnu") && count > 0;

    // SAFETY: the array holds `count` pointers.
    let first_argument = has_arguments.then(|| unsafe { arguments.read() }.expose_provenance());

    AT_BIRTH.get_or_init(|| Inherited::now(first_argument));
}

/// What this process was born with.
pub fn at_birth() -> &'static Inherited {
    AT_BIRTH.get_or_init(|| Inherited::now(None))
}

impl Inherited {
    fn now(first_argument: Option<usize>) -> Inherited {
        let mut ignored: Vec<c_int> = (1..=libc::SIGRTMAX()).collect();
        ignored.retain(|&signal| signals::is_ignored(signal));

        let mut closed_streams = STANDARD_STREAMS.to_vec();
        closed_streams.retain(|&stream| flags(stream).is_none());

        let mut descriptors = open_descriptors();
        descriptors.retain(|&descriptor| {
            let passes_on = flags(descriptor).is_some_and(|flags| flags & libc::FD_CLOEXEC == 0);
            passes_on && !STANDARD_STREAMS.contains(&descriptor)
        });

        Inherited {
            blocked: SignalSet::blocked(),
            ignored,
            closed_streams,
            descriptors,
            first_argument,
        }
    }

    /// Whether the signal was ignored, as `nohup` has SIGHUP.
    pub fn ignores(&self, signal: c_int) -> bool {
        self.ignored.contains(&signal)
    }

    /// Puts it all back, just before another program is run. It does not allocate.
    pub fn restore(&self) {
        for &stream in &self.closed_streams {
            close(stream);
        }

        signals::use_default_action(libc::SIGPIPE);
        for &signal in &self.ignored {
            signals::ignore(signal);
        }
        self.blocked.block_only();
    }

    /// Lets go of all descriptors but standard error, so that whoever is at their far end sees it
    /// when the command closes them. A process may call this only once.
    pub fn release_descriptors(&self) {
        for &descriptor in &self.descriptors {
            close(descriptor);
        }

        // The numbers of the standard streams must not go to other files.
        let flags = OFlags::RDWR | OFlags::CLOEXEC;
        if let Ok(null) = rustix::fs::open("/dev/null", flags, Mode::empty()) {
            for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
                // SAFETY: the stream stays open, and only leads elsewhere.
                unsafe { libc::dup2(null.as_raw_fd(), stream) };
            }
        }
    }

    /// Shows `title` in `ps`, in place of all arguments but the last `kept`.
    ///
    /// # Safety
    ///
    /// No other thread may exist.
    pub unsafe fn replace_arguments(&self, title: &str, kept: usize) {
        let Some(address) = self.first_argument else {
            return;
        };

        let replaced = std::env::args_os().rev().skip(kept);
        let length: usize = replaced.map(|argument| argument.len() + 1).sum();

        // SAFETY: the kernel laid these arguments out in a row, each with its NUL.
        let bytes = unsafe {
            let start = std::ptr::with_exposed_provenance_mut::<u8>(address);
            std::slice::from_raw_parts_mut(start, length)
        };

        if title.len() < length {
            bytes.fill(0);
            bytes[..title.len()].copy_from_slice(title.as_bytes());
        }
    }
}

fn flags(descriptor: RawFd) -> Option<c_int> {
    // SAFETY: the call touches no memory, and fails for a descriptor that is not open.
    let flags = unsafe { libc::fcntl(descriptor, libc::F_GETFD) };
    (flags >= 0).then_some(flags)
}

fn close(descriptor: RawFd) {
    // SAFETY: nothing in this program owns a descriptor that it was born with.
    unsafe { libc::close(descriptor) };
}

fn open_descriptors() -> Vec<RawFd> {
    let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
    let Ok(entries) = rustix::fs::open("/proc/self/fd", flags, Mode::empty()).and_then(Dir::new)
    else {
        return Vec::new();
    };

    entries
        .map_while(Result::ok)
        .filter_map(|entry| entry.file_name().to_str().ok()?.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_noted_before_main() {
        assert!(AT_BIRTH.get().is_some_and(|it| it.first_argument.is_some()));
    }
}
