//! Running a job's command as if nothing stood between it and its launcher.
//!
//! The wrapper stays as the command's parent. If it ran the command in its own place, the launcher
//! would go on, or kill what is left of the step, before the recording was complete.
//!
//! - The command starts with what the wrapper was born with, as [`inherited`] noted it.
//! - The wrapper blocks every signal, and passes on those that the command has not had itself. It
//!   learns which those are from a [`witness`].
//! - The wrapper does no other work while the command runs. Whatever might crash, or pass one of
//!   the job's limits, is done by a [`Companion`].

mod command;
mod companion;
mod inherited;
mod relay;
mod signals;
mod witness;

pub use command::{CommandError, Ending, run_command};
pub use companion::{Companion, Interruptions, Tether};
