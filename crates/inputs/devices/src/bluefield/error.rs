//! Why a block cannot be programmed.

use fabtop_model::text::count;
use std::io;

const HIDDEN_EVENTS_HINT: &str = "; the driver cuts this list short, and an event that it hides \
                                  can be given by number, as in 0xab";

/// Why a block was not programmed. A lone `String` is the block's name.
#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    /// The block is `ecc`, three of whose registers inject errors into memory.
    #[error("fabtop never writes to ecc; compare two readings instead")]
    Ecc,
    /// The user may not write the block's files.
    #[error("no permission to program {0}; run as root")]
    PermissionDenied(String),
    /// A file could not be opened for another reason.
    #[error("cannot open {file}: {error}")]
    Open {
        /// The block's name and the file's.
        file: String,
        /// What the system said.
        error: io::Error,
    },
    /// The driver refused a write.
    #[error("the driver refused {text} for {file}: {error}")]
    Refused {
        /// The block's name and the file's.
        file: String,
        /// What was written.
        text: String,
        /// What the driver said.
        error: io::Error,
    },
    /// The block does not list the event.
    #[error(
        "{block} has no event {event}; the nearest are {}{}",
        .nearest.join(", "),
        if *.list_is_cut { HIDDEN_EVENTS_HINT } else { "" }
    )]
    UnknownEvent {
        /// The block's name.
        block: String,
        /// The event that was asked for.
        event: String,
        /// The events whose names are most like it.
        nearest: Vec<String>,
        /// The driver's list may lack events.
        list_is_cut: bool,
    },
    /// Events were given for a block of fixed registers.
    #[error("{0} has fixed registers and no events; read it with `fabtop counters`")]
    FixedRegisters(String),
    /// There are more events than counters.
    #[error(
        "{block} has {}, too few for {}; measure them in turns",
        count(*.counters, "counter"),
        count(*.events, "event")
    )]
    TooManyEvents {
        /// The block's name.
        block: String,
        /// How many counters it has.
        counters: usize,
        /// How many events were given.
        events: usize,
    },
    /// The block is counting, and the change was not forced.
    #[error("{0} is running, perhaps for someone else; take it over with --force")]
    InUse(String),
    /// The block has been started before, and the start was not forced.
    #[error("{0} is running, and starting it again zeroes it; insist with --force")]
    AlreadyStarted(String),
    /// The block has nothing to start it by.
    #[error("{0} has no switch: its counters run whenever they have events")]
    CannotStart(String),
    /// The block has nothing to stop it by.
    #[error("the driver cannot stop {0}")]
    CannotStop(String),
    /// The block cannot count cycles.
    #[error("{0} has no count_clock; it needs a BlueField-3 and Linux 6.14")]
    NoCountClock(String),
    /// The mask names a counter that the block lacks.
    #[error("{block} has only {}; give a smaller mask", count(*.counters, "counter"))]
    MaskTooWide {
        /// The block's name.
        block: String,
        /// How many counters it has.
        counters: usize,
    },
}
