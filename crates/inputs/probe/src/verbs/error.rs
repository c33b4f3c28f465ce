//! Why a port cannot be used, and why a measurement ended early.

use fabtop_model::PairFailure;
use std::io;

/// Why no traffic can be sent. Each is one line, with the remedy.
#[derive(Debug, thiserror::Error)]
pub enum VerbsError {
    /// libibverbs is missing, or too old.
    #[error(
        "cannot load libibverbs ({0}); install rdma-core 28 or later (on Debian, libibverbs1 and ibverbs-providers)"
    )]
    NoLibrary(String),
    /// The kernel has no RDMA device.
    #[error("this host has no RDMA device; load the adapter's driver, or run on a compute node")]
    NoDevice,
    /// The kernel has devices, and libibverbs can drive none.
    #[error(
        "libibverbs can use none of this host's RDMA devices; install ibverbs-providers, run `modprobe ib_uverbs`, and give a container /dev/infiniband"
    )]
    NoProvider,
    /// Every port was skipped, for these reasons.
    #[error("no RDMA port can send: {0}")]
    NoUsablePort(String),
    /// The buffers or queues could not be pinned.
    #[error("the limit on locked memory, {} KiB, is too low for RDMA; raise it with `ulimit -l unlimited`, or LimitMEMLOCK=infinity in the launcher's service", limit / 1024)]
    LockedMemory {
        /// The limit in bytes.
        limit: u64,
    },
    /// A size is zero, or more than the adapter can send.
    #[error("{device} sends messages of 1 to {max} bytes; choose a size in that range")]
    BadSize {
        /// The device.
        device: String,
        /// Its largest message.
        max: u32,
    },
    /// The driver refused a call.
    #[error(
        "{device}: cannot {action}: {cause}; check the access to /dev/infiniband, and see `dmesg`"
    )]
    Call {
        /// The device.
        device: String,
        /// What was tried.
        action: &'static str,
        /// What the driver said.
        cause: io::Error,
    },
}

impl VerbsError {
    /// Explains a call that has just failed and set `errno`.
    pub(super) fn last(device: &str, action: &'static str) -> VerbsError {
        let cause = io::Error::last_os_error();

        // Drivers say EPERM when the limit is zero.
        let is_memory = matches!(cause.raw_os_error(), Some(libc::ENOMEM | libc::EPERM));
        match super::memory::locked_limit() {
            Some(limit) if is_memory => VerbsError::LockedMemory { limit },
            _ => VerbsError::Call {
                device: device.to_owned(),
                action,
                cause,
            },
        }
    }
}

/// Why a measurement ended early.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Halt {
    /// One end was told to stop.
    Stopped,
    /// The path is alive, and so slow that the time for the whole workload has run out.
    OutOfTime,
    /// The pair failed, for this reason.
    Failed(PairFailure, String),
}

impl Halt {
    pub fn unreachable(reason: impl Into<String>) -> Halt {
        Halt::Failed(PairFailure::Unreachable, reason.into())
    }

    pub fn refused(reason: impl Into<String>) -> Halt {
        Halt::Failed(PairFailure::Refused, reason.into())
    }

    pub fn is_unreachable(&self) -> bool {
        matches!(self, Halt::Failed(PairFailure::Unreachable, _))
    }

    /// Judges the status of a verb, which is 0 or an `errno`.
    #[inline]
    pub fn check(status: i32, action: &str) -> Result<(), Halt> {
        if status == 0 {
            return Ok(());
        }

        let cause = io::Error::from_raw_os_error(status.abs());
        let reason = format!("cannot {action}: {cause}");
        match status.abs() {
            libc::ETIMEDOUT | libc::EHOSTUNREACH | libc::ENETUNREACH | libc::ENETDOWN => {
                Err(Halt::unreachable(reason))
            }
            _ => Err(Halt::refused(reason)),
        }
    }
}
