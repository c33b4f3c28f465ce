//! From the input flags, which most commands share, to one open input.

mod adjusted;
mod args;
mod baseline;
mod fabric;
mod files;
mod folder;
mod job;
pub mod local;
mod opened;
mod opening;
mod options;
pub mod prometheus;
mod read_ahead;
mod recorded;
mod recordings;
mod side_files;
mod simulator;

pub use args::InputArgs;
pub use baseline::{Baseline, baseline, is_of_hosts};
pub use fabric::FabricArgs;
pub use files::{TRUTH_FILE, expected, read_text, stored};
pub use job::ChosenJob;
pub use opened::Input;
pub use options::OpenOptions;
pub use simulator::{SimulatorArgs, simulation};
