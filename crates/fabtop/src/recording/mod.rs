//! Writing a recording, alone or around a job.

mod bounds;
pub mod companion;
pub mod job;
pub mod known_links;
mod session;
mod summary;

pub use bounds::{BoundArgs, create, size};
pub use session::{RecordingArgs, Session};
